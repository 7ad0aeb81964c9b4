# Read by packaging/build, which sets the variables and fills dist/stage.
name: dsfs
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: utils
priority: optional
license: Apache-2.0
maintainer: The dsfs project
description: |-
  compressed dataset shards as plain, seekable files
  dsfs mounts shards from HTTP, GCS, S3, the Hugging Face Hub or a disk as plain
  files that can be entered at any byte or line. It fetches only what is read.
depends:
  - fuse3
recommends:
  - ca-certificates
rpm:
  buildhost: localhost
contents:
  - src: dist/stage/dsfs
    dst: /usr/bin/dsfs
  - src: dist/stage/man/*.1.gz
    dst: /usr/share/man/man1/
  - src: dist/stage/completion.bash
    dst: /usr/share/bash-completion/completions/dsfs
  - src: dist/stage/completion.fish
    dst: /usr/share/fish/vendor_completions.d/dsfs.fish
  - src: dist/stage/completion.zsh
    dst: /usr/share/zsh/vendor-completions/_dsfs
    packager: deb
  - src: dist/stage/completion.zsh
    dst: /usr/share/zsh/site-functions/_dsfs
    packager: rpm
  - src: packaging/dsfs@.service
    dst: /usr/lib/systemd/system/dsfs@.service
  - src: packaging/dsfs@.service
    dst: /usr/lib/systemd/user/dsfs@.service
  - src: docs
    dst: /usr/share/doc/dsfs/docs
    type: tree
  - src: "*.md"
    dst: /usr/share/doc/dsfs/
  - src: LICENSE
    dst: /usr/share/doc/dsfs/copyright
    packager: deb
  - src: LICENSE
    dst: /usr/share/licenses/dsfs/LICENSE
    type: license
    packager: rpm

package mount_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
	"dsfs/internal/testkit/webtest"
)

func TestFullOrReadOnlyCacheDiskCostsOnlySpeed(t *testing.T) {
	testenv.Root(t)
	env, server := dsfstest.New(t), webtest.New(t)
	// Noise, so that neither the shard nor the command's output packs small.
	plain := make([]byte, 12<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(plain)
	var stored bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&stored, gzip.NoCompression)
	_, _ = packer.Write(plain)
	packer.Close()
	manifest := env.Write("data.yaml", fmt.Appendf(nil, "version: 1\nfiles:\n  shard: %s\n  captured: {command: [cat, %s]}\n",
		server.Set("shard.gz", stored.Bytes()), env.Write("plain", plain)))

	disk := env.Path("disk")
	if err := os.Mkdir(disk, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Unmount(disk, unix.MNT_DETACH) })
	for _, flags := range []uintptr{0, unix.MS_REMOUNT | unix.MS_RDONLY} {
		if err := unix.Mount("tmpfs", disk, "tmpfs", flags, "size=1m"); err != nil {
			t.Fatal(err)
		}
		m := env.Mount("--cache-dir", disk, "--memory=16MiB", "--allow-commands", manifest)
		for _, name := range []string{"captured", "shard"} {
			m.Shell(fmt.Sprintf("cmp %s %s && tac %[1]s | cmp - <(tac %[2]s)", name, env.Path("plain")))
		}
		m.Unmount()
	}
}

//go:build linux

package fs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// uutilsFolder holds a hard link to uutils for each applet, on Ubuntu.
const uutilsFolder = "/usr/lib/cargo/bin/coreutils/"

// multicallNames are BusyBox, uutils and GNU's single binary.
var multicallNames = []string{"busybox", "coreutils", "uu-coreutils"}

// checkedApplets use a size no more than their GNU namesakes do. BusyBox's shell
// is not among them, as it can run other applets with no exec.
var checkedApplets = []string{
	"ls", "test", "[", "cat", "head", "wc", "cut", "nl", "paste", "tr", "uniq", "md5sum", "sha1sum", "sha256sum", "grep", "sed",
}

// allButLastBytes finds `head -c -N`, for which older uutils goes by the size.
var allButLastBytes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` (-\w*c|--b\w*)[=\s]*-`) })

// systemProgram names one of the system's own programs. A namesake elsewhere
// could be anything.
func (p process) systemProgram() string {
	if !p.visible() {
		return ""
	}
	exe, _ := os.Readlink(p.file("exe"))
	folder, name := filepath.Split(exe)
	system := folder == "/usr/bin/" || folder == "/bin/"
	multicall := system && slices.Contains(multicallNames, name)
	switch {
	case multicall, folder == uutilsFolder:
		comm, _ := p.read("comm")
		cmdline, _ := p.read("cmdline")
		return applet(strings.TrimSuffix(comm, "\n"), strings.Split(cmdline, "\x00"))
	case system:
		return strings.TrimPrefix(name, "gnu") // as Ubuntu installs GNU's beside uutils
	}
	return ""
}

// applet names the checked applet that a multicall binary is running, or none.
// Some go by the first argument and some by the path that was executed, which
// the kernel keeps in comm, so the two must agree.
func applet(comm string, args []string) string {
	const maxComm = 15
	matchesComm := func(arg string) bool {
		truncated := arg[:min(len(arg), maxComm)]
		return comm == filepath.Base(arg) || comm == truncated
	}
	name := filepath.Base(args[0])
	agreed := matchesComm(args[0])
	if slices.Contains(multicallNames, name) && len(args) > 1 {
		name = strings.TrimPrefix(args[1], "--coreutils-prog-shebang=")
		name = strings.TrimPrefix(name, "--coreutils-prog=")
		agreed = agreed || matchesComm(name)
	}
	if name == "head" && allButLastBytes().MatchString(strings.Join(args, " ")) {
		return ""
	}
	if !agreed || !slices.Contains(checkedApplets, name) {
		return ""
	}
	return name
}

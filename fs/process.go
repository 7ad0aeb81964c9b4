//go:build linux

package fs

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// process is the thread behind a request; 0 if it is outside the daemon's PID
// namespace.
type process uint32

// signals is a set, as /proc writes them.
type signals uint64

const (
	killSignal signals = 1 << (unix.SIGKILL - 1)
	// pagedSignals end a read for the page cache. Under mmap that raises SIGBUS,
	// so a program that handles TERM or HUP, to save its work, is left to wait.
	// One that does not handle them has KILL pending.
	pagedSignals = killSignal | 1<<(unix.SIGINT-1) | 1<<(unix.SIGQUIT-1)
	// stopSignals end any other request.
	stopSignals = pagedSignals | 1<<(unix.SIGHUP-1) | 1<<(unix.SIGTERM-1)
)

// ownProc reports whether /proc numbers processes as requests do.
var ownProc = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

func (p process) visible() bool { return p != 0 && ownProc() }

func (p process) file(name string) string {
	return "/proc/" + strconv.FormatUint(uint64(p), 10) + "/" + name
}

func (p process) read(name string) (string, error) {
	if !p.visible() {
		return "", errors.ErrUnsupported
	}
	content, err := os.ReadFile(p.file(name))
	return string(content), err
}

func statusField(status, name string) string {
	_, rest, _ := strings.Cut(status, "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// identity gives the number and name of the thread's process.
func (p process) identity() (pid int, name string) {
	status, _ := p.read("status")
	pid, _ = strconv.Atoi(statusField(status, "Tgid"))
	name, err := process(pid).read("comm")
	if err != nil {
		return int(p), "unknown"
	}
	return pid, strings.TrimSuffix(name, "\n")
}

// pendingSignals gives those that the thread would take if its request ended.
// A thread that has exited counts as killed.
func (p process) pendingSignals() (pending signals, known bool) {
	status, err := p.read("status")
	if err != nil {
		// The file may only be hidden, by hidepid.
		return killSignal, p.visible() && errors.Is(unix.Kill(int(p), 0), unix.ESRCH)
	}
	if strings.HasPrefix(statusField(status, "State"), "Z") {
		return killSignal, true
	}
	set := func(name string) signals {
		bits, _ := strconv.ParseUint(statusField(status, name), 16, 64)
		return signals(bits)
	}
	return (set("SigPnd") | set("ShdPnd")) &^ set("SigBlk"), true
}

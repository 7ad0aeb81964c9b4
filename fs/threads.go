//go:build linux

package fs

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// idleTime is how long a thread waits for more work before it ends.
const idleTime = 10 * time.Second

// threads runs the daemon's own calls into its mount.
//
// Once a request has been read from the FUSE device, its caller waits for the
// reply even through SIGKILL, until the device is closed. If that caller were
// an ordinary thread of a killed daemon, it would itself keep the device open,
// for ever. These threads have descriptor tables of their own, without it.
type threads struct {
	jobs chan func()
	done <-chan struct{}
}

// run starts job at once. It cannot use any of the process's descriptors, or
// open files with package os.
func (t threads) run(job func()) {
	select {
	case t.jobs <- job:
	default:
		go t.work(job, nil)
	}
}

func (t threads) work(job func(), locked chan<- struct{}) {
	// Never unlocked, so that the thread ends with the goroutine.
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		// The main thread cannot end, and /proc/self/fd shows its table. Keep it
		// occupied until another has been taken.
		other := make(chan struct{})
		go t.work(job, other)
		<-other
		runtime.UnlockOSThread()
		return
	}
	if locked != nil {
		close(locked)
	}
	// Starting a timer also makes the runtime open its poller, if it has not.
	time.AfterFunc(idleTime, func() {}).Stop()
	dropDescriptors()
	for {
		job()
		select {
		case job = <-t.jobs:
		case <-time.After(idleTime):
			return
		case <-t.done:
			return
		}
	}
}

// dropDescriptors leaves this thread only the Go runtime's poller. Where a
// sandbox forbids that, the thread still does its job.
func dropDescriptors() {
	const folder = "/proc/thread-self/fd/"
	if unix.Unshare(unix.CLONE_FILES) != nil {
		return
	}
	// Not os.Open, which could leave a finalizer to close it on another thread.
	dir, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	var names []string
	buffer := make([]byte, 8192)
	for {
		n, err := unix.ReadDirent(dir, buffer)
		if n <= 0 || err != nil {
			break
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		kind, _ := os.Readlink(folder + name)
		isPoller := kind == "anon_inode:[eventpoll]" || kind == "anon_inode:[eventfd]"
		if !isPoller {
			_ = unix.Close(fd)
		}
	}
}

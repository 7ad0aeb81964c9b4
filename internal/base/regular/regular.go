// Package regular opens regular files at the least cost, for code that opens one
// for each small read.
package regular

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Open is os.OpenFile without its five system calls that try to hand the file to
// the network poller.
func Open(path string, flags int, mode uint32) (*os.File, error) {
	for {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC, mode)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		// A network filesystem lets a signal interrupt the call.
		if err != unix.EINTR {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropPages empties the kernel's cache of a file.
func dropPages(file *os.File) error {
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}

// Package mountpoint names the folders that filesystems are mounted on.
package mountpoint

import (
	"os"
	"path/filepath"
	"syscall"
)

// maxLinks is the kernel's limit on symbolic links in one path.
const maxLinks = 40

// Resolve gives a mount point's name as the mount table spells it. It sends no
// request to a filesystem mounted there, which may be dead or stuck.
func Resolve(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for range maxLinks {
		parent, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		path = filepath.Join(parent, filepath.Base(path))
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil // not a link
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		path = filepath.Clean(target)
	}
	return "", &os.PathError{Op: "resolve", Path: dir, Err: syscall.ELOOP}
}

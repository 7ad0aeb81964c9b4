package cache

import (
	"fmt"
	"os"
	"syscall"
)

// MakePrivate makes sure that dir is a folder that only this user can enter.
// Cached bytes were fetched with the user's credentials, and are served
// without them, so a folder that belongs to someone else is refused.
func MakePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return fmt.Errorf("%s belongs to user %d", dir, owner)
	}
	if info.Mode().Perm()&0o077 != 0 {
		return os.Chmod(dir, info.Mode().Perm()&0o700)
	}
	return nil
}

package status

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

// folders lists the places for this user's sockets, in order of preference.
// The last does not follow TMPDIR, which differs from one job to the next.
func folders() []string {
	uid := strconv.Itoa(os.Geteuid())
	list := []string{"/run/user/" + uid + "/dsfs", "/tmp/dsfs-" + uid}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		list = slices.Insert(list, 0, filepath.Join(dir, "dsfs"))
	}
	return slices.Compact(list)
}

// folder is an open folder that only this user can enter.
type folder struct{ *os.File }

func openFolder(path string) (folder, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return folder{}, err
	}
	info, err := file.Stat()
	if err == nil && !isPrivate(info) {
		err = fmt.Errorf("%s is not private to this user", path)
	}
	if err != nil {
		return folder{}, errors.Join(err, file.Close())
	}
	return folder{file}, nil
}

func isPrivate(info os.FileInfo) bool {
	owned := int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
	return owned && info.Mode().Perm()&0o077 == 0
}

// address names a socket in the folder within the 108 bytes that an address
// may have, however long the folder's own path is.
func (f folder) address(name string) string {
	if runtime.GOOS != "linux" {
		return filepath.Join(f.Name(), name)
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", f.Fd(), name)
}

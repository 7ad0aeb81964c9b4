//go:build linux

package fs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// errInherited is why an inherited mount has exact sizes. Its mount point may be
// in another namespace, or not exist yet.
var errInherited = errors.New("the mount was inherited as a descriptor, so the daemon cannot reach it to correct a size")

// inheritedDevice reports whether dir is /dev/fd/N, by which a launcher such as
// Apptainer hands over a FUSE device that it has mounted itself.
func inheritedDevice(dir string) (bool, error) {
	const major, minor = 10, 229 // of /dev/fuse
	number, found := strings.CutPrefix(dir, "/dev/fd/")
	fd, err := strconv.Atoi(number)
	if !found || err != nil {
		return false, nil
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFCHR || stat.Rdev != unix.Mkdev(major, minor) {
		return false, fmt.Errorf("%s is not an open FUSE device; one that is inherited needs --foreground, as with Apptainer's `--fusemount container:` or `host:`", dir)
	}
	unix.CloseOnExec(fd)
	return true, nil
}

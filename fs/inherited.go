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

// gVisorVersion is what every release of gVisor gives for `uname -v`.
const gVisorVersion = "#1 SMP Sun Jan 10 15:06:54 PST 2016"

// CheckInherited refuses an inherited /dev/fd/N that cannot be served, and accepts
// any other mount point. Call it before making an engine, which reads the table of
// mounts: gVisor holds that read until the mount's daemon answers.
func CheckInherited(dir string) error {
	var names unix.Utsname
	_ = unix.Uname(&names) // never fails
	return checkInherited(dir, unix.ByteSliceToString(names.Version[:]))
}

func checkInherited(dir, kernelVersion string) error {
	inherited, err := inheritedDevice(dir)
	if inherited && kernelVersion == gVisorVersion {
		return fmt.Errorf("cannot serve %s under gVisor, which stalls a daemon that starts after its mount; name an empty folder for dsfs to mount itself, or use dsfs serve or dsfs cat", dir)
	}
	return err
}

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
	err = unix.Fstat(fd, &stat)
	isFUSE := stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(major, minor)
	if err != nil || !isFUSE {
		return false, fmt.Errorf("%s is not an open FUSE device; one that is inherited needs --foreground, as with Apptainer's `--fusemount container:` or `host:`", dir)
	}
	unix.CloseOnExec(fd)
	return true, nil
}

//go:build linux

package fs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/mountpoint"
	"dsfs/internal/base/printable"
)

const (
	subtype = "dsfs"
	fsType  = "fuse." + subtype
)

// Unmount ends the dsfs mount at dir, alive or left by a killed daemon. It
// refuses a live one that programs are using.
func Unmount(dir string) error { return unmount(dir, false) }

// Detach is Unmount for a mount that may be in use: dir is free at once, and
// the daemon stays until the last open file is closed.
func Detach(dir string) error { return unmount(dir, true) }

func unmount(dir string, lazy bool) error {
	dir, err := mountpoint.Resolve(dir)
	if err != nil {
		return err
	}
	shown := printable.String(dir)
	info, err := topMount(dir)
	if err != nil {
		return err
	}
	if info == nil || info.FSType != fsType {
		return fmt.Errorf("%s is not a dsfs mount; `dsfs status` lists them", shown)
	}
	// A program that is just exiting holds the mount for a moment longer.
	_, err = backoff.Retry(context.Background(), func() (struct{}, error) {
		err := release(dir, lazy)
		if errors.Is(err, unix.EBUSY) && Abandoned(dir) {
			err = release(dir, true)
		}
		if err != nil && !errors.Is(err, unix.EBUSY) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxTries(10))
	if errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("%w; close its files and leave its folders (`fuser -vm %s` shows who uses it), or use `dsfs unmount --lazy`", err, shown)
	}
	return err
}

// release takes the topmost mount off dir.
func release(dir string, lazy bool) error {
	flags := unix.UMOUNT_NOFOLLOW
	option := "-u"
	if lazy {
		flags |= unix.MNT_DETACH
		option = "-uz"
	}
	err := unix.Unmount(dir, flags)
	if errors.Is(err, unix.EPERM) && os.Geteuid() != 0 {
		err = runFusermount(option, "--", dir)
	}
	if err != nil {
		return fmt.Errorf("cannot unmount %s: %w", printable.String(dir), err)
	}
	return nil
}

func runFusermount(args ...string) error {
	program, err := fusermount()
	if err != nil {
		return err
	}
	output, err := exec.Command(program, args...).CombinedOutput()
	switch {
	case err == nil:
		return nil
	case bytes.Contains(output, []byte("busy")):
		return unix.EBUSY
	}
	return fmt.Errorf("%s (%w)", printable.String(string(bytes.TrimSpace(output))), err)
}

// topMount gives the topmost mount on dir, or nil.
func topMount(dir string) (*mountinfo.Info, error) {
	mounts, err := mountinfo.GetMounts(func(info *mountinfo.Info) (skip, stop bool) { return info.Mountpoint != dir, false })
	if len(mounts) == 0 {
		return nil, err
	}
	return mounts[len(mounts)-1], nil
}

// MountPoints lists this user's dsfs mounts, dead or alive. It touches none of them.
func MountPoints() []string {
	owner := "user_id=" + strconv.Itoa(os.Geteuid())
	mounts, _ := mountinfo.GetMounts(mountinfo.FSTypeFilter(fsType)) // without the table, none are known
	var dirs []string
	for _, info := range mounts {
		if slices.Contains(strings.Split(info.VFSOptions, ","), owner) {
			dirs = append(dirs, info.Mountpoint)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Abandoned reports whether the daemon behind a mount has died. It uses statfs
// because the kernel may answer a stat from its cache. If the daemon is only
// stopped, it waits.
func Abandoned(dir string) bool {
	err := unix.Statfs(dir, new(unix.Statfs_t))
	return errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED)
}

// prepare resolves dir and makes sure that it can take a mount.
func prepare(dir string, log *slog.Logger) (string, error) {
	shown := printable.String(dir)
	dir, err := mountpoint.Resolve(dir)
	if err == nil {
		if err := clearAbandoned(dir, log); err != nil {
			return "", err
		}
		err = checkEmpty(dir)
	}
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("the mount point %s does not exist; create it with mkdir -p", shown)
	case errors.Is(err, unix.ENOTDIR):
		return "", fmt.Errorf("the mount point %s is not a folder; the last argument must be an empty folder", shown)
	case errors.Is(err, unix.ENOTEMPTY):
		return "", fmt.Errorf("the mount point %s is not empty, and mounting would hide its files; choose an empty folder", shown)
	case err != nil:
		return "", fmt.Errorf("cannot use the mount point %s: %w", shown, err)
	}
	return dir, nil
}

func clearAbandoned(dir string, log *slog.Logger) error {
	for {
		info, err := topMount(dir)
		if info == nil || info.FSType != fsType {
			return err
		}
		if !Abandoned(dir) {
			return fmt.Errorf("the mount point %[1]s is busy: dsfs is already mounted there; run `dsfs unmount %[1]s` first", printable.String(dir))
		}
		if err := release(dir, true); err != nil {
			return err
		}
		log.Info("removed a mount whose daemon had died", "dir", dir)
	}
}

func checkEmpty(dir string) error {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return unix.ENOTEMPTY
	}
	return err
}

// mountPoint tells this daemon's mount from whatever else may take its place.
type mountPoint struct {
	dir              string
	id, major, minor int
	inherited        bool // dir is /dev/fd/N, and the mount is its launcher's
}

var errDetached = errors.New("the mount has been detached or covered")

func (p *mountPoint) identify() error {
	info, err := topMount(p.dir)
	if err != nil {
		return err
	}
	if info == nil {
		return errDetached
	}
	p.id = info.ID
	p.major = info.Major
	p.minor = info.Minor
	return nil
}

// locate gives the mount's present path, which changes if a folder above it is
// renamed. A bind mount of it elsewhere is somebody else's.
func (p *mountPoint) locate() (string, error) {
	ours := func(info *mountinfo.Info) bool { return info != nil && info.Major == p.major && info.Minor == p.minor }
	mounts, err := mountinfo.GetMounts(func(info *mountinfo.Info) (skip, stop bool) { return !ours(info) || info.ID != p.id, false })
	if err != nil {
		return "", err
	}
	if len(mounts) == 0 {
		return "", errDetached
	}
	top, err := topMount(mounts[0].Mountpoint)
	if err != nil {
		return "", err
	}
	if !ours(top) {
		return "", errDetached
	}
	return mounts[0].Mountpoint, nil
}

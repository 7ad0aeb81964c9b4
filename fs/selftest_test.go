//go:build linux

package fs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
	"dsfs/internal/testkit/testenv"
)

const fallbackLine = "using exact sizes"

// olderKernel makes invalidation do nothing, so that the kernel adopts every
// placeholder, as one from before 2020 does. gVisor refuses it outright.
func olderKernel(sizes Sizes, answer fuse.Status) Options {
	return Options{Sizes: sizes, notify: func(uint64) fuse.Status { return answer }}
}

func TestThisKernelPassesTheSelfTest(t *testing.T) {
	r := mount(t, folder{}, Options{})
	equal(t, "log", r.log.String(), "")
	equal(t, "listing", r.shell("ls -A"), "")
}

func TestOlderKernelsGetExactSizes(t *testing.T) {
	for answer, cause := range map[fuse.Status]string{fuse.OK: "adopts attributes", fuse.EINVAL: "invalidate an inode"} {
		viewed, unread := cold(text(77)).entry(), cold(text(5))
		viewed.Stream = true
		r := mount(t, folder{"f": cold(text(99)).entry(), "viewed": viewed, "unread": unread.entry(), "missing": unopenable(os.ErrNotExist)}, olderKernel(SizesStream, answer))
		equal(t, "sizes", r.shell("ls | wc -l; ls -ln f | cut -d' ' -f1,5; stat --cached=always -c %s viewed; [ ! -e missing ]"), "4\n-r--r--r-- 99\n77\n")
		equal(t, "scans for a plain listing", unread.scans.Load(), 0)
		if log := r.log.String(); strings.Count(log, fallbackLine) != 1 || !strings.Contains(log, cause) {
			t.Errorf("the log says %q", log)
		}
	}
}

func TestRaceOnAnOlderKernel(t *testing.T) {
	const count = 64
	r := mount(t, &series{count: count, file: func(round int) tree.Entry {
		f := cold(raceText[:raceSize(round)])
		f.delay = time.Duration(round%7) * 100 * time.Microsecond
		return f.entry()
	}}, olderKernel(SizesStream, fuse.OK))
	if output, err := child(t, "race", r.Dir(), strconv.Itoa(count), "exact").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.2000s", err, output)
	}
}

func TestAWaitingLookupHoldsUpNoOtherAndCanBeStopped(t *testing.T) {
	slow := cold(text(99))
	slow.scan = newGate()
	r := mount(t, folder{"slow": slow.entry(), "quick": cold(text(5)).entry()}, olderKernel(SizesAuto, fuse.OK))
	reader := command(t, "cat", r.path("slow"))
	check(t, reader.Start())
	slow.scan.await(t, 1)
	equal(t, "another file", r.shell("wc -c < quick"), "5\n")
	check(t, reader.Process.Signal(os.Interrupt))
	equal(t, "its end", fmt.Sprint(reader.Wait()), "signal: interrupt")
}

func TestInheritedDeviceIsRefusedUnderGVisor(t *testing.T) {
	testenv.FUSE(t)
	device, err := os.Open("/dev/fuse")
	check(t, err)
	defer device.Close()
	dir := fmt.Sprint("/dev/fd/", device.Fd())
	check(t, CheckInherited(dir))
	check(t, checkInherited(t.TempDir(), gVisorVersion))
	if err := checkInherited(dir, gVisorVersion); err == nil || !strings.Contains(err.Error(), "empty folder") {
		t.Errorf("got %v", err)
	}
}

func TestInheritedDevice(t *testing.T) {
	testenv.FUSE(t)
	if _, err := inheritedDevice("/dev/fd/0"); err == nil || !strings.Contains(err.Error(), "--foreground") {
		t.Errorf("standard input gave %v", err)
	}
	if os.Geteuid() != 0 {
		t.Skip("only root can mount as a launcher does")
	}
	dir := t.TempDir()
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	check(t, err)
	check(t, unix.Mount("fuse", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=%d", fd, os.Getegid())))
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	r := mountAt(t, fmt.Sprint("/dev/fd/", fd), folder{"f": cold(text(5000)).entry()}, Options{})
	if covered, _ := topMount("/dev/fuse"); covered != nil && covered.FSType == fsType {
		t.Fatalf("the mount went on top of /dev/fuse; removing it gave %v", release("/dev/fuse", true))
	}
	equal(t, "output", shellIn(t, dir, "ls -ln f | cut -d' ' -f5; cat f | wc -c; [ ! -w f ]; (: >> f) 2>&1 | grep -o Read-only"), "5000\n5000\nRead-only\n")
	equal(t, "lines in the log", strings.Count(r.log.String(), fallbackLine), 1)
}

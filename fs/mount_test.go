//go:build linux

package fs

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"dsfs/internal/testkit/testenv"
	"dsfs/internal/vfs"
)

func refusedWith(t *testing.T, err error, advice string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), advice) {
		t.Errorf("got %v, want advice with %q", err, advice)
	}
}

func TestBadMountPoints(t *testing.T) {
	r := mount(t, folder{}, Options{})
	full := t.TempDir()
	check(t, os.WriteFile(full+"/file", nil, 0o644))
	check(t, os.Symlink(r.Dir(), full+"/link"))
	for dir, advice := range map[string]string{
		full:               "not empty",
		full + "/file":     "not a folder",
		full + "/none":     "mkdir",
		full + "/none/sub": "mkdir",
		r.Dir():            "dsfs unmount",
		full + "/link/":    "dsfs unmount",
	} {
		_, err := Mount(dir, vfs.New(folder{}, vfs.Options{}), Options{})
		refusedWith(t, err, advice)
	}
	refusedWith(t, Unmount(full), "not a dsfs mount")
}

func TestMountTableAndDiskFree(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b,c")
	check(t, os.Mkdir(dir, 0o755))
	const source = `gs://bucket/{a,b} c\d`
	r := mountAt(t, dir, folder{}, Options{Source: source, Space: func() (int64, int64) { return 1 << 20, 4 << 20 }})
	info, err := topMount(r.Dir())
	check(t, err)
	equal(t, "source", info.Source, source)
	equal(t, "type", info.FSType, "fuse.dsfs")
	equal(t, "options", strings.HasPrefix(info.Options, "ro,nosuid,nodev"), true)
	equal(t, "open to others", strings.Contains(info.VFSOptions, "allow_other"), false)
	equal(t, "df", r.shell("df -m --output=size,used,avail . | tail -n 1 | xargs"), "4 1 3\n")
}

func TestUnmountingWhileInUse(t *testing.T) {
	f := cold(text(99))
	f.scan = newGate()
	r := mount(t, folder{"f": f.entry()}, Options{})
	waiter := command(t, "stat", r.path("f"))
	check(t, waiter.Start())
	f.scan.await(t, 1)
	refusedWith(t, Unmount(r.Dir()), "fuser")

	check(t, r.Unmount())
	r.Wait()
	equal(t, "the waiter failed", waiter.Wait() != nil, true)
	refusedWith(t, Unmount(r.Dir()), "not a dsfs mount")
}

func TestADetachedDaemonLeavesItsSuccessorAlone(t *testing.T) {
	first := mount(t, folder{"f": indexed([]byte("first")).entry()}, Options{})
	held, err := os.Open(first.path("f"))
	check(t, err)
	defer held.Close()
	check(t, Detach(first.Dir()))
	second := mountAt(t, first.Dir(), folder{"f": cold([]byte("second")).entry()}, Options{})
	check(t, first.Unmount())
	equal(t, "content", string(second.read("f")), "second")
	check(t, Unmount(second.Dir()))
	second.Wait()
}

// daemonChild leaves one of its own calls into the mount unanswered, as one may
// be when a daemon is killed.
func daemonChild(args []string) error {
	stuck := namesakes(1)
	stuck.table = newGate()
	server, err := Mount(args[0], vfs.New(folder{"stuck": {Dir: stuck}}, vfs.Options{}), Options{})
	if err != nil {
		return err
	}
	server.fs.threads.run(func() { _ = unix.Access(filepath.Join(args[0], "stuck", seriesName(0)), unix.F_OK) })
	for stuck.table.waiting.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	server.Wait()
	return nil
}

func TestAKilledDaemonDiesAndIsReplaced(t *testing.T) {
	testenv.FUSE(t)
	dir := t.TempDir()
	daemon := child(t, "daemon", dir)
	output, err := daemon.StdoutPipe()
	check(t, err)
	check(t, daemon.Start())
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_FORCE|unix.MNT_DETACH) }) // frees it if it is stuck
	line, _ := bufio.NewReader(output).ReadString('\n')
	equal(t, "the daemon", line, "ready\n")

	check(t, daemon.Process.Kill())
	exited := make(chan struct{})
	go func() {
		_ = daemon.Wait()
		close(exited)
	}()
	eventually(t, "it has exited", func() bool { return isClosed(exited) })
	r := mountAt(t, dir, folder{"f": cold([]byte("again")).entry()}, Options{})
	equal(t, "content", string(r.read("f")), "again")
}

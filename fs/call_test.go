//go:build linux

package fs

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

// blockedChild makes one system call, from the main thread and with no retry,
// while it handles signals as Python does.
func blockedChild(args []string) error {
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGUSR1)
	if args[0] == "stat" {
		return unix.Stat(args[1], new(unix.Stat_t))
	}
	fd, err := unix.Open(args[1], unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	if args[0] == "list" {
		_, err = unix.ReadDirent(fd, make([]byte, 4096))
	} else {
		_, err = unix.Read(fd, make([]byte, 4096))
	}
	return err
}

func init() {
	if os.Getenv("DSFS_TEST_CHILD") == "blocked" {
		runtime.LockOSThread()
	}
}

func TestSignals(t *testing.T) {
	for _, c := range []struct {
		action, path string
		need         vfs.Need
	}{
		{"stat", "cold", vfs.NeedScan},
		{"read", "cold", vfs.NeedData},
		{"read", "indexed", vfs.NeedData},
		{"stat", "archive/" + seriesName(0), vfs.NeedLookup},
		{"list", "archive", vfs.NeedListing},
	} {
		for _, sig := range []unix.Signal{unix.SIGUSR1, unix.SIGINT, unix.SIGKILL} {
			t.Run(fmt.Sprint(c.action, " ", c.path, " ", sig), func(t *testing.T) {
				t.Parallel()
				g, a, b, archive := newGate(), cold(text(99)), indexed(text(99)), namesakes(1)
				a.scan, a.store, b.store, archive.table = g, g, g, g
				r := mount(t, folder{"cold": a.entry(), "indexed": b.entry(), "archive": {Dir: archive}}, Options{})
				var output bytes.Buffer
				cmd := child(t, "blocked", c.action, r.path(c.path))
				cmd.Stdout = &output
				check(t, cmd.Start())
				eventually(t, "it waits", func() bool { return len(r.Stats().Waiters) > 0 })
				waiter := r.Stats().Waiters[0]
				equal(t, "waiter", waiter, vfs.Waiter{PID: cmd.Process.Pid, Program: "fs.test", Path: c.path, Need: c.need, Since: waiter.Since})

				check(t, unix.Tgkill(cmd.Process.Pid, cmd.Process.Pid, sig))
				if sig == unix.SIGUSR1 {
					time.Sleep(2 * vfs.WatchInterval)
					g.open()
					check(t, cmd.Wait())
					return
				}
				_ = cmd.Wait()
				if sig == unix.SIGINT {
					equal(t, "result", output.String(), "interrupted system call\n")
				}
				g.await(t, 0) // nobody waits, so the work is cancelled
				eventually(t, "it is unlisted", func() bool { return len(r.Stats().Waiters) == 0 })
				equal(t, "errors", len(r.Stats().Errors), 0)
			})
		}
	}
}

func TestTheLogExplainsAWait(t *testing.T) {
	f := cold(text(99))
	f.scan = newGate()
	r := mount(t, folder{"d": {Dir: folder{"f": f.entry()}}}, Options{})
	tail := command(t, "tail", r.path("d/f"))
	check(t, tail.Start())
	eventually(t, "the wait is logged", func() bool { return r.log.String() != "" })
	f.scan.open()
	check(t, tail.Wait())
	for _, want := range []string{"program=tail", "file=d/f", "dsfs index"} {
		if !strings.Contains(r.log.String(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
}

func TestADeadStoreHoldsUpNothingElse(t *testing.T) {
	const readers = 40
	dead, stuck := newGate(), namesakes(1)
	stuck.table = dead
	root := folder{"good": cold(text(500_000)).entry(), "archive": {Dir: stuck}}
	for i := range readers {
		f := indexed(text(99))
		f.store = dead
		root[fmt.Sprint("stuck", i)] = f.entry()
	}
	r := mount(t, root, Options{})
	blocked := command(t, "bash", "-c", `cd "$0"; for f in stuck* archive/m0000000.txt; do cat $f & done; wait`, r.Dir())
	check(t, blocked.Start())
	dead.await(t, readers+1)
	equal(t, "the rest", r.shell("ls -l | wc -l; wc -c < good; ls archive/other 2>&1 | grep -c 'No such'"), "43\n500000\n1\n")
	dead.open()
	check(t, blocked.Wait())
}

func TestListingPausesOnceForADeadStore(t *testing.T) {
	t.Parallel()
	dead, requests := newGate(), make(chan struct{}, 100)
	r := mount(t, &series{count: 20, file: func(int) tree.Entry {
		return tree.Entry{Open: func(ctx context.Context, effort tree.Effort) (tree.File, error) {
			if effort == tree.Instant {
				return unopenable(nil).Open(ctx, effort)
			}
			requests <- struct{}{}
			return nil, dead.pass(ctx)
		}}
	}}, Options{})
	equal(t, "rows", r.shell("ls -l | grep -c r-T"), "20\n")
	equal(t, "requests", len(requests), 1)
}

// directRead gives a function that answers a read with no kernel involved.
func directRead(t testing.TB) func() {
	fs := newFileSystem("", vfs.New(folder{"f": indexed(text(1 << 20)).entry()}, vfs.Options{}), Options{})
	t.Cleanup(fs.stop)
	var entry fuse.EntryOut
	equal(t, "lookup", fs.Lookup(nil, &fuse.InHeader{NodeId: fuse.FUSE_ROOT_ID}, "f", &entry), fuse.OK)
	in, buf, interrupt := fuse.ReadIn{InHeader: fuse.InHeader{NodeId: entry.NodeId}}, make([]byte, 16), make(chan struct{})
	return func() {
		if _, status := fs.Read(interrupt, &in, buf); status != fuse.OK {
			t.Fatal(status)
		}
	}
}

func TestAReadThatDoesNotWaitAllocatesNothing(t *testing.T) {
	equal(t, "allocations", testing.AllocsPerRun(1000, directRead(t)), 0)
}

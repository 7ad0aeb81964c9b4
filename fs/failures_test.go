//go:build linux

package fs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/testkit/testenv"
)

// attr gives an extended attribute, or "" if there is none.
func (r *rig) attr(name, attr string) string {
	r.t.Helper()
	value := make([]byte, 8192)
	n, err := unix.Getxattr(r.path(name), attr, value)
	if errors.Is(err, unix.ENODATA) {
		return ""
	}
	check(r.t, err)
	return string(value[:n])
}

func failsWith(t *testing.T, what string, err error, want unix.Errno) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestErrnos(t *testing.T) {
	for name, c := range map[string]struct {
		entry      tree.Entry
		stat, read unix.Errno
		message    string
	}{
		"missing":      {unopenable(os.ErrNotExist), unix.ENOENT, unix.ENOENT, "No such file"},
		"refused":      {unopenable(os.ErrPermission), unix.EACCES, unix.EACCES, "Permission denied"},
		"refused data": {cold(text(9)).fail(os.ErrPermission).entry(), unix.EACCES, unix.EACCES, "Permission denied"},
		"lost input":   {cold(text(9)).fail(os.ErrNotExist).entry(), unix.EIO, unix.ENOENT, "No such file"},
		"corrupt":      {cold(text(9)).fail(fault.ErrCorrupt).entry(), unix.EIO, unix.EIO, "Input/output"},
		"wrapped EOF":  {cold(text(9)).fail(fmt.Errorf("get: %w", io.EOF)).entry(), unix.EIO, unix.EIO, "Input/output"},
		"outage":       {cold(text(9)).fail(fault.ErrUnavailable).entry(), unix.EIO, unix.EIO, "Input/output"},
	} {
		t.Run(name, func(t *testing.T) {
			r := mount(t, folder{"f": c.entry}, Options{})
			if got := r.shell("! head f"); !strings.Contains(got, c.message) {
				t.Errorf("head said %q", got)
			}
			_, err := os.Stat(r.path("f"))
			failsWith(t, "stat", err, c.stat)
			_, err = os.ReadFile(r.path("f"))
			failsWith(t, "read", err, c.read)
			equal(t, "has a cause", r.attr("f", attrError) != "", true)
			equal(t, "times logged", strings.Count(r.log.String(), "level=ERROR"), 1)
		})
	}
}

type lostArchive struct{ folder }

func (lostArchive) Lookup(context.Context, string) (tree.Entry, error) {
	return tree.Entry{}, fmt.Errorf("mail.tar: %w", os.ErrNotExist)
}

func TestOnlyAMissWithACauseIsKept(t *testing.T) {
	r := mount(t, folder{"mail": {Dir: lostArchive{}}}, Options{})
	for _, name := range []string{"typo", "mail/member"} {
		_, err := os.Stat(r.path(name))
		failsWith(t, name, err, unix.ENOENT)
	}
	equal(t, "errors", len(r.Stats().Errors), 1)
	equal(t, "cause", r.attr("mail", attrError), "mail.tar: file does not exist")
}

func TestWritesAreRefused(t *testing.T) {
	r := mount(t, folder{"f": cold(text(9)).entry()}, Options{})
	for what, err := range map[string]error{
		"write":  os.WriteFile(r.path("f"), nil, 0o644),
		"create": os.WriteFile(r.path("g"), nil, 0o644),
		"mkdir":  os.Mkdir(r.path("d"), 0o755),
		"remove": os.Remove(r.path("f")),
		"chmod":  os.Chmod(r.path("f"), 0o600),
	} {
		failsWith(t, what, err, unix.EROFS)
	}
}

func TestABrokenFileStaysVisible(t *testing.T) {
	testenv.Program(t, "getfattr")
	f := cold(text(1 << 20)).fail(fmt.Errorf("%w: bad\x1b frame", fault.ErrCorrupt))
	f.failAt = 900_000
	r := mount(t, folder{"f": f.entry()}, Options{})
	got := r.shell(`! cat f &> /dev/null; head -c 1 f; [ -f f ]; ls -F; find . -type f; getfattr --only-values -n user.dsfs.error f`)
	equal(t, "output", got, "{f\n./f\ncorrupt data: bad\\x1b frame")
	check(t, unix.Access(r.path("f"), unix.F_OK))
}

func TestAReplacedFileIsNeverMixed(t *testing.T) {
	old, fresh := indexed(text(1<<20)), cold([]byte("fresh"))
	fresh.version = "2"
	var current atomic.Pointer[fakeFile]
	current.Store(old)
	r := mount(t, folder{"f": {Open: func(context.Context, tree.Effort) (tree.File, error) { return current.Load(), nil }}}, Options{})
	file, err := os.Open(r.path("f"))
	check(t, err)
	defer file.Close()
	buf := make([]byte, 5)
	_, err = file.ReadAt(buf, 0)
	check(t, err)

	old.fail(fault.ErrChanged)
	current.Store(fresh)
	_, err = file.ReadAt(buf, 500_000)
	failsWith(t, "the old handle", err, unix.ESTALE)
	equal(t, "cause", r.attr("f", attrError), "object changed")
	equal(t, "opened again", string(r.read("f")), "fresh")
	equal(t, "cause", r.attr("f", attrError), "")

	old.fail(nil)
	_, err = file.ReadAt(buf, 500_000)
	failsWith(t, "the old handle, later", err, unix.ESTALE)
}

func TestAnErrorIsNotRemembered(t *testing.T) {
	f := indexed(text(4096)).fail(fault.ErrUnavailable)
	r := mount(t, folder{"f": f.entry()}, Options{})
	file, err := os.Open(r.path("f"))
	check(t, err)
	defer file.Close()
	_, err = io.ReadAll(file)
	failsWith(t, "read", err, unix.EIO)
	equal(t, "retry budgets spent", f.reads.Load(), 1)
	equal(t, "errors", len(r.Stats().Errors), 1)

	f.fail(nil)
	got, err := io.ReadAll(file)
	check(t, err)
	equal(t, "content", string(got), string(f.content))
	equal(t, "errors", len(r.Stats().Errors), 0)
}

func TestAPanicFailsOneRequest(t *testing.T) {
	r := mount(t, folder{
		"bad":  remote(func(context.Context, tree.Effort) (tree.File, error) { panic("a bug") }),
		"good": cold([]byte("fine")).entry(),
	}, Options{})
	_, err := os.ReadFile(r.path("bad"))
	failsWith(t, "read", err, unix.EIO)
	equal(t, "the stack is logged", strings.Contains(r.log.String(), "TestAPanicFailsOneRequest"), true)
	equal(t, "the other file", string(r.read("good")), "fine")
}

func TestExtendedAttributes(t *testing.T) {
	testenv.Program(t, "getfattr")
	f := cold([]byte("a\nb\nc"))
	r := mount(t, folder{"f": remote(f.entry().Open)}, Options{})
	const dump = "getfattr -d f | grep user | xargs"
	equal(t, "cold", r.shell(dump), "user.dsfs.codec=zstd user.dsfs.source=fake://shard user.dsfs.state=cold\n")
	equal(t, "scans", f.scans.Load(), 0)
	equal(t, "lines", r.attr("f", attrLines), "2")
	equal(t, "indexed", r.shell(dump), "user.dsfs.codec=zstd user.dsfs.lines=2 user.dsfs.source=fake://shard user.dsfs.state=indexed\n")
	_, err := unix.Getxattr(r.path("f"), attrSource, make([]byte, 2))
	failsWith(t, "a small buffer", err, unix.ERANGE)
}

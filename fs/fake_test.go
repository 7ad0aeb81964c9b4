//go:build linux

package fs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
	"dsfs/internal/testkit/testenv"
	"dsfs/internal/vfs"
)

// patience is far longer than anything takes, even on a loaded machine.
const patience = 2 * time.Minute

// gate holds callers up until it is opened. A nil gate is open.
type gate struct {
	opened  chan struct{}
	waiting atomic.Int32
}

func newGate() *gate { return &gate{opened: make(chan struct{})} }

func (g *gate) open() { close(g.opened) }

func (g *gate) pass(ctx context.Context) error {
	if g == nil {
		return nil
	}
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	select {
	case <-g.opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// fakeFile is cold until its size is waited for, or it is read to its end.
type fakeFile struct {
	tree.File
	content []byte
	version string
	age     int64         // seconds added to its modification time
	scan    *gate         // holds up Size
	store   *gate         // holds up ReadAt
	delay   time.Duration // the length of a scan

	known   atomic.Bool
	scans   atomic.Int32
	reads   atomic.Int32
	failure atomic.Pointer[error] // given by Size, and by reads that pass failAt
	failAt  int64
}

func cold(content []byte) *fakeFile { return &fakeFile{content: content} }

func indexed(content []byte) *fakeFile {
	f := cold(content)
	f.known.Store(true)
	return f
}

func (f *fakeFile) fail(err error) *fakeFile {
	f.failure.Store(&err)
	return f
}

func (f *fakeFile) err() error {
	if err := f.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *fakeFile) entry() tree.Entry {
	return tree.Entry{Open: func(context.Context, tree.Effort) (tree.File, error) { return f, nil }}
}

func (f *fakeFile) ID() tree.ID { return tree.ID{Name: "fake", Version: f.version} }

func (*fakeFile) Inputs() []tree.Bytes { return nil }

func (f *fakeFile) Info() tree.Info {
	info := tree.Info{Source: "fake://shard", Codec: "zstd", State: tree.Cold, Stored: 1, ModTime: time.Unix(1e9+f.age, 0)}
	if f.known.Load() {
		info.State = tree.Indexed
	} else if f.scans.Load() > 0 {
		info.State = tree.Scanning
	}
	return info
}

func (f *fakeFile) Totals(ctx context.Context, effort tree.Effort, _ tree.Want) (tree.Totals, error) {
	if effort == tree.Wait {
		if _, err := f.measure(ctx); err != nil {
			return tree.NoTotals, err
		}
	}
	if !f.known.Load() {
		return tree.NoTotals, nil
	}
	newlines := int64(bytes.Count(f.content, []byte("\n")))
	return tree.Totals{Size: int64(len(f.content)), Newlines: newlines, Lines: newlines}, nil
}

func (f *fakeFile) measure(ctx context.Context) (int64, error) {
	if !f.known.Load() {
		f.scans.Add(1)
		time.Sleep(f.delay)
		if err := f.scan.pass(ctx); err != nil {
			return 0, err
		}
		if err := f.err(); err != nil {
			return 0, err
		}
		f.known.Store(true)
	}
	return int64(len(f.content)), nil
}

func (f *fakeFile) Newlines(ctx context.Context, _ int64) (int64, error) {
	_, err := f.measure(ctx)
	return int64(bytes.Count(f.content, []byte("\n"))), err
}

func (f *fakeFile) ReadAt(ctx context.Context, p []byte, off int64, _ tree.Plan) (int, error) {
	f.reads.Add(1)
	if err := f.store.pass(ctx); err != nil {
		return 0, err
	}
	if err := f.err(); err != nil && off+int64(len(p)) > f.failAt {
		return 0, err
	}
	n := copy(p, f.content[min(off, int64(len(f.content))):])
	if n < len(p) {
		f.known.Store(true)
		return n, io.EOF
	}
	return n, nil
}

// remote is an entry that takes a request to open.
func remote(open tree.Opener) tree.Entry {
	return tree.Entry{Open: func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		if effort < tree.PerFile {
			return nil, fault.ErrWouldWait
		}
		return open(ctx, effort)
	}}
}

func unopenable(err error) tree.Entry {
	return remote(func(context.Context, tree.Effort) (tree.File, error) { return nil, err })
}

type folder map[string]tree.Entry

func (f folder) Lookup(_ context.Context, name string) (tree.Entry, error) {
	entry, ok := f[name]
	if !ok {
		return entry, os.ErrNotExist
	}
	entry.Name = name
	return entry, nil
}

func (f folder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(f)) {
			if !yield(f.Lookup(ctx, name)) {
				return
			}
		}
	}
}

// series is a folder of numbered files that it does not hold in memory.
type series struct {
	count   int
	file    func(i int) tree.Entry
	table   *gate        // holds up Lookup and List
	breakAt atomic.Int64 // if positive, listings fail at this entry
	listed  atomic.Int64
}

func seriesName(i int) string { return fmt.Sprintf("m%07d.txt", i) }

func namesakes(count int) *series {
	return &series{count: count, file: func(i int) tree.Entry { return indexed([]byte(seriesName(i))).entry() }}
}

func (s *series) at(i int) tree.Entry {
	entry := s.file(i)
	entry.Name = seriesName(i)
	return entry
}

func (s *series) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	var i int
	if _, err := fmt.Sscanf(name, "m%d.txt", &i); err != nil || i >= s.count {
		return tree.Entry{}, os.ErrNotExist
	}
	return s.at(i), s.table.pass(ctx)
}

func (s *series) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		err := s.table.pass(ctx)
		for i := range s.count {
			if i > 0 && int64(i) == s.breakAt.Load() {
				err = fmt.Errorf("page two: %w", os.ErrNotExist)
			}
			s.listed.Add(1)
			if !yield(s.at(i), err) || err != nil {
				return
			}
		}
	}
}

// text makes JSON lines of exactly size bytes, the last one cut short.
func text(size int) []byte {
	random := rand.New(rand.NewPCG(uint64(size), 0))
	var content []byte
	for i := 0; len(content) < size; i++ {
		content = fmt.Appendf(content, "{\"id\":%d,\"text\":\"%x\"}\n", i, random.Uint64()>>random.IntN(60))
	}
	return content[:size]
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// rig is a mount served by the test's own process.
type rig struct {
	*Server
	t   testing.TB
	log logBuffer
}

func mount(t testing.TB, root tree.Dir, options Options) *rig {
	t.Helper()
	return mountAt(t, t.TempDir(), root, options)
}

func mountAt(t testing.TB, dir string, root tree.Dir, options Options) *rig {
	t.Helper()
	testenv.FUSE(t)
	r := &rig{t: t}
	planner := prefetch.New(prefetch.Options{Memory: 64 << 20, CacheSize: 1 << 30})
	t.Cleanup(planner.Close)
	files := vfs.New(root, vfs.Options{Planner: planner, Memory: 64 << 20, Log: slog.New(slog.NewTextHandler(&r.log, nil))})
	t.Cleanup(files.Close)
	var err error
	r.Server, err = Mount(dir, files, options)
	check(t, err)
	t.Cleanup(func() {
		check(t, r.Unmount())
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.Dir(), name) }

func (r *rig) read(name string) []byte {
	r.t.Helper()
	content, err := os.ReadFile(r.path(name))
	check(r.t, err)
	return content
}

func (r *rig) shell(script string) string {
	r.t.Helper()
	return shellIn(r.t, r.Dir(), script)
}

func command(t testing.TB, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}

func shellIn(t testing.TB, dir, script string) string {
	t.Helper()
	output, err := command(t, "bash", "-ec", `cd "$0"; `+script, dir).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%.2000s", script, err, output)
	}
	return string(output)
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (g *gate) await(t testing.TB, callers int32) {
	t.Helper()
	eventually(t, fmt.Sprint(callers, " wait at the gate"), func() bool {
		waiting := g.waiting.Load()
		return waiting == callers || callers > 0 && waiting > callers
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

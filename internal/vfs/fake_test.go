package vfs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
)

const (
	mib = 1 << 20
	// ratio is how much larger a fake shard is when decoded.
	ratio = 3
)

// shard notes what was done to it. Its content is whatever the buffer held.
type shard struct {
	tree.File
	name   string
	stored int64
	other  bool          // it is a command or a join
	gate   chan struct{} // if not nil, holds up its scan
	panics bool

	pinned, indexed, fetched, scanning atomic.Bool
}

func (s *shard) entry() tree.Entry {
	return tree.Entry{Name: s.name, Shard: !s.other, Open: func(_ context.Context, effort tree.Effort) (tree.File, error) {
		if effort < tree.PerFile && !s.pinned.Load() {
			return nil, fault.ErrWouldWait
		}
		if s.panics {
			panic("a bug")
		}
		s.pinned.Store(true)
		return s, nil
	}}
}

func (s *shard) ID() tree.ID          { return tree.ID{Name: s.name} }
func (s *shard) Inputs() []tree.Bytes { return nil }

func (s *shard) Info() tree.Info {
	info := tree.Info{Source: "fake://" + s.name, Stored: s.stored, State: tree.Cold}
	if s.indexed.Load() {
		info.State = tree.Indexed
	} else if s.scanning.Load() {
		info.State = tree.Scanning
		info.Measuring = true
	}
	return info
}

func (s *shard) Totals(ctx context.Context, effort tree.Effort, _ tree.Want) (tree.Totals, error) {
	if effort == tree.Wait {
		if _, err := s.measure(ctx); err != nil {
			return tree.NoTotals, err
		}
	}
	if !s.indexed.Load() {
		return tree.NoTotals, nil
	}
	return tree.Totals{Size: s.stored * ratio}, nil
}

func (s *shard) measure(ctx context.Context) (int64, error) {
	if !s.indexed.Load() {
		s.fetched.Store(true)
		s.scanning.Store(true)
		defer s.scanning.Store(false)
		if s.gate != nil {
			select {
			case <-s.gate:
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
		s.indexed.Store(true)
	}
	return s.stored * ratio, nil
}

func (s *shard) ReadAt(_ context.Context, p []byte, off int64, _ tree.Plan) (int, error) {
	left := max(s.stored*ratio-off, 0)
	if left <= int64(len(p)) {
		s.fetched.Store(true)
	}
	if left < int64(len(p)) {
		s.indexed.Store(true)
		return int(left), io.EOF
	}
	return len(p), nil
}

// rig is a folder of shards, numbered from 0, behind an FS.
type rig struct {
	*FS
	t      *testing.T
	shards []*shard
	sorted []*shard
	listed atomic.Int64
	log    strings.Builder
}

func compareName(s *shard, name string) int { return strings.Compare(s.name, name) }

func (r *rig) Lookup(_ context.Context, name string) (tree.Entry, error) {
	if i, ok := slices.BinarySearchFunc(r.sorted, name, compareName); ok {
		return r.sorted[i].entry(), nil
	}
	return tree.Entry{}, fs.ErrNotExist
}

func (r *rig) List(context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for _, s := range r.sorted {
			if r.listed.Add(1); !yield(s.entry(), nil) {
				return
			}
		}
	}
}

// setup describes a rig. Its zero fields take ordinary values.
type setup struct {
	count  int
	stored int64
	names  string
	disk   int64
	off    bool
}

// run runs a test in a bubble, where each step of it ends with all work done.
func (s setup) run(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		for i := range cmp.Or(s.count, 200) {
			r.shards = append(r.shards, &shard{name: fmt.Sprintf(cmp.Or(s.names, "%06d"), i), stored: cmp.Or(s.stored, mib/4)})
		}
		r.sorted = slices.SortedFunc(slices.Values(r.shards), func(a, b *shard) int { return compareName(a, b.name) })
		options := Options{Log: slog.New(slog.NewTextHandler(&r.log, nil))}
		if !s.off {
			options.Planner = prefetch.New(prefetch.Options{Memory: 512 * mib, CacheSize: cmp.Or(s.disk, 1<<40), Log: options.Log})
		}
		defer options.Planner.Close()
		r.FS = New(r, options)
		defer r.Close()
		test(r)
	})
}

func (r *rig) node(i int) *Node {
	n, err := r.Root().Lookup(r.t.Context(), r.shards[i].name)
	r.check(err)
	return n
}

// buffer is never written, so it takes no memory.
var buffer = make([]byte, 64*mib)

// cat reads files whole.
func (r *rig) cat(reader Reader, files ...int) {
	for _, i := range files {
		n := r.node(i)
		n.Open()
		for off, got := int64(0), len(buffer); got == len(buffer); off += int64(got) {
			var err error
			got, err = n.Read(r.t.Context(), reader, buffer, off, tree.Plan{})
			r.check(err)
		}
		synctest.Wait()
		n.Release()
	}
}

func (r *rig) stat(reader Reader, files ...int) {
	for _, i := range files {
		_, err := r.node(i).WaitForSize(r.t.Context(), reader)
		r.check(err)
		synctest.Wait()
	}
}

// python waits for each file's size, and then reads it.
func (r *rig) python(reader Reader, files ...int) {
	for _, i := range files {
		r.stat(reader, i)
		r.cat(reader, i)
	}
}

func fetched(s *shard) bool  { return s.fetched.Load() }
func pinned(s *shard) bool   { return s.pinned.Load() }
func scanning(s *shard) bool { return s.scanning.Load() }

func (r *rig) which(is func(*shard) bool) (files []int) {
	for i, s := range r.shards {
		if is(s) {
			files = append(files, i)
		}
	}
	return files
}

func (r *rig) expect(what string, is func(*shard) bool, want ...int) {
	r.t.Helper()
	if got := r.which(is); !slices.Equal(got, want) {
		r.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// span counts from first to last.
func span(first, last, stride int) (files []int) {
	for i := first; i <= last; i += stride {
		files = append(files, i)
	}
	return files
}

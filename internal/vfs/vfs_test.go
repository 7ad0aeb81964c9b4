package vfs

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// view is a file made from a shard.
type view struct{ *shard }

func (v view) Info() tree.Info      { return tree.Info{State: tree.Scanning} }
func (v view) Inputs() []tree.Bytes { return []tree.Bytes{v.shard} }

func TestOnlyAWaitForAShardsScanIsCalledOne(t *testing.T) {
	setup{}.run(t, func(r *rig) {
		n := r.Root().Child(tree.Entry{Name: "view", Open: func(context.Context, tree.Effort) (tree.File, error) { return view{r.shards[0]}, nil }})
		_, err := n.Pin(r.t.Context(), tree.Wait)
		r.check(err)
		after := func(need Need, lines int) {
			t.Helper()
			time.Sleep(10 * WatchInterval) // of the bubble's clock
			synctest.Wait()
			if w := r.Stats().Waiters; len(w) != 1 || w[0].Need != need || strings.Count(r.log.String(), "waiting for a scan") != lines {
				t.Errorf("want %s and %d lines; got %v and %q", need, lines, w, r.log.String())
			}
		}
		done := Client{Name: "trainer"}.Watch(n, "view", NeedScan)
		after(NeedData, 0)
		r.shards[0].scanning.Store(true)
		after(NeedScan, 1)
		done()
		synctest.Wait()
		if w := r.Stats().Waiters; len(w) != 0 {
			t.Errorf("still listed: %v", w)
		}
	})
}

func TestAReadThatWaitsForLineCountsIsToldToIndex(t *testing.T) {
	setup{stored: 50 * mib}.run(t, func(r *rig) {
		n := r.Root().Child(tree.Entry{Name: "a.txt", Open: func(context.Context, tree.Effort) (tree.File, error) { return view{r.shards[0]}, nil }})
		_, err := n.Pin(r.t.Context(), tree.Wait)
		r.check(err)
		r.shards[0].scanning.Store(true)
		for path, want := range map[string]Need{"a.txt": NeedData, "@part=1of2/a.txt": NeedScan} {
			done := Client{Name: "trainer"}.Watch(n, path, NeedData)
			time.Sleep(10 * WatchInterval) // of the bubble's clock
			synctest.Wait()
			if w := r.Stats().Waiters; len(w) != 1 || w[0].Need != want {
				t.Errorf("%s: got %+v", path, w)
			}
			done()
			synctest.Wait()
		}
		if log := r.log.String(); strings.Count(log, "line count of each shard") != 1 {
			t.Errorf("the log says %q", log)
		}
	})
}

func TestErrorsAreBounded(t *testing.T) {
	const count = maxFailures + 50
	setup{count: count}.run(t, func(r *rig) {
		for i := range count {
			r.node(i).Fail(r.t.Context(), fs.ErrPermission)
		}
		if s := r.Stats(); len(s.Errors) != maxFailures || s.Failures != count || s.Errors[0].Path != r.shards[count-1].name {
			t.Errorf("kept %d of %d, the latest being %v", len(s.Errors), s.Failures, s.Errors[0])
		}
	})
}

// panicsOnce is a folder whose first listing panics after one entry.
type panicsOnce struct {
	tree.Dir
	panicked bool
}

func (d *panicsOnce) List(context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		if !yield(tree.Entry{Name: "a"}, nil) {
			return
		}
		if !d.panicked {
			d.panicked = true
			panic("a bug")
		}
		yield(tree.Entry{Name: "b"}, nil)
	}
}

func TestAListingIsNotShortAfterAPanic(t *testing.T) {
	cursor := New(&panicsOnce{}, Options{}).Root().List()
	defer cursor.Close()
	var names []string
	visit := func(entry tree.Entry) bool {
		names = append(names, entry.Name)
		return true
	}
	if err := cursor.Walk(t.Context(), visit); !errors.As(err, new(*fault.Panic)) {
		t.Errorf("the first walk gave %v", err)
	}
	if err := cursor.Walk(t.Context(), visit); err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("the second walk gave %v, and the names are %q", err, names)
	}
}

func TestAPanicInASizeIsAnError(t *testing.T) {
	open := func(context.Context, tree.Effort) (tree.File, error) { panic("a bug") }
	n := New(nil, Options{}).Root().Child(tree.Entry{Name: "f", Open: open})
	if size := n.KnownSize(); size != tree.Unknown {
		t.Errorf("the known size is %d", size)
	}
	if _, err := n.WaitForSize(t.Context(), 0); !errors.As(err, new(*fault.Panic)) {
		t.Errorf("got %v", err)
	}
}

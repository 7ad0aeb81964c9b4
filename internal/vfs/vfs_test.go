package vfs

import (
	"context"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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

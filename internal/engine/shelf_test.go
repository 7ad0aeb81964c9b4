package engine

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/tree"
)

type sizedItem struct {
	size   int64
	closed atomic.Bool
}

func (i *sizedItem) Size() int64 { return i.size }
func (i *sizedItem) Close()      { i.closed.Store(true) }

func TestShelfKeepsAnItemWhileItIsUsedAndForItsTimeAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shelf Shelf
		item, done := Use(&shelf, tree.ID{}, new(sizedItem))
		done(time.Minute)
		time.Sleep(time.Second)
		again, done := Use(&shelf, tree.ID{}, new(sizedItem))
		time.Sleep(time.Hour)
		if again != item || item.closed.Load() {
			t.Fatal("the item was lost")
		}
		done(time.Minute)
		time.Sleep(2 * time.Minute)
		if !item.closed.Load() || shelf.Readers() != 0 {
			t.Error("the item outlived its time")
		}
	})
}

func TestFullShelfGivesUpWhatHasBeenIdleLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shelf Shelf
		busy, _ := Use(&shelf, tree.ID{Name: "busy"}, &sizedItem{size: ShelfSize / 2})
		var idle []*sizedItem
		for _, name := range []string{"older", "newer"} {
			item, done := Use(&shelf, tree.ID{Name: name}, &sizedItem{size: ShelfSize / 2})
			done(time.Hour)
			time.Sleep(shelfGrace)
			idle = append(idle, item)
		}
		if busy.closed.Load() || !idle[0].closed.Load() || idle[1].closed.Load() {
			t.Error("the wrong items were closed")
		}
		shelf.close()
		if !idle[1].closed.Load() {
			t.Error("an item outlived the shelf")
		}
	})
}

package indexstore

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
)

const (
	// The names end with the version of index.RowTable's format.
	rowsName          = "rows.1"
	permanentRowsName = "kept-rows.1"

	// maxRowsSize holds 880,000 rows.
	maxRowsSize = 64 << 20
	// rowCost is what a row takes of a table that is half full.
	rowCost = 152
	// inUseFor is how long after its last use an index is safe from eviction.
	inUseFor = time.Minute
)

// local is the indexes in the cache folder.
type local struct {
	dir           string
	quota         cache.Quota // of what may be evicted
	rows          index.RowTable
	permanentRows index.RowTable
	charged       atomic.Bool
}

func newLocal(cacheDir string, cacheSize int64) *local {
	dir := filepath.Join(cacheDir, indexesFolder)
	limit := evictableLimit(cacheSize)
	return &local{
		dir: dir,
		quota: cache.Quota{
			Dir: dir, Limit: func() int64 { return limit },
			Evict: func(size int64) (int64, error) { return evict(dir, size, inUseFor) },
		},
		rows:          index.RowTable{Path: filepath.Join(dir, rowsName), MaxSize: min(limit/4, maxRowsSize)},
		permanentRows: index.RowTable{Path: filepath.Join(dir, permanentRowsName)},
	}
}

func (l *local) where(id tree.ID) string {
	return filepath.Join(l.dir, index.KeyOf(id.Folder).String(), index.KeyOf(id.Name).FileName())
}

func (l *local) mayHave(_ context.Context, id tree.ID) bool {
	for _, table := range []*index.RowTable{&l.rows, &l.permanentRows} {
		if _, ok := table.Get(index.KeyOf(id.Name)); ok {
			return true
		}
	}
	_, err := os.Stat(l.where(id))
	return err == nil
}

func (l *local) row(_ context.Context, _ tree.Effort, f File) (index.Row, string, bool) {
	for _, table := range []*index.RowTable{&l.permanentRows, &l.rows} {
		if row, ok := table.Get(index.KeyOf(f.ID.Name)); ok && row.Identity == f.identity() {
			return row, table.Path, true
		}
	}
	return index.Row{}, "", false
}

func (l *local) open(ctx context.Context, _ tree.Effort, f File) (*index.Index, error) {
	return index.OpenFile(ctx, l.where(f.ID), f.identity())
}

func (l *local) discard(ctx context.Context, f File, fingerprint uint32) bool {
	// One with another fingerprint is another process's, and sound.
	ix, err := l.open(ctx, tree.Instant, f)
	sameIndex := err == nil && ix.Fingerprint() == fingerprint
	if !sameIndex && !isDamage(err) {
		return false
	}
	return os.Remove(l.where(f.ID)) == nil
}

func (l *local) charge(bytes int64) {
	l.charged.Store(true)
	_ = l.quota.Take(bytes) // the write that follows meets the same failure
}

func (l *local) putRow(row index.Row) error {
	if _, ok := l.permanentRows.Get(row.Key); ok {
		return l.permanentRows.Put(row)
	}
	// A tiny file is scanned again whenever it is read.
	old, ok := l.rows.Get(row.Key)
	if old == row {
		return nil
	}
	if !ok {
		l.charge(rowCost)
	}
	return l.rows.Put(row)
}

// finish puts an index in place, and settles what it was charged as it grew.
func (l *local) finish(f File, w *index.Writer, last []byte, newlines int) error {
	replaced := l.evictableBytes(f.ID)
	if err := w.Finish(last, newlines); err != nil {
		return err
	}
	if f.Private {
		return nil
	}
	charged := w.File(context.Background()).Size()
	more := l.evictableBytes(f.ID) - replaced - charged
	if more >= 0 {
		l.charge(more)
	} else {
		l.quota.Give(-more)
	}
	return nil
}

// evictableBytes returns the room that a file's index takes, if it is evictable.
func (l *local) evictableBytes(id tree.ID) int64 {
	info, err := os.Stat(l.where(id))
	if err != nil || info.Mode()&index.Evictable == 0 {
		return 0
	}
	return cache.Footprint(info.Size())
}

// makePermanent takes the Evictable mark off an index, and refunds its room.
func (l *local) makePermanent(id tree.ID) error {
	info, err := os.Stat(l.where(id))
	if err != nil || info.Mode()&index.Evictable == 0 {
		return err
	}
	l.quota.Give(cache.Footprint(info.Size()))
	return os.Chmod(l.where(id), info.Mode().Perm())
}

// close evicts what was spared only because this process had just used it.
func (l *local) close() {
	l.quota.Close()
	if limit := l.quota.Limit(); l.charged.Load() && cache.Claimed(l.dir) > limit {
		_ = trim(l.dir, limit) // the next process tries again
	}
}

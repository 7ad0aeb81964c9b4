package indexstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/store"
)

// Writers never change each other's rows. Each adds a rows file under a name of
// its own, and then merges into the summary whatever a listing shows that the
// summary lacks. The summary records each merged rows file as a row with that
// file's key, so a summary that loses a race is mended by the next merge.
const (
	rowsSuffix = ".rows"
	// maxUnsent is how many rows are held in memory, to be sent or merged.
	maxUnsent = 32 << 10
	// parallel is how many folders, and files of each, are dealt with at once.
	parallel = 8
	// maxRounds ends a race with writers that keep finishing. The last of them
	// will leave the summary whole.
	maxRounds = 8
)

// unsent is what Publish has been given since the last Summarize.
type unsent struct {
	rows  map[index.Key][]index.Row // by folder; empty once they are in a rows file
	count int
}

// Publish puts a file's index into the Chain's first index store, unless a sound
// one is there. Where saved is nil or has only a row, only totals are published.
// They reach the folder's summary at the next Summarize.
func (c *Chain) Publish(ctx context.Context, f File, totals index.Totals, saved *Saved) error {
	if len(c.stores) == 0 || f.Private || f.ID.Volatile {
		return nil
	}
	r := c.stores[0]
	hasIndexFile := saved != nil && !saved.rowOnly
	if hasIndexFile && saved.place != r && !c.hasSound(ctx, r, f, totals) {
		if err := r.Fetcher.Store.Put(ctx, r.indexURL(f.ID), saved.File(ctx)); err != nil {
			return fmt.Errorf("write to the index store: %w", err)
		}
		c.refusals.Remove(r.where(f.ID))
	}
	return r.publishRow(ctx, f.ID, f.row(totals))
}

// publishRow holds a row back until there are many, or until Summarize.
func (r *remote) publishRow(ctx context.Context, id tree.ID, row index.Row) error {
	held := r.addUnsent(index.KeyOf(id.Folder), row)
	if held >= maxUnsent {
		return r.flush(ctx, false)
	}
	return nil
}

func (c *Chain) hasSound(ctx context.Context, r *remote, f File, totals index.Totals) bool {
	ix, err := r.open(ctx, tree.Wait, f)
	if err != nil || c.refused(r.where(f.ID), ix) {
		return false
	}
	stored, _ := ix.Totals()
	return stored == totals && (&Saved{Index: ix, place: r}).Recheck(ctx) == nil
}

// Summarize brings up to date the summaries of the folders that Publish has
// dealt with. After an error it may be called again.
func (c *Chain) Summarize(ctx context.Context) error {
	if len(c.stores) == 0 {
		return nil
	}
	return c.stores[0].flush(ctx, true)
}

func (r *remote) addUnsent(folder index.Key, rows ...index.Row) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unsent.rows == nil {
		r.unsent.rows = map[index.Key][]index.Row{}
	}
	r.unsent.rows[folder] = append(r.unsent.rows[folder], rows...)
	r.unsent.count += len(rows)
	return r.unsent.count
}

// flush writes the unsent rows, and with merge the summaries too. One folder's
// failure does not stop the others, and its rows stay unsent.
func (r *remote) flush(ctx context.Context, merge bool) error {
	r.mu.Lock()
	folders := r.unsent.rows
	r.unsent = unsent{}
	r.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(parallel)
	for folder, rows := range folders {
		group.Go(func() error { return r.flushFolder(ctx, folder, rows, merge) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("write a summary to the index store: %w", err)
	}
	return nil
}

// flushFolder is flush for one folder.
func (r *remote) flushFolder(ctx context.Context, folder index.Key, rows []index.Row, merge bool) error {
	if err := r.sendRows(ctx, folder, rows); err != nil {
		r.addUnsent(folder, rows...)
		return err
	}
	if !merge {
		r.addUnsent(folder) // its summary is still due
		return nil
	}
	err := r.summarize(ctx, folder)
	if err != nil {
		r.addUnsent(folder)
	}
	return err
}

// sendRows writes a rows file of those rows that the summary lacks.
func (r *remote) sendRows(ctx context.Context, folder index.Key, rows []index.Row) error {
	if len(rows) == 0 {
		return nil
	}
	stored, err := r.storedSummary(ctx, folder)
	if err != nil {
		return err
	}
	news := map[index.Key]index.Row{}
	for _, row := range rows {
		if old, _ := stored.find(ctx, row.Key); old != row {
			news[row.Key] = row
		}
	}
	if len(news) == 0 {
		return nil
	}
	encoded := index.EncodeSummary(slices.Collect(maps.Values(news)))
	name := index.KeyOf(rand.Text()).String() + rowsSuffix
	return r.Fetcher.Store.Put(ctx, r.locate(folder, name), io.NewSectionReader(bytes.NewReader(encoded), 0, int64(len(encoded))))
}

// storedSummary returns an empty summary only if the store has none or a
// damaged one. One that cannot be read now must not be replaced.
func (r *remote) storedSummary(ctx context.Context, folder index.Key) (*summary, error) {
	url := r.locate(folder, index.SummaryName)
	stored, err := r.readSummary(ctx, url, r.summary(ctx, folder, false))
	switch {
	case errors.Is(err, fs.ErrNotExist) || isDamage(err):
		return &summary{Summary: &index.Summary{}}, nil
	case err != nil:
		return nil, fmt.Errorf("%s: %s", r.Fetcher.Store.Key(url), err.Error())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.folder(folder)
	f.summary = stored
	r.reweigh(folder, f)
	return stored, nil
}

// summarize writes until it reads back a summary that covers the listing.
// Writers may overwrite each other, but whoever writes last also checks last.
func (r *remote) summarize(ctx context.Context, folder index.Key) error {
	for range maxRounds {
		stored, err := r.storedSummary(ctx, folder)
		if err != nil {
			return err
		}
		var rowsFiles, indexes []store.Entry
		for entry, err := range r.Fetcher.Store.List(ctx, r.locate(folder, "")) {
			if err != nil {
				return err
			}
			switch {
			case stored.lacks(ctx, entry.Name, rowsSuffix):
				rowsFiles = append(rowsFiles, entry)
			case stored.lacks(ctx, entry.Name, index.Suffix):
				indexes = append(indexes, store.Entry{Name: entry.Name})
			}
		}
		// Of two rows for one file, the later is of the newer version.
		slices.SortStableFunc(rowsFiles, func(a, b store.Entry) int { return a.Object.ModTime.Compare(b.Object.ModTime) })
		merged, err := r.merge(ctx, folder, stored, rowsFiles)
		if err != nil {
			return err
		}
		// What remains is from a writer that is still running, or was killed.
		indexes = slices.DeleteFunc(indexes, func(entry store.Entry) bool { return !merged.lacks(ctx, entry.Name, index.Suffix) })
		merged, err = r.merge(ctx, folder, merged, indexes)
		if err != nil {
			return err
		}
		if merged == stored {
			return nil
		}
		if err := r.Fetcher.Store.Put(ctx, r.locate(folder, index.SummaryName), merged.content); err != nil {
			return err
		}
	}
	return nil
}

// lacks reports whether name is a key and suffix, and s has no row with that key.
func (s *summary) lacks(ctx context.Context, name, suffix string) bool {
	key, ok := index.ParseKey(name, suffix)
	if !ok {
		return false
	}
	_, found := s.find(ctx, key)
	return !found
}

// merge returns s with the rows of some of the folder's files, or s itself if
// they give none.
func (r *remote) merge(ctx context.Context, folder index.Key, s *summary, files []store.Entry) (*summary, error) {
	var rows []index.Row
	for len(files) > 0 {
		batch := files[:min(len(files), parallel)]
		files = files[len(batch):]
		read := make([][]index.Row, len(batch))
		errs := make([]error, len(batch))
		var group sync.WaitGroup
		for i, file := range batch {
			group.Go(func() { read[i], errs[i] = r.readRows(ctx, folder, file.Name) })
		}
		group.Wait()
		if err := errors.Join(errs...); err != nil {
			return nil, err
		}
		for _, more := range read {
			rows = append(rows, more...)
		}
		lastRows := len(rows) > 0 && len(files) == 0
		if len(rows) >= maxUnsent || lastRows {
			old := s
			var err error
			if s, err = r.newSummary(ctx, func(out io.Writer) error { return old.Merge(ctx, out, rows) }); err != nil {
				return nil, err
			}
			rows = nil
		}
	}
	return s, nil
}

// readRows returns what a rows file or an index adds to a summary. One that is
// unfit or gone adds nothing.
func (r *remote) readRows(ctx context.Context, folder index.Key, name string) (rows []index.Row, err error) {
	url := r.locate(folder, name)
	if key, ok := index.ParseKey(name, rowsSuffix); ok {
		var file *summary
		file, err = r.readSummary(ctx, url, nil)
		if err == nil {
			rows, err = file.Rows(ctx)
			rows = append(rows, index.Row{Key: key})
		}
	} else {
		key, _ = index.ParseFileName(name)
		err = r.read(ctx, url, cache.BlockSize, func(object *fetch.Object) error {
			row, err := index.ReadRow(ctx, r.source(object, 0), object.Info().Stored, key)
			rows = []index.Row{row}
			return err
		})
	}
	if isUnfit(err) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return rows, err
}

package shelf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"dsfs/index"
	"dsfs/internal/base/tree"
)

const (
	// rowReaders is how many other writers' indexes are read at once.
	rowReaders = 16
	// maxRounds ends a race with writers that keep finishing. The last of them
	// will leave the summary whole.
	maxRounds = 8
)

type summary struct {
	*index.Summary // nil if there is none
	read           time.Time
}

func (s *Shelf) openSummary(ctx context.Context, folder string) *index.Summary {
	var opened *index.Summary
	url := s.locate(folder, index.SummaryName)
	err := s.read(ctx, url, func(ctx context.Context, source index.Source, length int64) (err error) {
		opened, err = index.OpenSummary(ctx, source, length)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil {
		s.log.Warn("ignoring a summary", "summary", s.fetcher.Store.Key(url), "error", err)
	}
	return opened
}

func (s *Shelf) summary(ctx context.Context, folder string) *index.Summary {
	known, ok := s.summaries.Get(folder)
	if !ok || time.Since(known.read) > Recheck {
		if known = (summary{s.openSummary(ctx, folder), time.Now()}); ctx.Err() == nil {
			s.summaries.Add(folder, known)
		}
	}
	return known.Summary
}

// Covers reports whether the store has a summary of the folder.
func (s *Shelf) Covers(ctx context.Context, folder string) bool {
	return s.summary(ctx, folder) != nil
}

// Totals returns what the folder's summary says of this version of a file.
func (s *Shelf) Totals(ctx context.Context, id tree.ID) (index.Totals, bool) {
	summary := s.summary(ctx, id.Folder)
	if summary == nil {
		return index.Totals{}, false
	}
	row, found, _ := summary.Find(ctx, index.KeyOf(id.Name)) // without a row the file is only cold
	return row.Totals, found && row.Identity == index.Identify(id.Name, id.Version)
}

// Note records that the store holds this index, for the next Summarize.
func (s *Shelf) Note(id tree.ID, ix *index.Index) {
	row := index.Row{Key: index.KeyOf(id.Name), Identity: index.Identify(id.Name, id.Version)}
	row.Totals, _ = ix.Totals()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.noted[id.Folder] == nil {
		s.noted[id.Folder] = map[index.Key]index.Row{}
	}
	s.noted[id.Folder][row.Key] = row
}

// Summarize brings the summaries of the noted folders up to date.
func (s *Shelf) Summarize(ctx context.Context) error {
	s.mu.Lock()
	noted := s.noted
	s.noted = map[string]map[index.Key]index.Row{}
	s.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(rowReaders)
	for folder, rows := range noted {
		group.Go(func() error { return s.summarize(ctx, folder, rows) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("write a summary to the index store: %w", err)
	}
	return nil
}

// summarize writes until it reads back a summary that matches the listing.
// Writers may overwrite each other, but whoever writes last also checks last.
func (s *Shelf) summarize(ctx context.Context, folder string, noted map[index.Key]index.Row) error {
	for range maxRounds {
		var stored []index.Row
		if summary := s.openSummary(ctx, folder); summary != nil {
			stored, _ = summary.Rows(ctx) // a damaged one is made anew
		}
		known := map[index.Key]index.Row{}
		for _, row := range stored {
			known[row.Key] = row
		}
		maps.Copy(known, noted)
		rows, err := s.listRows(ctx, folder, known)
		if err != nil {
			return err
		}
		encoded := index.EncodeSummary(rows)
		if slices.Equal(rows, stored) {
			break
		}
		content := io.NewSectionReader(bytes.NewReader(encoded), 0, int64(len(encoded)))
		if err := s.fetcher.Store.Put(ctx, s.locate(folder, index.SummaryName), content); err != nil {
			return err
		}
	}
	return nil
}

// listRows returns a row for each sound index in the folder.
func (s *Shelf) listRows(ctx context.Context, folder string, known map[index.Key]index.Row) ([]index.Row, error) {
	var rows []index.Row
	var unknown []index.Key
	for entry, err := range s.fetcher.Store.List(ctx, s.locate(folder, "")) {
		if err != nil {
			return nil, err
		}
		key, isIndex := index.ParseFileName(entry.Name)
		if row, ok := known[key]; isIndex && ok {
			rows = append(rows, row)
		} else if isIndex {
			unknown = append(unknown, key)
		}
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(rowReaders)
	for _, key := range unknown {
		group.Go(func() error {
			// One that cannot be read gets no row, and is met again when its file is opened.
			_ = s.read(ctx, s.locate(folder, key.FileName()), func(ctx context.Context, source index.Source, length int64) error {
				row, err := index.ReadRow(ctx, source, length, key)
				if err == nil {
					mu.Lock()
					defer mu.Unlock()
					rows = append(rows, row)
				}
				return err
			})
			return ctx.Err()
		})
	}
	err := group.Wait()
	return rows, err
}

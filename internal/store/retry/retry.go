// Package retry turns a store.Service into a store.Store that rides out
// temporary failures. A read resumes from the byte reached, and a listing from
// the page reached. The budget counts only time without progress, so a long
// transfer may fail any number of times.
package retry

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

// DefaultBudget is how long a store may be down before its readers get errors.
const DefaultBudget = 5 * time.Minute

// maxPatience bounds how late a server that hangs is found to be back.
const maxPatience = 5 * time.Minute

// Store implements store.Store.
type Store struct {
	service store.Service
	budget  time.Duration
	outages outages
}

// New wraps service. A budget of 0 means DefaultBudget.
func New(service store.Service, budget time.Duration, log *slog.Logger) *Store {
	budget = cmp.Or(budget, DefaultBudget)
	return &Store{service, budget, outages{log: log, budget: budget, waiting: map[string]int{}}}
}

// do repeats attempt until it succeeds, fails for good or uses up the budget.
// After a silence, the next attempt waits twice as long for the server.
//
// backoff.Retry would not do: it gives up early rather than make a last attempt
// at the deadline, and loses the cause of a failure that carries a delay.
func (s *Store) do(ctx context.Context, url string, attempt func(context.Context) error) (err error) {
	// Most failures are single, so the first pauses are short; the longest
	// bounds how late the end of an outage is noticed.
	pauses := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 2 * time.Second}
	began := time.Now()
	reported := false
	var patience time.Duration
	for tries := 1; ; tries++ {
		if patience > 0 {
			err = attempt(store.WithPatience(ctx, min(patience, s.budget-time.Since(began))))
		} else {
			err = attempt(ctx)
		}
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		temporary, ok := errors.AsType[*store.Temporary](err)
		if !ok {
			return err
		}
		spent := time.Since(began)
		if temporary.After > s.budget {
			return store.Explain(fault.ErrUnavailable, "store unavailable: %v; the server asks for a pause of %v, longer than --outage", temporary, temporary.After.Round(time.Second))
		}
		if spent >= s.budget && tries > 1 {
			return store.Explain(fault.ErrUnavailable, "store unavailable for %v: %v", spent.Round(100*time.Millisecond), temporary)
		}
		patience = min(max(patience, 2*temporary.Silence), maxPatience)
		pause := temporary.After + min(pauses.NextBackOff(), max(s.budget-spent, 0))
		if !reported && spent+pause > noticeable {
			reported = true
			end := s.outages.join(s.Key(url), temporary)
			defer func() { end(err == nil) }()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Key implements store.Store.
func (s *Store) Key(url string) string { return s.service.Key(url) }

// Stat implements store.Store.
func (s *Store) Stat(ctx context.Context, url string) (object store.Object, err error) {
	err = s.do(ctx, url, func(ctx context.Context) error {
		object, err = s.service.Stat(ctx, url)
		return err
	})
	return object, err
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, url string) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		if err := s.list(ctx, url, yield); err != nil {
			yield(store.Entry{}, err)
		}
	}
}

func (s *Store) list(ctx context.Context, url string, yield func(store.Entry, error) bool) error {
	exists := false
	seen := map[string]bool{} // the tokens of pages
	folders := map[string]bool{}
	for token := ""; !seen[token]; {
		seen[token] = true
		var page store.Page
		err := s.do(ctx, url, func(ctx context.Context) (err error) {
			page, err = s.service.Page(ctx, url, token)
			return err
		})
		if token != "" && errors.Is(err, fs.ErrNotExist) {
			// Callers may take a missing folder for an empty one.
			return store.Explain(fault.ErrChanged, "the listing broke off: %v", err)
		}
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			if entry.Folder {
				if folders[entry.Name] {
					continue // some servers repeat a folder on several pages
				}
				folders[entry.Name] = true
			}
			if !yield(entry, nil) {
				return nil
			}
		}
		exists = exists || page.Exists || len(page.Entries) > 0
		token = page.Next
		if token == "" {
			if !exists {
				return store.Explain(fs.ErrNotExist, "no object has this prefix")
			}
			return nil
		}
	}
	return errors.New("the pages of the listing go round in a circle")
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, url string, content *io.SectionReader) error {
	// Or else the upload would break off, and look like a fault of the network.
	if size := content.Size(); size > 0 {
		if n, _ := content.ReadAt(make([]byte, 1), size-1); n == 0 {
			return io.ErrUnexpectedEOF
		}
	}
	return s.do(ctx, url, func(ctx context.Context) error {
		return s.service.Put(ctx, url, io.NewSectionReader(content, 0, content.Size()))
	})
}

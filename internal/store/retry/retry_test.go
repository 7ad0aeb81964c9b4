package retry

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/testkit/storetest"
)

var (
	errDown = &store.Temporary{Err: errors.New("down")}
	object  = store.Object{URL: "x://host/object", Size: 10}
)

// scripted is a Service whose failures a test decides, on a simulated clock.
type scripted struct {
	store.Service
	open func(off int64) (io.Reader, error)
	page func(token string) store.Page
}

func (scripted) Key(url string) string { return url }

func (s scripted) Open(_ context.Context, _ store.Object, off, _ int64) (io.ReadCloser, error) {
	body, err := s.open(off)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(body), nil
}

func (s scripted) Page(_ context.Context, _, token string) (store.Page, error) {
	return s.page(token), nil
}

func quiet(service scripted) *Store { return New(service, 0, slog.New(slog.DiscardHandler)) }

func TestBudgetAndPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var attempts []time.Duration
		_, err := quiet(scripted{open: func(int64) (io.Reader, error) {
			attempts = append(attempts, time.Since(began))
			return nil, errDown
		}}).Open(t.Context(), object, 0, 10)
		storetest.WantError(t, err, fault.ErrUnavailable, "5m0s", "down")
		if attempts[1] > 50*time.Millisecond || attempts[len(attempts)-1] != DefaultBudget || len(attempts) > 300 {
			t.Errorf("attempts at %v", attempts)
		}
		for i := range attempts[1:] {
			if gap := attempts[i+1] - attempts[i]; gap > 3*time.Second {
				t.Errorf("a pause of %v", gap)
			}
		}
	})
}

func TestProgressRenewsTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const content = "0123456789"
		next := time.Now()
		s := quiet(scripted{open: func(off int64) (io.Reader, error) {
			if time.Now().Before(next) {
				return nil, errDown
			}
			next = time.Now().Add(4 * time.Minute)
			return io.MultiReader(strings.NewReader(content[off:off+1]), iotest.ErrReader(errDown)), nil
		}})
		storetest.WantRange(t, s, object, []byte(content), 0, 10)
	})
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, after := range []time.Duration{time.Minute, DefaultBudget, time.Hour} {
			began, attempts := time.Now(), 0
			_, err := storetest.Read(t, quiet(scripted{open: func(int64) (io.Reader, error) {
				if attempts++; attempts == 1 {
					return nil, &store.Temporary{Err: errDown, After: after}
				}
				return strings.NewReader("x"), nil
			}}), object, 0, 1)
			if waited := time.Since(began); after == time.Hour {
				if storetest.WantError(t, err, fault.ErrUnavailable, "1h0m0s"); waited > 0 {
					t.Errorf("waited %v in vain", waited)
				}
			} else if err != nil || waited < after || waited > after+time.Second {
				t.Errorf("asked to wait %v: waited %v, error %v", after, waited, err)
			}
		}
	})
}

func TestOutageIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		up := time.Now().Add(time.Minute)
		s := New(scripted{open: func(int64) (io.Reader, error) {
			if time.Now().Before(up) {
				return nil, errDown
			}
			return strings.NewReader("x"), nil
		}}, 0, slog.New(slog.NewTextHandler(&log, nil)))
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() { storetest.WantRange(t, s, object, []byte("x"), 0, 1) })
		}
		group.Wait()
		if text := log.String(); strings.Count(text, "\n") != 2 || !strings.Contains(text, "cause=down") || !strings.Contains(text, "answers again") {
			t.Error(text)
		}
	})
}

func TestCloseInterruptsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body, err := quiet(scripted{open: func(int64) (io.Reader, error) { return iotest.ErrReader(errDown), nil }}).Open(t.Context(), object, 0, 10)
		if err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(time.Minute, func() { body.Close() })
		_, err = io.ReadAll(body)
		storetest.WantError(t, err, context.Canceled)
	})
}

func TestPages(t *testing.T) {
	pages := map[string]store.Page{"": {Next: "a"}, "a": {Next: "b"}, "b": {Entries: []store.Entry{{Name: "x"}}}}
	s := quiet(scripted{page: func(token string) store.Page { return pages[token] }})
	if entries, err := storetest.List(t, s, "x://host/"); len(entries) != 1 || err != nil {
		t.Errorf("after empty pages: %v, %v", entries, err)
	}
	pages["b"] = store.Page{Next: "a"}
	_, err := storetest.List(t, s, "x://host/")
	storetest.WantError(t, err, nil, "circle")
}

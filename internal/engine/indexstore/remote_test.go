package indexstore_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/indexstore"
	"dsfs/internal/store"
	"dsfs/internal/testkit/enginetest"
)

var folderURL = storeURL + "/" + index.KeyOf(file(0).ID.Folder).String() + "/"

// bare returns a machine with no cache folder.
func bare(t *testing.T, objects store.Store) *machine { return newMachine(t, objects, "", 0) }

// publish gives every third file an index, and the others only a row.
func (m *machine) publish(first, end int) *machine {
	m.t.Helper()
	for n := first; n < end; n++ {
		if err := m.Publish(m.t.Context(), file(n), totalsOf(n), m.scan(file(n), n, 0, n%3 != 0)); err != nil {
			m.t.Error(err)
		}
	}
	return m
}

func (m *machine) summarize() {
	m.t.Helper()
	if err := m.Summarize(m.t.Context()); err != nil {
		m.t.Error(err)
	}
}

func TestUncoordinatedWritersLoseNoRow(t *testing.T) {
	const writers, each = 6, 20
	objects := enginetest.NewMemory()
	var group sync.WaitGroup
	for k := range writers {
		m := bare(t, objects)
		group.Go(func() { m.publish(k*each, (k+1)*each).summarize() })
	}
	group.Wait()
	bare(t, objects).wantTotals(tree.MetadataOnly, 0, writers*each)

	before := len(objects.All(storeURL))
	bare(t, hookedStore{objects, func(url string) error { return fmt.Errorf("%s was written again", url) }}).publish(0, 30).summarize()
	objects.Set(folderURL+index.SummaryName, []byte("damaged"))
	bare(t, objects).publish(0, 1).summarize()
	bare(t, objects).wantTotals(tree.MetadataOnly, 0, writers*each)
	if after := len(objects.All(storeURL)); after != before+1 {
		t.Errorf("the store went from %d files to %d", before, after)
	}
}

func TestWriterWhoOverwritesAnotherMendsTheSummary(t *testing.T) {
	objects := enginetest.NewMemory()
	other := sync.OnceFunc(func() { bare(t, objects).publish(10, 20).summarize() })
	bare(t, hookedStore{objects, func(url string) error {
		if strings.HasSuffix(url, index.SummaryName) {
			other()
		}
		return nil
	}}).publish(0, 10).summarize()
	bare(t, objects).wantTotals(tree.MetadataOnly, 0, 20)
}

func TestIndexesOfAKilledWriterReachTheSummary(t *testing.T) {
	objects := enginetest.NewMemory()
	bare(t, objects).publish(3, 4)
	bare(t, objects).publish(4, 5).summarize()
	bare(t, objects).wantTotals(tree.MetadataOnly, 3, 5)
}

func TestNewVersionReplacesItsRow(t *testing.T) {
	objects, f := enginetest.NewMemory(), file(1)
	for n, version := range []string{"1", "2", "1"} {
		f.ID.Version = version
		m := bare(t, objects)
		check(t, m.Publish(t.Context(), f, totalsOf(n), nil))
		m.summarize()
		if got, _ := bare(t, objects).Totals(t.Context(), tree.MetadataOnly, f); got != totalsOf(n) {
			t.Errorf("step %d gives %v", n, got)
		}
	}
}

func TestEachFailedRequestIsAnErrorAndLosesNothing(t *testing.T) {
	for failing, failed := 0, true; failed; failing++ {
		synctest.Test(t, func(t *testing.T) {
			objects := enginetest.NewMemory()
			bare(t, objects).publish(0, 10).summarize()
			var mu sync.Mutex
			calls, armed := 0, false
			fail := func(string) error {
				mu.Lock()
				defer mu.Unlock()
				if armed {
					if calls++; calls == failing+1 {
						return fault.ErrUnavailable
					}
				}
				return nil
			}
			m := bare(t, hookedStore{objects, fail}).publish(10, 12)
			objects.OnOpen(func(_ context.Context, url string, _ int64) error { return fail(url) })
			armed = true
			err := m.Summarize(t.Context())
			armed, failed = false, calls > failing
			bare(t, objects).wantTotals(tree.MetadataOnly, 0, 10)
			if err != nil {
				m.summarize()
			}
			bare(t, objects).wantTotals(tree.MetadataOnly, 0, 12)
		})
	}
}

func TestSummaryReplacedWhileItIsReadIsReadAgain(t *testing.T) {
	objects := enginetest.NewMemory()
	bare(t, objects).publish(0, 3).summarize()
	old := objects.All(folderURL)[folderURL+index.SummaryName]
	m := bare(t, objects).publish(4, 5)
	opens := 0
	objects.OnOpen(func(_ context.Context, url string, _ int64) error {
		if strings.HasSuffix(url, index.SummaryName) {
			if opens++; opens <= 3 {
				objects.SetVersion(url, old, fmt.Sprint("again ", opens))
			}
		}
		return nil
	})
	m.summarize()
	bare(t, objects).wantTotals(tree.MetadataOnly, 0, 3)
	if m.log.count("WARN") > 0 {
		t.Errorf("the log says: %s", &m.log.text)
	}
}

func TestLargeFolderTakesOneRead(t *testing.T) {
	const files = 100_000
	objects := enginetest.NewMemory()
	writer := bare(t, objects)
	for n := range files {
		check(t, writer.Publish(t.Context(), file(n), totalsOf(n), nil))
	}
	writer.summarize()

	m, before := bare(t, objects), objects.Requests()
	if _, ok := m.Totals(t.Context(), tree.Instant, file(0)); ok || objects.Requests() != before {
		t.Error("Instant made a request")
	}
	var readers sync.WaitGroup
	for k := range 8 {
		readers.Go(func() { m.wantTotals(tree.MetadataOnly, k*files/8, (k+1)*files/8) })
	}
	readers.Wait()
	m.wantTotals(tree.Instant, 0, 10)
	// This store has no single request for both the version and the bytes.
	if got := objects.Requests() - before; got != 2 {
		t.Errorf("%d requests", got)
	}
}

func TestColdFolderIsListedInsteadOfAskedFileByFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		objects := enginetest.NewMemory()
		bare(t, objects).publish(99, 100) // and no summary yet
		m, before := bare(t, objects), objects.Requests()
		for n := range 100 {
			if m.has(file(n)) != (n == 99) {
				t.Errorf("file %d", n)
			}
			synctest.Wait()
		}
		if got := objects.Requests() - before; got > 10 {
			t.Errorf("%d requests", got)
		}
		bare(t, objects).publish(60, 61)
		if time.Sleep(indexstore.RetryAfter); !m.has(file(60)) {
			t.Error("a new index is never seen")
		}
	})
}

func TestSilentStoreCostsOneBoundedWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		objects, f := enginetest.NewMemory(), file(0)
		writer := bare(t, objects)
		check(t, writer.Publish(t.Context(), f, totalsOf(0), writer.scan(f, 0, 1<<20, false)))
		m := bare(t, objects)
		if _, err := m.Find(t.Context(), tree.MetadataOnly, f); err == nil {
			t.Error("a listing read an index across the network")
		}
		saved, err := m.Find(t.Context(), tree.PerFile, f)
		check(t, err)

		back := make(chan struct{})
		objects.OnOpen(func(context.Context, string, int64) error { <-back; return nil })
		start := time.Now()
		err = saved.Recheck(t.Context())
		if !errors.Is(err, index.ErrDamaged) || fault.Fatal(err) {
			t.Errorf("got %v", err)
		}
		saved.Refuse(t.Context(), err)
		if m.has(f) || m.has(file(1)) || m.MayHave(t.Context(), f.ID) || time.Since(start) > 30*time.Second {
			t.Errorf("after %v the store is still asked", time.Since(start))
		}
		close(back)
		if time.Sleep(indexstore.RetryAfter); !m.has(f) || m.log.count("cannot read the index store") != 1 {
			t.Errorf("the store is not used again; the log says: %s", &m.log.text)
		}
	})
}

func TestPublishReplacesADamagedIndexAndKeepsPrivateOnes(t *testing.T) {
	objects, f, private := enginetest.NewMemory(), file(0), file(1)
	private.Private = true
	for range 2 {
		m := newMachine(t, objects, t.TempDir(), 1<<30)
		for _, f := range []indexstore.File{f, private} {
			check(t, m.Publish(t.Context(), f, totalsOf(0), m.scan(f, 0, 1000, false)))
		}
		saved, err := bare(t, objects).Find(t.Context(), tree.Wait, f)
		check(t, err)
		check(t, saved.Recheck(t.Context()))
		stored := objects.All(storeURL)
		for url, content := range stored {
			content[500] ^= 1
			objects.Set(url, content)
		}
		if len(stored) != 1 {
			t.Errorf("the store holds %d files", len(stored))
		}
	}
}

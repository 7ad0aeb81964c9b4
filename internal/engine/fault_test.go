package engine_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/engine/indexstore"
	"dsfs/internal/testkit/enginetest"
	"dsfs/readers"
)

const (
	indexFiles   = "dsfs-indexes/*/*.dsi"
	segmentFiles = "dsfs-blocks/*/*"
)

func flipped(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 0x10
	return data
}

func damage(t *testing.T, path string, share float64) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, flipped(data, int(share*float64(len(data)-1))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadObjectIsAnErrorUntilMended(t *testing.T) {
	plain := text(10, 5<<20)
	good := gzipped(plain)
	for name, bad := range map[string][]byte{
		"cut": good[:len(good)-4], "flipped": flipped(good, len(good)/2),
	} {
		rig := enginetest.New(t)
		open := func() tree.File {
			raw, err := rig.Object(t.Context(), tree.Wait, url, nil)
			if err != nil {
				t.Fatal(err)
			}
			return rig.Decode(raw)
		}
		// The version stays, as when bytes are damaged on the way.
		rig.Objects.SetVersion(url, bad, "1")
		f := open()
		if _, err := readAll(t.Context(), f); !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), url) {
			t.Errorf("%s: read gave %v", name, err)
		}
		if _, err := tree.Size(t.Context(), f); !errors.Is(err, fault.ErrCorrupt) || len(cacheFiles(t, rig, indexFiles)) > 0 {
			t.Errorf("%s: size gave %v, or an index was left", name, err)
		}
		rig.Objects.SetVersion(url, good, "1")
		wantContent(t, open(), plain)
	}
}

func TestInputOfABadRowIsPinnedAfresh(t *testing.T) {
	rig := enginetest.New(t)
	rig.Objects.Set(url, gzipped([]byte("bad")))
	input := rig.Open(url)
	f := rig.Produce(engine.Producer{ID: input.ID().Then("picky"), Run: func(ctx context.Context, _ readers.Job) error {
		_, err := readAll(ctx, input)
		return errors.Join(err, fault.ErrCorrupt)
	}})
	if _, err := tree.Size(t.Context(), f); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
	wantContent(t, rig.File(url, gzipped([]byte("good"))), []byte("good"))
}

func TestSmallObjectIsCheckedBeforeItIsServed(t *testing.T) {
	stored := gzipped(text(11, 1<<20))
	f := enginetest.New(t).File(url, flipped(stored, len(stored)-6))
	if _, err := f.ReadAt(t.Context(), make([]byte, 10), 0, tree.Plan{}); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestIndexCatchesWhatTheFormatCannot(t *testing.T) {
	plain := text(12, 3<<20)
	for _, name := range []string{"plain", "zstd"} {
		rig := enginetest.New(t, noDataCache)
		stored := encoders[name](plain)
		rig.Objects.SetVersion(url, stored, "1")
		index(t, rig, rig.Open(url))
		rig.Objects.SetVersion(url, flipped(stored, len(stored)/2), "1")
		for _, verify := range []bool{false, true} {
			rig.Options.Verify = verify
			rig.Restart()
			got, err := readAll(t.Context(), rig.Open(url))
			if verify {
				got, err = nil, rig.Verify(t.Context(), rig.Open(url))
			}
			if !errors.Is(err, fault.ErrCorrupt) || !bytes.HasPrefix(plain, got) {
				t.Errorf("%s, verify %v: got %d bytes, %v", name, verify, len(got), err)
			}
		}
	}
}

func TestReplacedObjectIsNeverMixed(t *testing.T) {
	old, fresh := text(13, 6<<20), text(14, 6<<20)
	for name, encode := range encoders {
		rig := enginetest.New(t)
		f := rig.File(url, encode(old))
		wantRange(t, f, old, 0, 100)
		rig.Objects.Set(url, encode(fresh))
		if got, err := readAll(t.Context(), f); !errors.Is(err, fault.ErrChanged) || !bytes.HasPrefix(old, got) {
			t.Errorf("%s: got %d bytes, %v", name, len(got), err)
		}
		wantContent(t, rig.Open(url), fresh)
	}
}

func TestNothingIsKeptWithoutAValidator(t *testing.T) {
	rig := enginetest.New(t)
	for seed := range uint64(2) {
		plain := text(seed, 4<<20)
		rig.Objects.SetVersion(url, gzipped(plain), "")
		wantContent(t, rig.Open(url), plain)
		rig.Restart()
	}
	if left := cacheFiles(t, rig, "*/*/*"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestDamagedCacheIsMadeAgain(t *testing.T) {
	plain := text(15, 5<<20)
	rig := enginetest.New(t, spacing(256<<10))
	index(t, rig, rig.File(url, gzipped(plain)))
	for _, pattern := range []string{indexFiles, segmentFiles} {
		for _, share := range []float64{0, 0.0002, 0.5, 0.997, 0.9999, 1} {
			rig.Restart()
			damage(t, cacheFiles(t, rig, pattern)[0], share)
			f := rig.Open(url)
			for off := len(plain) - 100; off > 0; off -= 256 << 10 {
				wantRange(t, f, plain, off, 100)
			}
			index(t, rig, f)
		}
	}
}

func TestPruningUnderAReader(t *testing.T) {
	plain := text(16, 9<<20)
	rig := enginetest.New(t, spacing(1<<20), littleMemory)
	f := rig.File(url, gzipped(plain))
	foreign := filepath.Join(rig.Options.CacheDir, "dsfs-blocks", "notes.txt")
	if err := os.WriteFile(foreign, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, off := range []int{5 << 20, 0, len(plain) - 10, 1 << 20} {
		wantRange(t, f, plain, off, 100)
		if err := indexstore.Prune(rig.Options.CacheDir, 0, true); err != nil {
			t.Fatal(err)
		}
	}
	wantContent(t, f, plain)
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}

func TestUnusableCacheFolder(t *testing.T) {
	plain := text(17, 9<<20)
	rig := enginetest.New(t, spacing(1<<20), littleMemory, func(o *engine.Options) { o.CacheDir = os.DevNull })
	f := rig.File(url, zstded(plain))
	wantContent(t, f, plain)
	wantRange(t, f, plain, 1<<20, 100)
}

func TestInterruptedScanResumes(t *testing.T) {
	plain := text(18, 16<<20)
	stored := gzipped(plain)
	rig := enginetest.New(t, spacing(1<<20), noDataCache)
	wantRange(t, rig.File(url, stored), plain, 12<<20, 100)
	rig.Restart()
	if got := fetchedBy(rig, func() { index(t, rig, rig.Open(url)) }); got > int64(len(stored))/2 {
		t.Errorf("the last quarter took %d of %d bytes", got, len(stored))
	}
	wantContent(t, rig.Open(url), plain)
}

func TestFailureIsNotRemembered(t *testing.T) {
	plain := text(19, 6<<20)
	rig := enginetest.New(t)
	f := rig.File(url, zstded(plain))
	rig.Objects.OnOpen(func(_ context.Context, _ string, off int64) error {
		if off > 0 {
			return fault.ErrUnavailable
		}
		return nil
	})
	if got, err := readAll(t.Context(), f); !errors.Is(err, fault.ErrUnavailable) || !bytes.HasPrefix(plain, got) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	rig.Objects.OnOpen(nil)
	wantContent(t, f, plain)
}

func TestStuckStoreHoldsUpOnlyItsOwnReaders(t *testing.T) {
	plain := text(20, 5<<20)
	rig := enginetest.New(t)
	stuck, back := make(chan struct{}, 100), make(chan struct{})
	rig.Objects.OnOpen(func(_ context.Context, asked string, _ int64) error {
		if asked == url {
			stuck <- struct{}{}
			<-back
		}
		return nil
	})
	f := rig.File(url, gzipped(plain))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-stuck
		wantContent(t, rig.File(url+"-other", gzipped(plain)), plain)
		cancel()
	}()
	if _, err := tree.Size(ctx, f); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(back)
	wantContent(t, f, plain)
}

func TestScanThatNobodyWaitsForStops(t *testing.T) {
	rig := enginetest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	f := rig.Produce(engine.Producer{ID: tree.ID{Name: "silent"}, Run: func(ctx context.Context, _ readers.Job) error {
		cancel()
		<-ctx.Done()
		close(stopped)
		return ctx.Err()
	}})
	if _, err := tree.Size(ctx, f); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	select {
	case <-stopped:
	case <-time.After(time.Minute):
		t.Error("the scan goes on")
	}
}

func writing(text string) func(context.Context, readers.Job) error {
	return func(_ context.Context, job readers.Job) error {
		_, err := io.WriteString(job.Out, text)
		return err
	}
}

func TestOutputIsHeldToPromisedTotals(t *testing.T) {
	rig := enginetest.New(t)
	for name, producer := range map[string]engine.Producer{
		"size":  {Totals: func(context.Context, tree.Effort, tree.Want) (tree.Totals, error) { return tree.OnlySize(6), nil }},
		"lines": {Totals: engine.Counted(func(context.Context, tree.Effort) (int64, int64, error) { return 2, 2, nil })},
	} {
		producer.ID.Name, producer.Run = name, writing("four\n")
		if got, err := readAll(t.Context(), rig.Produce(producer)); !errors.Is(err, fault.ErrCorrupt) || len(got) > 0 {
			t.Errorf("wrong %s: got %q, %v", name, got, err)
		}
	}
}

func TestPanicIsLoggedAndDeletesNothing(t *testing.T) {
	var log bytes.Buffer
	rig := enginetest.New(t, func(o *engine.Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	plain := text(22, 2<<20)
	input := rig.File(url, gzipped(plain))
	f := rig.Produce(engine.Producer{ID: input.ID().Then("buggy"), Inputs: tree.AsInputs(input), Run: func(ctx context.Context, _ readers.Job) error {
		_, _ = readAll(ctx, input)
		panic("a bug")
	}})
	_, err := tree.Size(t.Context(), f)
	if _, isBug := errors.AsType[*fault.Panic](err); !isBug || fault.Fatal(err) {
		t.Errorf("got %v", err)
	}
	rig.Restart()
	if !strings.Contains(log.String(), "TestPanicIsLogged") {
		t.Errorf("the log has no stack: %s", &log)
	}
	if got := fetchedBy(rig, func() { wantContent(t, rig.Open(url), plain) }); got > 0 {
		t.Errorf("fetched %d bytes again", got)
	}
}

func TestProducedFileDropsAFailedInput(t *testing.T) {
	rig := enginetest.New(t)
	plain := text(23, 5<<20)
	good := gzipped(plain)
	copied := func() tree.File {
		input := rig.Open(url)
		return rig.Produce(engine.Producer{ID: input.ID().Then("copy"), Inputs: tree.AsInputs(input), Run: func(ctx context.Context, job readers.Job) error {
			_, err := io.Copy(job.Out, tree.NewReader(ctx, input, 0, tree.End))
			return err
		}})
	}
	rig.Objects.SetVersion(url, flipped(good, len(good)-6), "1")
	wantRange(t, copied(), plain, 0, 100)
	if _, err := tree.Size(t.Context(), rig.Open(url)); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
	rig.Objects.SetVersion(url, good, "1")
	wantContent(t, copied(), plain)
}

func TestBadRowForgetsOnlyItsOwnInput(t *testing.T) {
	rig := enginetest.New(t)
	plain := text(24, 1<<20)
	first, second := rig.File(url+"1", gzipped(plain)), rig.File(url+"2", gzipped(plain))
	f := rig.Produce(engine.Producer{ID: first.ID().Then("picky"), Inputs: tree.AsInputs(first, second), Run: func(ctx context.Context, _ readers.Job) error {
		_, firstErr := readAll(ctx, first)
		_, secondErr := readAll(ctx, second)
		return errors.Join(firstErr, secondErr, fault.ErrCorrupt)
	}})
	if _, err := tree.Size(t.Context(), f); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
	rig.Restart()
	if got := fetchedBy(rig, func() { wantContent(t, rig.Open(url+"1"), plain) }); got > 0 {
		t.Errorf("fetched %d bytes of the sound input again", got)
	}
}

func TestMaterializedBytes(t *testing.T) {
	rig := enginetest.New(t)
	content, builds := text(21, 1<<20), 0
	keep := func() tree.File {
		f, err := rig.Materialize(t.Context(), tree.Wait, engine.Materialized{ID: tree.ID{Name: "table"}, Build: func(_ context.Context, out io.Writer) error {
			builds++
			_, err := out.Write(content)
			return err
		}})
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	first := keep()
	rig.Restart()
	if wantContent(t, keep(), content); builds != 1 {
		t.Errorf("built %d times before any damage", builds)
	}

	rig.Restart()
	damage(t, cacheFiles(t, rig, indexFiles)[0], 0.5)
	if wantContent(t, keep(), content); builds != 2 || keep().ID() != first.ID() {
		t.Errorf("built %d times after damage, or the ID changed", builds)
	}

	rig.Restart()
	damage(t, cacheFiles(t, rig, indexFiles)[0], 0.5)
	old := content
	content = flipped(content, 0)
	if got, err := readAll(t.Context(), keep()); !errors.Is(err, fault.ErrChanged) || !bytes.HasPrefix(old, got) {
		t.Errorf("after a different build: %d bytes, %v", len(got), err)
	}
	if wantContent(t, keep(), content); keep().ID() == first.ID() {
		t.Error("other content has the same ID")
	}
}

package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
	"dsfs/readers"
)

const indexStore = "gs://indexes/"

// machine is another engine on the same objects, with an empty cache.
func machine(t *testing.T, objects *enginetest.Memory) *enginetest.Rig {
	rig := enginetest.New(t, spacing(512<<10), func(o *engine.Options) { o.Store, o.IndexStore = objects, indexStore })
	rig.Objects = objects
	return rig
}

func TestIndexesAreSharedThroughAStore(t *testing.T) {
	plain := text(30, 5<<20)
	stored, objects := zstded(plain), enginetest.NewMemory()
	var writers sync.WaitGroup
	for i := range 4 {
		writer := machine(t, objects)
		f := writer.File(fmt.Sprint(url, i), stored)
		writers.Go(func() {
			if err := writer.Index(t.Context(), f); err != nil {
				t.Error(err)
			}
			if err := writer.Summarize(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()

	reader := machine(t, objects)
	listing := fetchedBy(reader, func() {
		for i := range 4 {
			raw, err := reader.Object(t.Context(), tree.MetadataOnly, fmt.Sprint(url, i), nil)
			if err != nil {
				t.Fatal(err)
			}
			wantNumber(t, "size from the summary", len(plain))(tree.SizeOf(t.Context(), reader.Decode(raw), tree.MetadataOnly))
		}
	})
	seek := fetchedBy(reader, func() { wantRange(t, reader.Open(url+"2"), plain, 4<<20, 100) })
	if listing > 1000 || seek > int64(len(stored))/2 {
		t.Errorf("listing fetched %d bytes, and a seek %d", listing, seek)
	}
}

func TestBadSharedIndexIsIgnoredAndReplaced(t *testing.T) {
	plain := text(31, 5<<20)
	for message, spoil := range map[string]func(index []byte) []byte{
		"damaged": func(index []byte) []byte { return flipped(index, len(index)/2) },
		"newer":   func(index []byte) []byte { return flipped(index, 8) },
		"another version": func([]byte) []byte {
			other := machine(t, enginetest.NewMemory())
			index(t, other, other.File(url, gzipped(plain[1:])))
			_, content := onlyIndex(t, other.Objects)
			return content
		},
	} {
		writer := machine(t, enginetest.NewMemory())
		index(t, writer, writer.File(url, gzipped(plain)))
		at, good := onlyIndex(t, writer.Objects)
		bad := spoil(good)
		writer.Objects.Set(at, bad)

		var log bytes.Buffer
		reader := machine(t, writer.Objects)
		reader.Options.Log = slog.New(slog.NewTextHandler(&log, nil))
		reader.Restart()
		f := reader.Open(url)
		for off := len(plain) - 100; off > 0; off -= 256 << 10 {
			wantRange(t, f, plain, off, 100)
		}
		reader.Close()
		if _, now := onlyIndex(t, writer.Objects); !strings.Contains(log.String(), message) || !bytes.Equal(now, bad) {
			t.Errorf("%s: the store was written, or the log is %q", message, &log)
		}

		writer.Restart()
		index(t, writer, writer.Open(url))
		if _, now := onlyIndex(t, writer.Objects); !bytes.Equal(now, good) {
			t.Errorf("%s: indexing again did not replace it", message)
		}
	}
}

func onlyIndex(t *testing.T, objects *enginetest.Memory) (at string, content []byte) {
	t.Helper()
	all := objects.All(indexStore)
	if len(all) != 1 {
		t.Fatalf("the store holds %d objects", len(all))
	}
	for at, content = range all {
	}
	return at, content
}

func TestInputsArePublishedWithAFile(t *testing.T) {
	plain := text(32, 5<<20)
	writer := machine(t, enginetest.NewMemory())
	input := writer.File(url, gzipped(plain))
	index(t, writer, writer.Produce(engine.Producer{ID: input.ID().Then("copy"), Inputs: tree.AsInputs(input), Run: func(ctx context.Context, job readers.Job) error {
		_, err := io.Copy(job.Out, tree.NewReader(ctx, input, job.From.Out, tree.End))
		return err
	}}))
	reader := machine(t, writer.Objects)
	wantNumber(t, "Size", len(plain))(tree.Size(t.Context(), reader.Open(url)))
	if decoded := reader.Stats().Decoded; decoded > 0 {
		t.Errorf("decoded %d bytes", decoded)
	}
}

func TestIndexStoreThatFailsLaterCostsAScan(t *testing.T) {
	plain := text(33, 24<<20)
	writer := machine(t, enginetest.NewMemory())
	index(t, writer, writer.File(url, gzipped(plain)))
	reader := machine(t, writer.Objects)
	f := reader.Open(url)
	wantRange(t, f, plain, 0, 100)
	reader.Objects.OnOpen(func(_ context.Context, asked string, _ int64) error {
		if strings.HasPrefix(asked, indexStore) {
			return fault.ErrUnavailable
		}
		return nil
	})
	for off := len(plain) - 100; off > 0; off -= 3 << 20 {
		wantRange(t, f, plain, off, 100)
	}
}

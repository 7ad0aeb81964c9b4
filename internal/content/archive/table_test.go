package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/upgrade"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/enginetest"
)

func TestTablesOfTheFirstRevision(t *testing.T) {
	const url = "gs://b/a.tgz"
	first := archivetest.Tar(t, archivetest.File("a", codectest.Noise(1, 1200_000)))
	for name, c := range map[string]struct {
		after []byte
		want  int
	}{"sound": {nil, 1}, "appended": {archivetest.Tar(t, archivetest.File("b", "2")), 2}} {
		rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
		open := func(url string) *Archive {
			return Open(rig.Engine, "a.tgz", func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
				return rig.Object(ctx, effort, url, nil)
			})
		}
		rig.Objects.Set(url, archivetest.Gzip(t, slices.Concat(first, c.after)))
		rig.Objects.Set(url+".first", first)
		whole, err := open(url).Pin(t.Context(), tree.Wait)
		part, partErr := open(url+".first").Pin(t.Context(), tree.Wait)
		if err != nil || partErr != nil {
			t.Fatal(err, partErr)
		}
		// That revision scanned it all, but saw only the members before the first marker.
		_, err = tree.Size(t.Context(), whole.data)
		_, tableErr := whole.materialize(t.Context(), tree.Wait, upgrade.FirstTableStep, nil, func(ctx context.Context, out io.Writer) error {
			return part.buildTable(ctx, out)
		})
		if err := errors.Join(err, tableErr); err != nil {
			t.Fatal(err)
		}
		rig.Restart()
		_, _ = rig.Object(t.Context(), tree.PerFile, url, nil)
		before, listed := rig.Objects.Fetched(), 0
		for _, err := range open(url).List(t.Context()) {
			if listed++; err != nil {
				t.Fatal(err)
			}
		}
		if fetched := rig.Objects.Fetched() - before; listed != c.want || c.after == nil && fetched > 0 {
			t.Errorf("%s: %d members, after fetching %d bytes", name, listed, fetched)
		}
	}
}

func TestStoredKeyWithNoFolderIsDamage(t *testing.T) {
	var stored bytes.Buffer
	if err := writeTable(&stored, func(add func(key, value []byte) error) error { return add([]byte("a"), nil) }); err != nil {
		t.Fatal(err)
	}
	cursor, err := table.Open(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
	if err == nil {
		err = memberTable{Cursor: cursor}.each(t.Context(), func(string, string, node) error { return nil })
	}
	if !errors.Is(err, table.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

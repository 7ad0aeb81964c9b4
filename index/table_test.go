package index_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dsfs/index"
)

func numberedRow(n int, size int64) index.Row {
	return index.Row{Key: index.KeyOf(fmt.Sprint(n)), Identity: index.Identify("", fmt.Sprint(n)), Totals: index.Totals{Size: size}}
}

func TestRowTableIsAMapUntilItIsFull(t *testing.T) {
	const rows = 4000
	for _, maxSize := range []int64{0, 100 << 10} {
		table := index.RowTable{Path: filepath.Join(t.TempDir(), "rows"), MaxSize: maxSize}
		for i := range 2 * rows {
			row := numberedRow(i%rows, int64(i))
			if err := table.Put(row); err != nil {
				t.Fatal(err)
			}
			if got, _ := table.Get(row.Key); got != row {
				t.Fatalf("put %v, got %v", row, got)
			}
		}
		for n := range rows + 10 {
			want := numberedRow(n, int64(n+rows))
			if got, ok := table.Get(want.Key); ok && got != want || !ok && maxSize == 0 && n < rows {
				t.Fatalf("row %d is %v, %v", n, got, ok)
			}
		}
		if info, err := os.Stat(table.Path); err != nil || maxSize > 0 && info.Size() > maxSize {
			t.Errorf("%d bytes, %v", info.Size(), err)
		}
	}
}

func FuzzRowTable(f *testing.F) {
	row := numberedRow(1, 1)
	f.Add(index.EncodeSummary([]index.Row{row})[12:])
	f.Add(bytes.Repeat([]byte{0xff}, 40<<10))
	f.Fuzz(func(t *testing.T, content []byte) {
		table := index.RowTable{Path: filepath.Join(t.TempDir(), "rows")}
		if err := os.WriteFile(table.Path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		err := table.Put(row)
		if got, _ := table.Get(row.Key); err != nil || got != row {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestMergeTakesTheLastRowOfEachKey(t *testing.T) {
	random, model, summary := rand.New(rand.NewPCG(1, 2)), map[index.Key]index.Row{}, &index.Summary{}
	for range 12 {
		more := make([]index.Row, random.IntN(800))
		for i := range more {
			more[i] = numberedRow(random.IntN(3000), random.Int64())
			model[more[i].Key] = more[i]
		}
		var merged bytes.Buffer
		err := summary.Merge(t.Context(), &merged, more)
		if err == nil {
			summary, err = index.OpenSummary(t.Context(), index.SourceOf(bytes.NewReader(merged.Bytes())), int64(merged.Len()))
		}
		if err != nil || !bytes.Equal(merged.Bytes(), index.EncodeSummary(slices.Collect(maps.Values(model)))) {
			t.Fatalf("the summary differs from the model: %v", err)
		}
		for n := range 3000 {
			key := numberedRow(n, 0).Key
			if got, _, err := summary.Find(t.Context(), key); err != nil || got != model[key] {
				t.Fatalf("row %d is %v, %v", n, got, err)
			}
		}
	}
}

package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"testing"

	"dsfs/readers"
)

var testID = Identify("https://example.test/shard", "v1")

func noScratch() (*os.File, error) { return nil, fs.ErrPermission }

func bytesSource(data []byte) Source { return SourceOf(bytes.NewReader(data)) }

// model is an index as plain slices.
type model struct {
	blocks      []Block
	checkpoints []readers.Checkpoint
	newlines    int64
}

// grow adds blocks, and checkpoints that trail them as zstd's do.
func (m *model) grow(t testing.TB, w *Writer, random *rand.Rand, blocks int) {
	for range blocks {
		block := Block{int64(len(m.blocks)), random.Uint32(), m.newlines, random.Int64N(3) * random.Int64N(100)}
		w.AddBlock(block.Checksum, int(block.Newlines))
		m.blocks, m.newlines = append(m.blocks, block), m.newlines+block.Newlines
		if block.Number > 5 && random.IntN(4) == 0 {
			c := readers.Checkpoint{Out: (block.Number-5)*BlockSize + 7, In: block.Number, State: fmt.Append(nil, block)[:random.IntN(2)*9]}
			if err := w.AddCheckpoint(c); err != nil {
				t.Fatal(err)
			}
			m.checkpoints = append(m.checkpoints, c)
		}
	}
}

func (m *model) check(t *testing.T, ix *Index) {
	t.Helper()
	ctx := t.Context()
	for _, want := range m.blocks {
		got, err := ix.Block(ctx, want.Number)
		if err == nil && got == want && want.Newlines > 0 {
			got, err = ix.BlockOfNewline(ctx, want.NewlinesBefore+1+want.Number%want.Newlines)
		}
		if err != nil || got != want {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
		off := want.Number * BlockSize
		all := slices.Concat([]readers.Checkpoint{{}}, m.checkpoints, []readers.Checkpoint{{}})
		next := 1 + sort.Search(len(m.checkpoints), func(i int) bool { return m.checkpoints[i].Out > off })
		span, err := ix.Span(ctx, off)
		state, stateErr := ix.State(ctx, span.From)
		if from := all[next-1]; errors.Join(err, stateErr) != nil || span.From.Out != from.Out || span.From.In != from.In ||
			!bytes.Equal(state, from.State) || span.To.Out != all[next].Out {
			t.Fatalf("Span(%d) = %v, %v, %v", off, span, err, stateErr)
		}
	}
}

func TestIndexIsUsableWhileBuiltAndAfter(t *testing.T) {
	for name, path := range map[string]string{"file": filepath.Join(t.TempDir(), "a", "x.dsi"), "no disk": filepath.Join(os.DevNull, "x.dsi")} {
		var m model
		w, random := Create(path, testID, "zstd", noScratch), rand.New(rand.NewPCG(1, 1))
		for _, blocks := range []int{0, 1, 1023, 1, 1500} {
			m.grow(t, w, random, blocks)
			m.check(t, w.Index)
			w.Save()
		}
		if _, err := OpenFile(t.Context(), path, testID); err == nil {
			t.Errorf("%s: an unfinished index opens", name)
		}
		if err := w.Finish([]byte("a\nb"), 1); (err == nil) != (name == "file") {
			t.Fatalf("%s: Finish: %v", name, err)
		}
		m.check(t, w.Index)
		ix, err := Open(t.Context(), w.source, w.File(t.Context()).Size(), testID)
		if err != nil {
			t.Fatal(err)
		}
		m.check(t, ix)
		want := Totals{int64(len(m.blocks))*BlockSize + 3, m.newlines + 1, m.newlines + 2}
		if got, complete := ix.Totals(); got != want || !complete || ix.Codec() != "zstd" {
			t.Errorf("%s: totals are %v, want %v", name, got, want)
		}
	}
}

func TestResumeAfterACrashAtAnyByte(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.dsi")
	var whole model
	w, random := Create(path, testID, "zstd", noScratch), rand.New(rand.NewPCG(2, 2))
	for range 3 {
		whole.grow(t, w, random, 20)
		w.Save()
	}
	if err := w.Finish([]byte("short"), 0); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var resumed int64
	for cut := range len(data) + 1 {
		if err := os.WriteFile(path+PartialSuffix, data[:cut], 0o600); err != nil {
			t.Fatal(err)
		}
		w := Resume(path, testID, "zstd", noScratch)
		totals, complete := w.Totals()
		if resumed = totals.Size / BlockSize; complete {
			t.Fatalf("cut at %d: claims to be complete", cut)
		}
		for _, want := range whole.blocks[:resumed] {
			if got, err := w.Block(t.Context(), want.Number); got != want {
				t.Fatalf("cut at %d: got %v, %v; want %v", cut, got, err, want)
			}
		}
		w.Discard()
	}
	if resumed != 60 {
		t.Errorf("resumed with %d of 60 blocks", resumed)
	}
}

func TestTwoWritersOfOneIndex(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.dsi")
	scratch := func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") }
	var models [2]model
	var writers [2]*Writer
	for i := range writers {
		writers[i] = Resume(path, testID, "zstd", scratch)
		models[i].grow(t, writers[i], rand.New(rand.NewPCG(3, 3)), 1100)
	}
	for _, i := range []int{1, 0} {
		if err := writers[i].Finish(nil, 0); err != nil {
			t.Fatal(err)
		}
		ix, err := OpenFile(t.Context(), path, testID)
		if err != nil {
			t.Fatal(err)
		}
		models[i].check(t, ix)
	}
}

func sample(t testing.TB) []byte {
	w := Create("", testID, "gzip", noScratch)
	new(model).grow(t, w, rand.New(rand.NewPCG(4, 4)), 30)
	w.closePage()
	if err := w.Finish([]byte("x"), 0); err != nil {
		t.Fatal(err)
	}
	return w.spool.tail
}

// Indexes that users have stored must open in every later release.
func TestVersion1StillOpens(t *testing.T) {
	ix, err := OpenFile(t.Context(), "testdata/v1.dsi", testID)
	if err != nil {
		t.Fatal(err)
	}
	var m model
	m.grow(t, Create("", testID, "", noScratch), rand.New(rand.NewPCG(4, 4)), 30)
	m.check(t, ix)
}

func TestDamageIsNoticedOrHarmless(t *testing.T) {
	good := sample(t)
	digest := func(data []byte) (string, error) {
		ix, err := Open(t.Context(), bytesSource(data), int64(len(data)), testID)
		if err == nil {
			err = ix.Check(t.Context())
		}
		if err != nil {
			return "", err
		}
		return ix.Digest(t.Context())
	}
	want, err := digest(good)
	if err != nil {
		t.Fatal(err)
	}
	for at := range good {
		bad := slices.Clone(good)
		bad[at] ^= 4
		if got, err := digest(bad); got != want && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrTooNew) {
			t.Errorf("a flip at %d gave %v", at, err)
		}
		if _, err := digest(good[:at]); !errors.Is(err, ErrDamaged) {
			t.Errorf("a cut at %d gave %v", at, err)
		}
	}
	if _, err := Open(t.Context(), bytesSource(good), int64(len(good)), Identify("https://example.test/shard", "v2")); !errors.Is(err, ErrStale) {
		t.Errorf("another version gave %v", err)
	}
}

func TestSummary(t *testing.T) {
	var rows []Row
	for i := range int64(50) {
		rows = append(rows, Row{Key: KeyOf(fmt.Sprint(i)), Identity: testID, Totals: Totals{9 * i, i, i}})
	}
	data := EncodeSummary(rows)
	summary, err := OpenSummary(t.Context(), bytesSource(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range rows {
		if got, found, err := summary.Find(t.Context(), want.Key); got != want || !found {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	if _, found, err := summary.Find(t.Context(), KeyOf("absent")); found || err != nil {
		t.Errorf("an absent row gave %v, %v", found, err)
	}
	data[len(data)-10] ^= 1
	if _, err := summary.Rows(t.Context()); !errors.Is(err, ErrDamaged) {
		t.Errorf("a damaged row gave %v", err)
	}
}

// FuzzIndex wraps a page and a directory in right checksums, which the fuzzer
// could not find, and the page again as the rows of a summary. It also takes the
// directory as a whole index and a whole summary.
func FuzzIndex(f *testing.F) {
	p := &page{checkpoints: []Checkpoint{{}, {Out: 9, In: 3}}}
	p.add(7, 2)
	f.Add(p.encode(), []byte{10, 1, 1, 2, 0})
	f.Add([]byte{}, sample(f))
	f.Add([]byte{}, EncodeSummary([]Row{{}}))
	f.Add(slices.Concat(Row{Key: Key{1}}.append(nil)[:rowSize-4], Row{Key: Key{200}}.append(nil)[:rowSize-4]), []byte{})
	f.Fuzz(func(t *testing.T, pageData, fields []byte) {
		w := Create("", testID, "", noScratch)
		at, split := w.record(kindPage, pageData), min(2, len(fields))
		directory := w.record(kindDirectory, slices.Concat(fields[:split], at.append([]byte{1}), fields[split:]))
		w.appendTrailer(directory)
		summary := EncodeSummary(nil)
		for row := range slices.Chunk(pageData, rowSize-4) {
			summary = binary.LittleEndian.AppendUint32(append(summary, row...), Checksum(row))
		}
		for _, data := range [][]byte{w.spool.tail, summary, fields} {
			if summary, err := OpenSummary(t.Context(), bytesSource(data), int64(len(data))); err == nil {
				rows, err := summary.Rows(t.Context())
				for _, want := range rows {
					if got, _, _ := summary.Find(t.Context(), want.Key); got != want && err == nil {
						t.Errorf("a checked summary gave %v for %v", got, want)
					}
				}
				_, _, _ = summary.Find(t.Context(), Key{})
			}
			ix, err := Open(t.Context(), bytesSource(data), int64(len(data)), testID)
			if err != nil || ix.Check(t.Context()) != nil {
				continue
			}
			totals, _ := ix.Totals()
			span, err := ix.Span(t.Context(), totals.Size)
			if err == nil && totals.Size > 0 {
				_, err = ix.Block(t.Context(), (totals.Size-1)/BlockSize)
			}
			if err == nil && totals.Newlines > 0 {
				_, err = ix.BlockOfNewline(t.Context(), totals.Newlines)
			}
			if err != nil || span.From.Out > totals.Size {
				t.Errorf("a checked index gave %v, %v", span, err)
			}
		}
	})
}

package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"dsfs/internal/base/fault"
)

type record struct{ key, value string }

func byKey(a, b record) int { return strings.Compare(a.key, b.key) }

func randomRecords(random *rand.Rand, n, longest int) []record {
	records := make([]record, n)
	for i := range records {
		key := fmt.Sprint(random.IntN(n)) + strings.Repeat("k", random.IntN(2)*random.IntN(longest))
		records[i] = record{key, fmt.Sprint(i) + strings.Repeat("v", random.IntN(longest))}
	}
	return records
}

func scratch(t *testing.T) func() (*os.File, error) {
	return func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") }
}

func write(t testing.TB, records []record) []byte {
	var out bytes.Buffer
	w := NewWriter(&out)
	for _, r := range records {
		if err := w.Add([]byte(r.key), []byte(r.value)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestSortIsStableAtAnyMemory(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(1, 1)), 30_000, 20)
	want := slices.Clone(records)
	slices.SortStableFunc(want, byKey)
	for _, memory := range []int{20 << 10, 300 << 10, 64 << 20} { // several merges, one, none
		s := NewSorter(Space{Memory: memory, Scratch: scratch(t)})
		for _, r := range records {
			if err := s.Add([]byte(r.key), []byte(r.value)); err != nil {
				t.Fatal(err)
			}
		}
		var got []record
		err := s.Drain(t.Context(), func(key, value []byte) error {
			got = append(got, record{string(key), string(value)})
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with %d bytes: %d records, equal %v, error %v", memory, len(got), slices.Equal(got, want), err)
		}
	}
}

func TestSorterFailures(t *testing.T) {
	s := NewSorter(Space{Memory: 1, Scratch: func() (*os.File, error) { return nil, fs.ErrPermission }})
	defer s.Close()
	if err := s.Add(make([]byte, runBuffer), nil); err == nil || errors.Is(err, fs.ErrPermission) {
		t.Errorf("without scratch space: %v; want an error that is not a refused credential", err)
	}
	s = NewSorter(Space{Memory: 1, Scratch: scratch(t)})
	if err := s.Add([]byte("a"), nil); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Drain(ctx, func(_, _ []byte) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestSpoolReadsWithoutWriting(t *testing.T) {
	const text = "0123456789"
	for _, memory := range []int{1, 4, 100} { // all in the file, some, none
		s := NewSpool(Space{Memory: memory, Scratch: scratch(t)})
		for i := range len(text) {
			if _, err := s.Write([]byte{text[i]}); err != nil {
				t.Fatal(err)
			}
		}
		pending := len(s.pending)
		if err := iotest.TestReader(io.NewSectionReader(s, 0, s.Size()), []byte(text)); err != nil || len(s.pending) != pending {
			t.Errorf("with %d bytes: %v; %d of %d bytes are still in memory", memory, err, len(s.pending), pending)
		}
		if n, err := s.ReadAt(make([]byte, 20), 3); n != len(text)-3 || err != io.EOF {
			t.Errorf("with %d bytes, past the end: %d, %v", memory, n, err)
		}
		s.Close()
		if _, err := s.ReadAt(make([]byte, 1), 0); err == nil || err == io.EOF {
			t.Errorf("with %d bytes, once closed: %v", memory, err)
		}
	}
}

func TestCursorMatchesSortedSlice(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct{ n, longest int }{{0, 1}, {1, 1}, {1, 9000}, {2, 9000}, {300, 9000}, {300, 30}, {50_000, 30}} {
		records := randomRecords(random, c.n, c.longest)
		slices.SortFunc(records, byKey)
		records = slices.CompactFunc(records, func(a, b record) bool { return a.key == b.key })
		data := write(t, records)
		cursor, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			t.Fatal(err)
		}
		for try := range 200 {
			key, steps := fmt.Sprint(random.IntN(c.n+2)), 200
			if try == 0 {
				key, steps = "", c.n+1
			}
			i, present := slices.BinarySearchFunc(records, record{key: key}, byKey)
			if _, ok := cursor.Get([]byte(key)); ok != present {
				t.Fatalf("%v: Get(%q) = %v", c, key, ok)
			}
			var got []record
			for more := cursor.Seek([]byte(key)); more && len(got) < steps; more = cursor.Next() {
				k, v := cursor.Record()
				got = append(got, record{string(k), string(v)})
			}
			if want := records[i:min(i+steps, len(records))]; cursor.Err() != nil || !slices.Equal(got, want) {
				t.Fatalf("%v: from %q: %d records, want %d; error %v", c, key, len(got), len(want), cursor.Err())
			}
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(write(f, nil))
	f.Add(write(f, []record{{"a", "1"}, {"b", "2"}}))
	f.Add(write(f, []record{{"a", strings.Repeat("1", blockSize)}, {"b", "2"}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		cursor, err := Open(bytes.NewReader(data), int64(len(data)))
		if err == nil {
			cursor.Get([]byte("b"))
			count := 0
			for more := cursor.Seek(nil); more; more = cursor.Next() {
				if count++; count > len(data)*len(data) {
					t.Fatal("the walk does not end")
				}
			}
			err = cursor.Err()
		}
		if err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

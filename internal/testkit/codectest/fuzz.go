package codectest

import (
	"bytes"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// FuzzInput mutates the seeds, which are packed. Any input must be refused
// cleanly, or decode to the same bytes from each of its checkpoints. If
// reference is not nil, input that both accept must decode alike.
func FuzzInput(f *testing.F, codec readers.Codec, reference func(packed []byte) ([]byte, error), seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		var out bytes.Buffer
		var marks []readers.Checkpoint
		job := NewJob(readers.Checkpoint{}, &limitedWriter{Writer: &out, room: 2 << 20})
		job.Spacing = 1
		job.Mark = func(mark readers.Checkpoint) error {
			marks = append(marks, mark)
			return nil
		}
		job.Reserve = func(bytes int64) error {
			if bytes > 64<<20 {
				return fault.ErrLimit
			}
			return nil
		}
		err := codec.Decode(bytes.NewReader(packed), job)
		if refusal(err) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		s := Sample{Plain: out.Bytes(), Packed: packed}
		if reference != nil {
			if want, err := reference(packed); err == nil && !bytes.Equal(s.Plain, want) {
				t.Fatalf("got %d bytes that differ from the reference's %d", len(s.Plain), len(want))
			}
		}
		for i := 0; i < len(marks); i += 1 + len(marks)/8 {
			s.scanFrom(t, codec, marks[i])
		}
	})
}

// FuzzState mutates the State of the sample's checkpoints. None may cause a
// panic or take memory that was not reserved.
func FuzzState(f *testing.F, codec readers.Codec, s Sample) {
	FuzzStateWith(f, codec, s, func(t *testing.T, from readers.Checkpoint, _ bool) {
		if err := survive(codec, s.Packed, from); err != nil {
			t.Fatal(err)
		}
	})
}

// FuzzStateWith is FuzzState with the caller's check. intact says that the State
// is the one that was marked.
func FuzzStateWith(f *testing.F, codec readers.Codec, s Sample, check func(t *testing.T, from readers.Checkpoint, intact bool)) {
	marks := s.Marks(f, codec)
	for i, mark := range marks {
		f.Add(uint(i), mark.State)
	}
	f.Fuzz(func(t *testing.T, i uint, state []byte) {
		from := marks[i%uint(len(marks))]
		intact := bytes.Equal(state, from.State)
		from.State = state
		check(t, from, intact)
	})
}

// Marks gives the checkpoints of a scan of the sample, which must have some.
func (s Sample) Marks(t testing.TB, codec readers.Codec) []readers.Checkpoint {
	_, marks, err := Scan(codec, s.Packed, readers.Checkpoint{}, s.Spacing)
	if err != nil || len(marks) == 0 {
		t.Fatalf("scan marked %d checkpoints: %v", len(marks), err)
	}
	return marks
}

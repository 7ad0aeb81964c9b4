// Package codectest holds the one conformance suite that every readers.Codec
// passes, and seeded data to compress for it.
//
// RoundTrip checks good input and suits samples of a few megabytes. Faults
// decodes its sample a few thousand times, so give it some tens of kilobytes.
// Both watch the whole process for goroutines and allocations: do not call
// them from parallel tests.
package codectest

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// Sample is well-formed input and what it decodes to.
type Sample struct {
	Plain, Packed []byte
	// Spacing is passed to scans.
	Spacing int64
	// Checkpoints is the least number that a scan must mark.
	Checkpoints int
	// Ends lists the lengths, short of the whole, at which Packed is
	// well-formed too, such as the end of each frame.
	Ends []int
	// Unchecked says that Packed has no checksum, so that a flipped bit may
	// give other bytes with no error.
	Unchecked bool
	// OpenEnded says that the codec ignores whatever follows its data.
	OpenEnded bool
}

// memoryLimit is the most that the suite's jobs may reserve.
const memoryLimit = 1 << 30

// NewJob returns a replay from a checkpoint. Set Mark to make it a scan.
func NewJob(from readers.Checkpoint, out io.Writer) readers.Job {
	return readers.Job{From: from, Out: out, Workers: 2, AtHand: func(int) bool { return true }, Reserve: func(bytes int64) error {
		if bytes > memoryLimit {
			return fmt.Errorf("%w: %d bytes of memory", fault.ErrLimit, bytes)
		}
		return nil
	}}
}

// Scan scans packed, which is the whole input, from a checkpoint.
func Scan(codec readers.Codec, packed []byte, from readers.Checkpoint, spacing int64) ([]byte, []readers.Checkpoint, error) {
	return scan(codec, bytes.NewReader(packed[from.In:]), from, spacing, 2)
}

func scan(codec readers.Codec, in io.Reader, from readers.Checkpoint, spacing int64, workers int) ([]byte, []readers.Checkpoint, error) {
	var out bytes.Buffer
	var marks []readers.Checkpoint
	job := NewJob(from, &out)
	job.Spacing = spacing
	job.Workers = workers
	job.Mark = func(mark readers.Checkpoint) error {
		marks = append(marks, mark)
		return nil
	}
	err := codec.Decode(in, job)
	return out.Bytes(), marks, err
}

// Replay replays packed, which is the whole input, from a checkpoint.
func Replay(codec readers.Codec, packed []byte, from readers.Checkpoint) ([]byte, error) {
	var out bytes.Buffer
	err := codec.Decode(bytes.NewReader(packed[from.In:]), NewJob(from, &out))
	return out.Bytes(), err
}

// Pipe returns what a program writes when it is given input.
func Pipe(t testing.TB, input []byte, program string, args ...string) []byte {
	t.Helper()
	var complaint bytes.Buffer
	command := exec.Command(program, args...)
	command.Stdin = bytes.NewReader(input)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", command, err, &complaint)
	}
	return output
}

// RoundTrip checks that a scan gives the plain bytes however its input
// arrives, and that replays and scans from each checkpoint give the rest.
func RoundTrip(t *testing.T, codec readers.Codec, s Sample) {
	t.Helper()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

	marks := s.scanFrom(t, codec, readers.Checkpoint{})
	if len(marks) < s.Checkpoints {
		t.Fatalf("scan marked %d checkpoints, want at least %d", len(marks), s.Checkpoints)
	}
	s.replayFrom(t, codec, readers.Checkpoint{})
	for _, mark := range marks {
		s.replayFrom(t, codec, mark)
		// A resumed scan's own checkpoints rest on the state that it was given.
		if later := s.scanFrom(t, codec, mark); len(later) > 0 {
			s.scanFrom(t, codec, later[0])
		}
	}

	if codec.Match(s.Packed) && !s.OpenEnded { // a zip member has an exact length instead
		got, _, err := Scan(codec, slices.Concat(s.Packed, make([]byte, 5001)), readers.Checkpoint{}, s.Spacing)
		s.expect(t, "scan, with NULs after the end,", readers.Checkpoint{}, got, err)
	}

	arrivals := map[string]func(io.Reader) io.Reader{
		"one byte at a time":     iotest.OneByteReader,
		"end with the last byte": iotest.DataErrReader,
		"short reads":            func(r io.Reader) io.Reader { return shortReader{r, rand.New(rand.NewPCG(1, 1))} },
	}
	for name, arrive := range arrivals {
		got, marks, err := scan(codec, arrive(bytes.NewReader(s.Packed)), readers.Checkpoint{}, s.Spacing, 1)
		s.expect(t, "scan, "+name+",", readers.Checkpoint{}, got, err)
		if len(marks) > 0 {
			var out bytes.Buffer
			mark := marks[len(marks)/2]
			err := codec.Decode(arrive(bytes.NewReader(s.Packed[mark.In:])), NewJob(mark, &out))
			s.expect(t, "replay, "+name+",", mark, out.Bytes(), err)
		}
	}
}

func (s Sample) scanFrom(t *testing.T, codec readers.Codec, from readers.Checkpoint) []readers.Checkpoint {
	t.Helper()
	got, marks, err := Scan(codec, s.Packed, from, s.Spacing)
	s.expect(t, "scan", from, got, err)
	for _, mark := range marks {
		if mark.Out <= from.Out || mark.Out > int64(len(s.Plain)) || mark.In < 0 || mark.In > int64(len(s.Packed)) {
			t.Fatalf("checkpoint (out %d, in %d) follows (out %d, in %d), in %d bytes packed to %d",
				mark.Out, mark.In, from.Out, from.In, len(s.Plain), len(s.Packed))
		}
		from = mark
	}
	return marks
}

func (s Sample) replayFrom(t *testing.T, codec readers.Codec, from readers.Checkpoint) {
	t.Helper()
	got, err := Replay(codec, s.Packed, from)
	s.expect(t, "replay", from, got, err)
}

func (s Sample) expect(t *testing.T, what string, from readers.Checkpoint, got []byte, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s from %d: %v", what, from.Out, err)
	}
	if want := s.Plain[from.Out:]; !bytes.Equal(got, want) {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		t.Fatalf("%s from %d: got %d bytes, want %d; the first %d agree", what, from.Out, len(got), len(want), same)
	}
}

type shortReader struct {
	io.Reader
	random *rand.Rand
}

func (r shortReader) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+r.random.IntN(1<<r.random.IntN(16)))])
}

// Pageable checks that the codec offers buffers of at least so many bytes for
// paging, and that they hold its window: with them spoiled, the output is wrong.
// It must offer all the memory that it has promised to.
func Pageable(t *testing.T, codec readers.Codec, s Sample, least int) {
	t.Helper()
	var out bytes.Buffer
	var keep, reserved int64
	var offer func() readers.Offer
	most := 0
	job := NewJob(readers.Checkpoint{}, writerFunc(func(p []byte) (int, error) {
		n, err := out.Write(p)
		offered := offer()
		if kept := reserved - offered.Size(); kept > keep {
			t.Errorf("%s keeps %d bytes, and promised to keep %d", codec.Name(), kept, keep)
		}
		for _, buffer := range offered.Buffers {
			most = max(most, len(buffer))
			clear(buffer)
		}
		return n, err
	}))
	job.Reserve = func(bytes int64) error {
		reserved = bytes
		return nil
	}
	job.Pageable = func(bytes int64, give func() readers.Offer) {
		keep = bytes
		offer = give
	}
	err := codec.Decode(bytes.NewReader(s.Packed), job)
	decodedAnyway := err == nil && bytes.Equal(out.Bytes(), s.Plain)
	if most < least || decodedAnyway {
		t.Errorf("%s offered %d bytes, and gave %d without them: %v", codec.Name(), most, out.Len(), err)
	}
}

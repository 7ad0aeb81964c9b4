package codectest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// Faults checks that damaged input, damaged checkpoints and failing callbacks
// give the errors that readers.Codec promises, in resumed scans too.
func Faults(t *testing.T, codec readers.Codec, s Sample) {
	t.Helper()
	marks := s.scanFrom(t, codec, readers.Checkpoint{})
	starts := []readers.Checkpoint{{}}
	if len(marks) > 0 {
		starts = append(starts, marks[len(marks)/2])
	}
	for _, check := range []struct {
		name string
		run  func(*testing.T, readers.Codec, readers.Checkpoint)
	}{
		{"cut", s.cut},
		{"flipped bit", s.flip},
		{"trailing bytes", s.trail},
		{"failing input", s.failInput},
		{"failing callback", s.failCallbacks},
		{"damaged state", s.damageState},
	} {
		t.Run(check.name, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			for _, from := range starts {
				check.run(t, codec, from)
			}
		})
	}
}

// positions returns every offset from start up to end if they are few. If not,
// it returns those near each end, where the framing is, and a choice of the rest.
func positions(start, end, count int) []int {
	random := rand.New(rand.NewPCG(uint64(start), uint64(end)))
	var chosen []int
	for at := start; at < end; at++ {
		if at-start < count/8 || end-at <= count/8 || random.IntN(end-start) < count {
			chosen = append(chosen, at)
		}
	}
	return chosen
}

func (s Sample) cut(t *testing.T, codec readers.Codec, from readers.Checkpoint) {
	lengths := positions(max(int(from.In), 1), len(s.Packed), 256)
	for _, end := range s.Ends {
		lengths = append(lengths, positions(max(int(from.In), end-12, 1), min(end+12, len(s.Packed)), 24)...)
	}
	for _, length := range lengths {
		got, _, err := Scan(codec, s.Packed[:length], from, s.Spacing)
		// NULs after an end are padding.
		whole := slices.ContainsFunc(s.Ends, func(end int) bool {
			return end <= length && len(bytes.TrimLeft(s.Packed[end:length], "\x00")) == 0
		})
		asExpected := Corrupt(err)
		if whole {
			asExpected = err == nil
		}
		if !asExpected {
			t.Fatalf("scan from %d, cut to %d of %d bytes: error is %v", from.Out, length, len(s.Packed), err)
		}
		if !bytes.HasPrefix(s.Plain[from.Out:], got) {
			t.Fatalf("scan from %d, cut to %d bytes: wrong bytes came before the end", from.Out, length)
		}
	}
}

func (s Sample) flip(t *testing.T, codec readers.Codec, from readers.Checkpoint) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, at := range positions(int(from.In), len(s.Packed), 256) {
		damaged := slices.Clone(s.Packed)
		bit := random.IntN(8)
		damaged[at] ^= 1 << bit
		got, _, err := Scan(codec, damaged, from, s.Spacing)
		// Every format has bits that change nothing, such as a time stamp.
		harmless := err == nil && (s.Unchecked || bytes.Equal(got, s.Plain[from.Out:]))
		if !harmless && !refusal(err) {
			t.Fatalf("scan from %d, bit %d of byte %d flipped: error is %v", from.Out, bit, at, err)
		}
	}
}

func (s Sample) trail(t *testing.T, codec readers.Codec, from readers.Checkpoint) {
	if s.OpenEnded {
		return
	}
	for _, tail := range []string{"x", "\n", "more", "<html>Not Found</html>", "\x00\x00\x00\x00x", string(s.Packed[:min(3, len(s.Packed))])} {
		if _, _, err := Scan(codec, slices.Concat(s.Packed, []byte(tail)), from, s.Spacing); !Corrupt(err) {
			t.Fatalf("scan from %d with %q appended: error is %v", from.Out, tail, err)
		}
	}
}

var errInjected = errors.New("injected failure")

func (s Sample) failInput(t *testing.T, codec readers.Codec, from readers.Checkpoint) {
	lengths := positions(int(from.In), len(s.Packed), 48)
	if !s.OpenEnded {
		lengths = append(lengths, len(s.Packed))
	}
	for _, length := range lengths {
		// A dropped connection is io.ErrUnexpectedEOF, and says nothing about the data.
		for _, cause := range []error{errInjected, io.ErrUnexpectedEOF} {
			for _, scanning := range []bool{true, false} {
				var out bytes.Buffer
				job := NewJob(from, &out)
				if scanning {
					job.Spacing = s.Spacing
					job.Mark = func(readers.Checkpoint) error { return nil }
				}
				err := codec.Decode(io.MultiReader(bytes.NewReader(s.Packed[from.In:length]), iotest.ErrReader(cause)), job)
				if !errors.Is(err, cause) || errors.Is(err, fault.ErrCorrupt) {
					t.Fatalf("from %d, input fails at %d with %q: error is %v", from.Out, length, cause, err)
				}
				if !bytes.HasPrefix(s.Plain[from.Out:], out.Bytes()) {
					t.Fatalf("from %d, input fails at %d: wrong bytes came before the error", from.Out, length)
				}
			}
		}
	}
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// failCallbacks fails the first call to any of the job's callbacks, then the
// second, and so on, in growing steps, until a job gets through.
func (s Sample) failCallbacks(t *testing.T, codec readers.Codec, from readers.Checkpoint) {
	for _, scanning := range []bool{true, false} {
		for failing := int64(1); ; failing += 1 + failing/32 {
			var calls atomic.Int64
			call := func() error {
				if calls.Add(1) == failing {
					return errInjected
				}
				return nil
			}
			job := NewJob(from, writerFunc(func(p []byte) (int, error) { return len(p), call() }))
			job.Reserve = func(int64) error { return call() }
			if scanning {
				job.Spacing = s.Spacing
				job.Mark = func(readers.Checkpoint) error { return call() }
			}
			err := codec.Decode(bytes.NewReader(s.Packed[from.In:]), job)
			if calls.Load() < failing && err == nil {
				break
			}
			if !errors.Is(err, errInjected) || errors.Is(err, fault.ErrCorrupt) {
				t.Fatalf("from %d, call %d fails: error is %v", from.Out, failing, err)
			}
		}
	}
}

func (s Sample) damageState(t *testing.T, codec readers.Codec, from readers.Checkpoint) {
	random := rand.New(rand.NewPCG(3, 3))
	states := [][]byte{slices.Concat(from.State, []byte{0}), bytes.Repeat([]byte{0xff}, 64), make([]byte, 64)}
	for _, at := range positions(0, len(from.State), 128) {
		flipped := slices.Clone(from.State)
		saturated := slices.Clone(from.State)
		flipped[at] ^= 1 << random.IntN(8)
		copy(saturated[at:], "\xff\xff\xff\x7f")
		states = append(states, from.State[:at], flipped, saturated)
	}
	for _, state := range states {
		from.State = state
		if err := survive(codec, s.Packed, from); err != nil {
			t.Fatalf("from %d with state %.64x: %v", from.Out, state, err)
		}
	}
}

// survive runs a scan that may give any bytes or a refusal. It reports a
// panic, an error of another kind, and memory taken without being reserved.
func survive(codec readers.Codec, packed []byte, from readers.Checkpoint) error {
	const unreserved = 32 << 20
	var reserved atomic.Int64
	job := NewJob(from, &limitedWriter{Writer: io.Discard, room: 64 << 20})
	job.Mark = func(readers.Checkpoint) error { return nil }
	job.Reserve = func(bytes int64) error {
		if bytes > 128<<20 {
			return fault.ErrLimit
		}
		reserved.Store(max(reserved.Load(), bytes))
		return nil
	}
	before := allocated()
	if err := codec.Decode(bytes.NewReader(packed[from.In:]), job); err != nil && !refusal(err) {
		return err
	}
	if taken := allocated() - before; taken > 2*reserved.Load()+unreserved {
		return fmt.Errorf("allocated %d bytes, having reserved %d", taken, reserved.Load())
	}
	return nil
}

func allocated() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// limitedWriter ends jobs whose few bytes of input decode to gigabytes.
type limitedWriter struct {
	io.Writer
	room int
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	w.room -= len(p)
	if w.room < 0 {
		return 0, fault.ErrLimit
	}
	return w.Writer.Write(p)
}

// Corrupt reports whether err is ErrCorrupt, other than by way of a panic.
func Corrupt(err error) bool {
	return errors.Is(err, fault.ErrCorrupt) && !strings.Contains(err.Error(), "panicked")
}

// refusal also allows for damage that happens to ask for a feature or for memory.
func refusal(err error) bool {
	return Corrupt(err) || errors.Is(err, fault.ErrUnsupported) || errors.Is(err, fault.ErrLimit)
}

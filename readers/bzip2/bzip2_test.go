package bzip2

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/testenv"
	"dsfs/readers"
)

func pack(t testing.TB, plain []byte, command string) []byte {
	t.Helper()
	words := strings.Fields(command)
	return codectest.Pipe(t, plain, testenv.Program(t, words[0]), words[1:]...)
}

// scan is codectest.Scan from the start, with a choice of workers.
func scan(packed []byte, workers int) ([]byte, []readers.Checkpoint, error) {
	var out bytes.Buffer
	var marks []readers.Checkpoint
	job := codectest.NewJob(readers.Checkpoint{}, &out)
	job.Workers, job.Mark = workers, func(mark readers.Checkpoint) error {
		marks = append(marks, mark)
		return nil
	}
	err := Codec{}.Decode(bytes.NewReader(packed), job)
	return out.Bytes(), marks, err
}

func TestPrograms(t *testing.T) {
	plain := slices.Concat(codectest.Text(1, 800_000), codectest.Mixed(1, 200_000))
	for command, size := range map[string]int{"bzip2 -1": 3, "bzip2 -5": 6, "bzip2 -9": 10, "lbzip2 -2": 4, "lbzip2 -9": 10} {
		t.Run(command, func(t *testing.T) {
			plain := plain[len(plain)-size*levelSize:]
			packed := pack(t, plain, command)
			got, marks, err := scan(packed, 2)
			if err != nil || !bytes.Equal(got, plain) || len(marks) == 0 {
				t.Fatalf("%d bytes and %d checkpoints: %v", len(got), len(marks), err)
			}
			for _, mark := range marks {
				if got, err := codectest.Replay(Codec{}, packed, mark); err != nil || !bytes.Equal(got, plain[mark.Out:]) {
					t.Errorf("replay from %d: got %d bytes: %v", mark.Out, len(got), err)
				}
			}
		})
	}
}

func TestShapes(t *testing.T) {
	var runs []byte
	for length := range 600 {
		runs = append(runs, bytes.Repeat([]byte{byte(length % 7)}, length)...)
	}
	for name, plain := range map[string][]byte{
		"empty":                    nil,
		"one byte":                 {'x'},
		"a run at the end":         []byte("abcdddd"),
		"runs of every length":     runs,
		"a count equal to its run": bytes.Repeat([]byte("\x03\x03\x03\x03\x03\x03\x03x"), 5000),
		"one string repeated":      bytes.Repeat([]byte("abc"), 10_000),
		"a long string repeated":   bytes.Repeat(codectest.Text(2, 30_000), 3),
		"output in several parts":  slices.Concat(make([]byte, 3<<20), runs),
		"a full block of noise":    codectest.Noise(2, maxBlockSize+1000),
	} {
		t.Run(name, func(t *testing.T) {
			got, _, err := scan(pack(t, plain, "bzip2"), 2)
			if err != nil || !bytes.Equal(got, plain) {
				t.Fatalf("got %d bytes, want %d: %v", len(got), len(plain), err)
			}
		})
	}
}

// streams joins a stream of each size.
func streams(t testing.TB, sizes ...int) (s codectest.Sample) {
	for i, size := range sizes {
		if i > 0 {
			s.Ends = append(s.Ends, len(s.Packed))
		}
		plain := codectest.Mixed(uint64(i), size)
		s.Plain = append(s.Plain, plain...)
		s.Packed = append(s.Packed, pack(t, plain, fmt.Sprint("bzip2 -", 1+i%maxLevel))...)
	}
	return s
}

func TestStreams(t *testing.T) {
	s := streams(t, 220_000, 0, 1, 0, 0, 5000, 300, 0)
	s.Spacing, s.Checkpoints = 1, 4
	codectest.RoundTrip(t, Codec{}, s)
}

func TestEveryBlockIsACheckpoint(t *testing.T) {
	plain := codectest.Text(3, 550_000)
	packed := pack(t, plain, "bzip2 -1")
	for _, workers := range []int{1, 3, 64} {
		got, marks, err := scan(packed, workers)
		if err != nil || !bytes.Equal(got, plain) || len(marks) != 5 {
			t.Errorf("%d workers: %d bytes and %d checkpoints: %v", workers, len(got), len(marks), err)
		}
	}
}

func TestTinyStreamsShareCheckpoints(t *testing.T) {
	line := codectest.Text(4, 100)
	got, marks, err := scan(bytes.Repeat(pack(t, line, "bzip2"), 2000), 4)
	if err != nil || !bytes.Equal(got, bytes.Repeat(line, 2000)) || len(marks) != len(got)/minSpan {
		t.Errorf("%d bytes and %d checkpoints: %v", len(got), len(marks), err)
	}
}

// A block's header lists the bytes in use as 16 bits for each range of 16. Text
// made of the right bytes spells a magic there, in every block.
func spelling(magic uint64, size int) []byte {
	var alphabet []byte
	for i := range magicBits {
		if magic>>(magicBits-1-i)&1 != 0 {
			alphabet = append(alphabet, byte('0'+i))
		}
	}
	text := codectest.Noise(magic, size)
	letter := 0
	for i, b := range text {
		// A run would add its count to the bytes in use.
		letter = (letter + 1 + int(b)%(len(alphabet)-1)) % len(alphabet)
		text[i] = alphabet[letter]
	}
	return text
}

func countMagics(packed []byte, magic uint64) (count int) {
	padded := append(slices.Clone(packed), make([]byte, 8)...)
	for pos := range 8 * len(packed) {
		if load(padded, pos)>>(64-magicBits) == magic {
			count++
		}
	}
	return count
}

func TestMagicInsideBlocks(t *testing.T) {
	const blocks = 3
	for magic, real := range map[uint64]int{blockMagic: blocks, endMagic: 1} {
		plain := spelling(magic, blocks*levelSize-1000)
		packed := pack(t, plain, "bzip2 -1")
		if got := countMagics(packed, magic); got != real+blocks {
			t.Fatalf("%x occurs %d times, want %d", magic, got, real+blocks)
		}
		// Ordinary blocks follow, to be guessed rightly again.
		more := codectest.Text(5, 2*levelSize)
		plain, packed = append(plain, more...), append(packed, pack(t, more, "bzip2 -1")...)
		for _, workers := range []int{2, 5} {
			if got, _, err := scan(packed, workers); err != nil || !bytes.Equal(got, plain) {
				t.Errorf("%x, %d workers: got %d bytes, want %d: %v", magic, workers, len(got), len(plain), err)
			}
		}
	}
}

// A failed guess changes no byte, so only this test would notice if all failed.
func TestGuessesAreTaken(t *testing.T) {
	const blocks = 6
	packed := pack(t, codectest.Text(6, blocks*levelSize-1000), "bzip2 -1")
	in := newInput(bytes.NewReader(packed), 0)
	defer in.close()
	g := guesser{in: in, workers: 3}
	defer g.close()
	in.bits(32)
	for i := range blocks {
		b, ready := g.take()
		g.release(b)
		if held := len(g.idle) + len(g.running); !ready || held > g.workers {
			t.Fatalf("block %d: ready is %v, with %d blocks in memory", i, ready, held)
		}
	}
}

func TestFaults(t *testing.T) {
	s := streams(t, 700, 0, 1500, 500, 100, 900)
	s.Spacing = 1
	codectest.Faults(t, Codec{}, s)
}

func TestErrorsNameTheirCause(t *testing.T) {
	good := pack(t, codectest.Text(7, 150_000), "bzip2 -2")
	flip := func(at int, bits byte) []byte {
		damaged := slices.Clone(good)
		damaged[at] ^= bits
		return damaged
	}
	for _, test := range []struct {
		packed []byte
		kind   error
		cause  string
	}{
		{[]byte("<html>Not Found</html>"), fault.ErrCorrupt, "not the start of a bzip2 stream"},
		{append(slices.Clone(good), 0, 1), fault.ErrCorrupt, "follows the padding"},
		{flip(3, '1'^'2'), fault.ErrCorrupt, "larger than its stream allows"},
		{flip(10, 1), fault.ErrCorrupt, "block checksum"},
		{flip(14, 0x80), fault.ErrUnsupported, "randomised"},
		{flip(14, 0x40), fault.ErrCorrupt, "first row"},
		{flip(len(good)-2, 1), fault.ErrCorrupt, "stream checksum"},
		{good[:len(good)-4], fault.ErrCorrupt, "cut short"},
	} {
		if _, _, err := scan(test.packed, 2); !errors.Is(err, test.kind) || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("error is %v, want %v with %q", err, test.kind, test.cause)
		}
	}
}

func TestWorkersFitMemory(t *testing.T) {
	plain := codectest.Text(8, 4*levelSize)
	packed := pack(t, plain, "bzip2 -1")
	for limit, want := range map[int64]int64{1 << 30: maxWorkers, 4 * workerMemory: 3, workerMemory: 1} {
		var out bytes.Buffer
		var granted int64
		job := readers.Job{Out: &out, Workers: 64, Mark: func(readers.Checkpoint) error { return nil }}
		job.Reserve = func(bytes int64) error {
			if bytes > limit {
				return fault.ErrLimit
			}
			granted = bytes
			return nil
		}
		err := Codec{}.Decode(bytes.NewReader(packed), job)
		if err != nil || !bytes.Equal(out.Bytes(), plain) || granted != want*workerMemory {
			t.Errorf("within %d: took %d and wrote %d bytes: %v", limit, granted, out.Len(), err)
		}
	}
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// Each job gets its input up to just past some block, and then nothing until it
// has written that block.
func TestStalledInputHoldsNothingBack(t *testing.T) {
	packed := pack(t, codectest.Text(9, 6*levelSize), "bzip2 -1")
	_, marks, err := scan(packed, 1)
	if err != nil {
		t.Fatal(err)
	}
	errEnough := errors.New("enough")
	for _, test := range []struct {
		name     string
		scanning bool
		until    readers.Checkpoint
		extra    int64 // a scan knows where to stop a guess by the next magic
	}{
		{"replay", false, marks[2], 1},
		{"first block of a scan", true, marks[0], 1},
		{"later blocks of a scan", true, marks[3], 7},
	} {
		stalled, release := io.Pipe()
		deadline := time.AfterFunc(time.Minute, func() { release.CloseWithError(errors.New("still waiting")) })
		var written int64
		job := codectest.NewJob(readers.Checkpoint{}, writerFunc(func(p []byte) (int, error) {
			if written += int64(len(p)); written < test.until.Out {
				return len(p), nil
			}
			release.Close()
			return 0, errEnough
		}))
		if job.Workers = 4; test.scanning {
			job.Mark = func(readers.Checkpoint) error { return nil }
		}
		err := Codec{}.Decode(io.MultiReader(bytes.NewReader(packed[:test.until.In+test.extra]), stalled), job)
		if inTime := deadline.Stop(); !inTime || !errors.Is(err, errEnough) {
			t.Errorf("%s: wrote %d of %d bytes: %v", test.name, written, test.until.Out, err)
		}
	}
}

func TestMatch(t *testing.T) {
	for head, want := range map[string]bool{
		string(pack(t, nil, "bzip2")):                      true,
		string(pack(t, []byte("x"), "bzip2 -1")):           true,
		"BZh91AY&SY\x00\x00":                               true,
		"BZh91AY&SY\x00\x00\x00\x00\x06\xdd":               true,
		"BZh":                                              false,
		"BZh9 is how this text starts\n":                   false,
		"BZh91AY&SY is how bzip2 starts, and this text.\n": false,
		"BZh01AY&SY\x00\x00\x00\x00\x00":                   false,
	} {
		if got := (Codec{}).Match([]byte(head)); got != want {
			t.Errorf("Match(%q) = %v", head, got)
		}
	}
}

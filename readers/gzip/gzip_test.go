package gzip

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/testenv"
	"dsfs/readers"
)

const plainHeader = magic + "\x00\x00\x00\x00\x00\x00\xff"

func deflate(t testing.TB, plain []byte, level int) []byte {
	t.Helper()
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, level)
	if err == nil {
		_, err = w.Write(plain)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func trailer(crc uint32, size int64) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, crc), uint32(size))
}

func frame(header string, deflated, plain []byte) []byte {
	return slices.Concat([]byte(header), deflated, trailer(crc32.ChecksumIEEE(plain), int64(len(plain))))
}

func member(t testing.TB, plain []byte, level int) []byte {
	return frame(plainHeader, deflate(t, plain, level), plain)
}

// fullHeader has every optional field.
func fullHeader(extra int) string {
	header := []byte(magic + "\x1f\x01\x02\x03\x04\x02\x03")
	header = append(binary.LittleEndian.AppendUint16(header, uint16(extra)), make([]byte, extra)...)
	header = append(header, "../another.txt\x00a comment\x00"...)
	return string(binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header))))
}

// eachLoop runs a test with this processor's fast loop and with the portable one.
func eachLoop(t *testing.T, test func(*testing.T)) {
	t.Run("native", test)
	native := fastLoop
	defer func() { fastLoop = native }()
	fastLoop = portableLoop
	t.Run("portable", test)
}

func TestPrograms(t *testing.T) {
	plain := slices.Concat(codectest.Text(1, 100<<10), codectest.Mixed(1, 150<<10))
	for _, command := range []string{
		"gzip -1", "gzip -6", "gzip -9", "gzip --rsyncable",
		"pigz -0", "pigz -1", "pigz -6 -p2", "pigz -9 --independent -b32", "pigz --huffman", "pigz --rle",
	} {
		t.Run(command, func(t *testing.T) {
			words := strings.Fields(command)
			packed := codectest.Pipe(t, plain, testenv.Program(t, words[0]), words[1:]...)
			eachLoop(t, func(t *testing.T) {
				codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 100_000, Checkpoints: 2})
			})
		})
	}
}

// Checkpoints this close have windows that overlap, and that start with the member.
func TestDenseCheckpoints(t *testing.T) {
	plain := codectest.Mixed(2, 140<<10)
	for _, level := range []int{flate.HuffmanOnly, 0, 1, 5, 9} {
		t.Run(fmt.Sprint("level ", level), func(t *testing.T) {
			sample := codectest.Sample{Plain: plain, Packed: member(t, plain, level), Spacing: 1000, Checkpoints: 4}
			eachLoop(t, func(t *testing.T) { codectest.RoundTrip(t, Codec{}, sample) })
		})
	}
}

func TestMembers(t *testing.T) {
	s := codectest.Sample{Spacing: 20_000, Checkpoints: 5}
	for i, size := range []int{0, 1, 70_000, 0, 0, 300, 30_000, 5, 200_000, 0} {
		plain := codectest.Text(uint64(i), size)
		header := []string{plainHeader, fullHeader(0), fullHeader(1<<16 - 1)}[i%3]
		s.Plain = append(s.Plain, plain...)
		s.Packed = append(s.Packed, frame(header, deflate(t, plain, 6), plain)...)
	}
	codectest.RoundTrip(t, Codec{}, s)
}

func TestShortMembersGiveFewFreeCheckpoints(t *testing.T) {
	record := codectest.Text(3, 5000)
	const count = 1000
	got, marks, err := codectest.Scan(Codec{}, bytes.Repeat(member(t, record, 6), count), readers.Checkpoint{}, 0)
	if err != nil || !bytes.Equal(got, bytes.Repeat(record, count)) {
		t.Fatalf("got %d bytes: %v", len(got), err)
	}
	if want := len(got) / spacing; len(marks) != want {
		t.Errorf("%d checkpoints, want %d", len(marks), want)
	}
	for _, mark := range marks {
		if len(mark.State) != 0 {
			t.Errorf("checkpoint at %d has %d bytes of state", mark.Out, len(mark.State))
		}
	}
}

func TestCheckpointsKeepToTheirShare(t *testing.T) {
	packed := member(t, codectest.Text(4, 8<<20), 1)
	_, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, mark := range marks {
		total += len(mark.State)
	}
	if share := float64(total) / float64(len(packed)); share > 0.0135 || len(marks) < 4 {
		t.Errorf("%d checkpoints take %.2f%% of the input", len(marks), 100*share)
	}
}

func TestEmpty(t *testing.T) {
	codectest.RoundTrip(t, Codec{}, codectest.Sample{Packed: codectest.Pipe(t, nil, testenv.Program(t, "gzip"))})
}

func TestPadding(t *testing.T) {
	plain := codectest.Text(5, 1000)
	packed := member(t, plain, 6)
	for _, size := range []int{1, 7, 512, 3 * inSize} {
		padded := slices.Concat(packed, make([]byte, size))
		codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: padded})
		for _, tail := range [][]byte{{1}, packed} {
			if _, err := codectest.Replay(Codec{}, slices.Concat(padded, tail), readers.Checkpoint{}); !errors.Is(err, fault.ErrCorrupt) {
				t.Errorf("%d bytes after %d NULs: error is %v", len(tail), size, err)
			}
		}
	}
}

func TestFaults(t *testing.T) {
	first, second := codectest.Text(6, 3000), codectest.Mixed(6, 40_000)
	s := codectest.Sample{Plain: slices.Concat(first, second), Spacing: 10_000}
	s.Packed = frame(fullHeader(5), deflate(t, first, 6), first)
	s.Ends = []int{len(s.Packed)}
	s.Packed = append(s.Packed, member(t, second, 6)...)
	eachLoop(t, func(t *testing.T) { codectest.Faults(t, Codec{}, s) })
}

func TestFramingErrorsNameTheirCause(t *testing.T) {
	plain := []byte("hello\n")
	good := frame(fullHeader(0), deflate(t, plain, 6), plain)
	flip := func(at int, bits byte) []byte {
		damaged := slices.Clone(good)
		damaged[at] ^= bits
		return damaged
	}
	for want, packed := range map[string][]byte{
		"not the start of a gzip member": []byte("<html>Not Found</html>"),
		"reserved header flags":          flip(3, 0x80),
		"header checksum":                flip(5, 1),
		": checksum":                     flip(len(good)-8, 1),
		"length does not match":          flip(len(good)-1, 1),
		"cut short":                      good[:len(good)-4],
	} {
		_, _, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 0)
		if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want one with %q", err, want)
		}
	}
}

// allocated returns how many bytes a job takes with nothing pooled.
func allocated(job func()) int64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&before)
	job()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestMemoryIsReserved(t *testing.T) {
	packed := member(t, codectest.Text(10, spacing+300_000), 1)
	var last readers.Checkpoint
	for _, mark := range []func(readers.Checkpoint) error{
		func(mark readers.Checkpoint) error { last = mark; return nil },
		nil,
	} {
		var reserved int64
		job := readers.Job{From: last, Out: io.Discard, Mark: mark, Workers: 1}
		job.Reserve = func(bytes int64) error { reserved = bytes; return nil }
		var err error
		taken := allocated(func() { err = Codec{}.Decode(bytes.NewReader(packed[job.From.In:]), job) })
		if err != nil || taken > reserved {
			t.Errorf("from %d: took %d bytes, having reserved %d: %v", job.From.Out, taken, reserved, err)
		}
	}
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestWritesBeforeReading(t *testing.T) {
	plain := codectest.Text(8, 10_000)
	var out bytes.Buffer
	stalled := readerFunc(func([]byte) (int, error) {
		if out.Len() != len(plain) {
			t.Errorf("asked for more input having written %d of %d bytes", out.Len(), len(plain))
		}
		return 0, io.EOF
	})
	in := io.MultiReader(bytes.NewReader(member(t, plain, 6)), stalled)
	if err := (Codec{}).Decode(in, codectest.NewJob(readers.Checkpoint{}, &out)); err != nil {
		t.Fatal(err)
	}
}

func TestMatch(t *testing.T) {
	for head, want := range map[string]bool{plainHeader: true, magic: true, "": false, "\x1f\x8b": false, "\x1f\x9d\x90": false, "text": false} {
		if got := (Codec{}).Match([]byte(head)); got != want {
			t.Errorf("Match(%q) = %v", head, got)
		}
	}
}

func TestDeflate(t *testing.T) {
	plain := codectest.Mixed(9, 50_000)
	codec := Deflate{CRC: crc32.ChecksumIEEE(plain)}
	s := codectest.Sample{Plain: plain, Packed: deflate(t, plain, 6), Spacing: 10_000, Checkpoints: 2}
	codectest.RoundTrip(t, codec, s)
	codectest.Faults(t, codec, s)
	codectest.RoundTrip(t, Deflate{}, codectest.Sample{Packed: deflate(t, nil, 6)})

	codec.CRC++
	if _, _, err := codectest.Scan(codec, s.Packed, readers.Checkpoint{}, 0); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("with a wrong CRC, error is %v", err)
	}
}

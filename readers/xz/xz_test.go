package xz

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/testenv"
	"dsfs/readers"
)

func pack(t testing.TB, plain []byte, config xz.WriterConfig) []byte {
	t.Helper()
	var packed bytes.Buffer
	config.DictCap = 1 << 16
	w, err := config.NewWriter(&packed)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write(plain)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestProgram(t *testing.T) {
	program, plain := testenv.Program(t, "xz"), codectest.Mixed(1, 150_000)
	for flags, checkpoints := range map[string]int{
		"-T1 -6": 0,
		"-T1 -0 --block-size=50000 --check=crc32":                                           2,
		"-T2 -1 --block-size=40000 --check=sha256":                                          3,
		"-T1 -1 --block-size=80000 --check=none":                                            1,
		"-T1 --block-size=80000 --delta=dist=256 --delta=dist=3 --lzma2=preset=0,lc=0,lp=4": 1,
	} {
		t.Run(flags, func(t *testing.T) {
			packed := codectest.Pipe(t, plain, program, strings.Fields(flags)...)
			codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: checkpoints})
		})
	}
	for name, plain := range map[string][]byte{"empty": nil, "stored chunks": codectest.Noise(1, 200_000), "longest chunk": make([]byte, 3<<20)} {
		t.Run(name, func(t *testing.T) {
			codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: codectest.Pipe(t, plain, program, "-0")})
		})
	}
}

func severalStreams(t testing.TB) codectest.Sample {
	s := codectest.Sample{Plain: codectest.Text(1, 6000), Spacing: 1, Checkpoints: 5}
	pad := make([]byte, 4)
	for _, piece := range [][]byte{
		pack(t, s.Plain[:1000], xz.WriterConfig{CheckSum: xz.CRC32}), pad, pad,
		pack(t, s.Plain[1000:], xz.WriterConfig{BlockSize: 1000}), pad,
	} {
		s.Packed = append(s.Packed, piece...)
		s.Ends = append(s.Ends, len(s.Packed))
	}
	return s
}

func TestSeveralStreams(t *testing.T) { codectest.RoundTrip(t, Codec{}, severalStreams(t)) }

func TestFaults(t *testing.T) { codectest.Faults(t, Codec{}, severalStreams(t)) }

// A block's own checksum cannot show that the block before it is gone.
func TestMissingBlock(t *testing.T) {
	s := severalStreams(t)
	_, marks, err := codectest.Scan(Codec{}, s.Packed, readers.Checkpoint{}, 1)
	if err != nil {
		t.Fatal(err)
	}
	damaged := append(bytes.Clone(s.Packed[:marks[2].In]), s.Packed[marks[3].In:]...)
	if _, _, err := codectest.Scan(Codec{}, damaged, marks[1], 1); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("error is %v", err)
	}
}

func TestExecutableFilterIsNamed(t *testing.T) {
	packed := codectest.Pipe(t, []byte("code"), testenv.Program(t, "xz"), "--x86", "--lzma2=preset=0")
	if _, err := codectest.Replay(Codec{}, packed, readers.Checkpoint{}); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "x86") {
		t.Errorf("error is %v", err)
	}
}

func TestDictionaryIsReservedAsItFills(t *testing.T) {
	for size, most := range map[int]int64{100: 2 << 20, 20 << 20: 50 << 20} {
		packed := codectest.Pipe(t, make([]byte, size), testenv.Program(t, "xz"), "-T1", "--lzma2=preset=0,dict=64MiB")
		var reserved int64
		job := codectest.NewJob(readers.Checkpoint{}, io.Discard)
		job.Reserve = func(bytes int64) error {
			reserved = bytes
			return nil
		}
		if err := (Codec{}).Decode(bytes.NewReader(packed), job); err != nil || reserved < int64(size) || reserved > most {
			t.Errorf("reserved %d for %d bytes, error %v", reserved, size, err)
		}
	}
}

// sizedBlocks has its sizes in each block's header, so a scan decodes them side by side.
func sizedBlocks(t testing.TB) codectest.Sample {
	plain := codectest.Text(1, 9000)
	packed := codectest.Pipe(t, plain, testenv.Program(t, "xz"), "-T2", "-0", "--block-size=1000")
	return codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: 8}
}

func TestFaultsSideBySide(t *testing.T) { codectest.Faults(t, Codec{}, sizedBlocks(t)) }

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestScanReadsAheadOnlyAsItHasEarned(t *testing.T) {
	s := sizedBlocks(t)
	marks := s.Marks(t, Codec{})
	in := bytes.NewReader(s.Packed)
	var read []int64 // before each block was written
	job := codectest.NewJob(readers.Checkpoint{}, writerFunc(func(p []byte) (int, error) {
		read = append(read, in.Size()-int64(in.Len()))
		return len(p), nil
	}))
	job.Mark = func(readers.Checkpoint) error { return nil }
	if err := (Codec{}).Decode(in, job); err != nil {
		t.Fatal(err)
	}
	// marks[i] is where block i ends.
	if read[0] > marks[0].In || read[4] < marks[5].In || read[4] >= marks[6].In {
		t.Errorf("the blocks were written after reading %d bytes", read)
	}
}

// mended gives the first block's header a right CRC, which would otherwise turn
// every mutation away from the header's parser.
type mended struct{ Codec }

func (c mended) Decode(in io.Reader, job readers.Job) error {
	const streamHeaderSize = 12
	packed, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	if header := packed[min(streamHeaderSize, len(packed)):]; job.From.In == 0 && len(header) > 0 {
		if end := 4 * int(header[0]); end > 0 && end+4 <= len(header) {
			binary.LittleEndian.PutUint32(header[end:], crc32.ChecksumIEEE(header[:end]))
		}
	}
	return c.Codec.Decode(bytes.NewReader(packed), job)
}

func FuzzInput(f *testing.F) {
	reference := func(packed []byte) ([]byte, error) {
		r, err := xz.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(r)
	}
	codectest.FuzzInput(f, mended{}, reference, severalStreams(f).Packed, sizedBlocks(f).Packed,
		pack(f, codectest.Mixed(1, 600), xz.WriterConfig{BlockSize: 200, NoCheckSum: true}))
}

func FuzzState(f *testing.F) { codectest.FuzzState(f, Codec{}, severalStreams(f)) }

func TestWindowIsPageable(t *testing.T) {
	plain := codectest.Text(1, 600_000)
	codectest.Pageable(t, Codec{}, codectest.Sample{Plain: plain, Packed: codectest.Pipe(t, plain, testenv.Program(t, "xz"), "-0")}, 256<<10)
}

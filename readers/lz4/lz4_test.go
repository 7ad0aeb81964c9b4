package lz4

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/testenv"
	"dsfs/readers"
)

// pack makes one frame with the library, ending a block after every so many bytes.
func pack(t testing.TB, plain []byte, blockSize int, options ...lz4.Option) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := lz4.NewWriter(&packed)
	err := w.Apply(append(options, lz4.BlockSizeOption(lz4.Block64Kb))...)
	for chunk := range slices.Chunk(plain, blockSize) {
		_, written := w.Write(chunk)
		err = errors.Join(err, written, w.Flush())
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestProgram(t *testing.T) {
	program, plain := testenv.Program(t, "lz4"), codectest.Mixed(1, 600_001)
	for flags, checkpoints := range map[string]int{
		"-1": 0, "-B4": 9, "-B4 -BD": 9, "-B5 -BD -9 -BX": 2, "-B30001 -BD": 19, "-B4 --no-frame-crc": 9, "-l": 0,
	} {
		t.Run(flags, func(t *testing.T) {
			packed := codectest.Pipe(t, plain, program, strings.Fields(flags)...)
			codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: checkpoints})
		})
	}
	t.Run("empty", func(t *testing.T) {
		codectest.RoundTrip(t, Codec{}, codectest.Sample{Packed: codectest.Pipe(t, nil, program)})
	})
	t.Run("legacy among frames", func(t *testing.T) {
		plain := plain[:1000]
		legacy := codectest.Pipe(t, plain, program, "-l")
		packed := slices.Concat(legacy, legacy, pack(t, plain, 1000), legacy)
		codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: bytes.Repeat(plain, 4), Packed: packed, Spacing: 1, Checkpoints: 3})
	})
	t.Run("faults in linked blocks", func(t *testing.T) {
		plain := codectest.Text(1, 9000)
		codectest.Faults(t, Codec{}, codectest.Sample{Plain: plain, Packed: codectest.Pipe(t, plain, program, "-B1001", "-BD"), Spacing: 1})
	})
}

func severalFrames(t testing.TB) codectest.Sample {
	s := codectest.Sample{Plain: codectest.Text(1, 8000), Spacing: 1, Checkpoints: 7}
	skippable := []byte("\x5f\x2a\x4d\x18\x02\x00\x00\x00hi")
	for _, piece := range [][]byte{
		skippable, pack(t, s.Plain[:2000], 999, lz4.BlockChecksumOption(true), lz4.ChecksumOption(false)),
		skippable, pack(t, s.Plain[2000:], 999, lz4.SizeOption(6000)),
	} {
		s.Packed = append(s.Packed, piece...)
		s.Ends = append(s.Ends, len(s.Packed))
	}
	return s
}

func TestSeveralFrames(t *testing.T) { codectest.RoundTrip(t, Codec{}, severalFrames(t)) }

func TestFaults(t *testing.T) { codectest.Faults(t, Codec{}, severalFrames(t)) }

func TestChecksumAtEveryLength(t *testing.T) {
	for size := range 70 {
		plain := codectest.Noise(1, size)
		if got, _, err := codectest.Scan(Codec{}, pack(t, plain, 7), readers.Checkpoint{}, 0); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%d bytes: got %d, error %v", size, len(got), err)
		}
	}
}

func TestHeaderIsHeldTo(t *testing.T) {
	for descriptor, want := range map[string]error{
		"\x68\x40\x05\x00\x00\x00\x00\x00\x00\x00": fault.ErrCorrupt,     // declares 5 bytes
		"\x61\x40\x07\x00\x00\x00":                 fault.ErrUnsupported, // needs dictionary 7
	} {
		packed := slices.Concat([]byte("\x04\x22\x4d\x18"+descriptor), []byte{byte(checksum([]byte(descriptor)) >> 8), 0, 0, 0, 0})
		if _, _, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 0); !errors.Is(err, want) {
			t.Errorf("descriptor %x: error is %v, want %v", descriptor, err, want)
		}
	}
}

func FuzzInput(f *testing.F) {
	reference := func(packed []byte) ([]byte, error) { return io.ReadAll(lz4.NewReader(bytes.NewReader(packed))) }
	linked := []byte{0x04, 0x22, 0x4d, 0x18, 0x40, 0x40, byte(checksum([]byte{0x40, 0x40}) >> 8)}
	linked = append(linked, pack(f, codectest.Mixed(1, 900), 300, lz4.ChecksumOption(false))[len(linked):]...)
	codectest.FuzzInput(f, Codec{}, reference, severalFrames(f).Packed, linked)
}

func FuzzState(f *testing.F) { codectest.FuzzState(f, Codec{}, severalFrames(f)) }

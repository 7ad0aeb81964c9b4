package zstd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/testenv"
	"dsfs/readers"
)

// pack makes one frame with the library, ending a block after every so many bytes.
func pack(t testing.TB, plain []byte, blockSize int, options ...zstd.EOption) []byte {
	t.Helper()
	var packed bytes.Buffer
	w, err := zstd.NewWriter(&packed, append(options, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))...)
	if err != nil {
		t.Fatal(err)
	}
	for chunk := range slices.Chunk(plain, blockSize) {
		_, err := w.Write(chunk)
		if err := errors.Join(err, w.Flush()); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func skippable(size int) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte("\x53\x2a\x4d\x18"), uint32(size)), make([]byte, size)...)
}

// frameOf makes a frame with no checksum from whole blocks, and an empty last one.
func frameOf(window int64, blocks ...[]byte) []byte {
	return slices.Concat([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, byte(windowOf(window))}, slices.Concat(blocks...), []byte{1, 0, 0})
}

func raw(content []byte) []byte {
	return append(newBlockHeader(rawBlock, len(content)).append(nil), content...)
}

func unpack(packed []byte) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(64<<20))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(packed, nil)
}

func TestProgram(t *testing.T) {
	program := testenv.Program(t, "zstd")
	for i, flags := range []string{
		"--fast=5", "-1", "-3 --single-thread", "-3 -T2 -B512K", "-3 --no-check", "-7", "-13",
		"-3 --long=27", "-5 --zstd=wlog=10", "-9 --zstd=wlog=17", "-3 --no-compress-literals",
		"-3 --target-compressed-block-size=2000", "-3 --stream-size=700000", "-3 --rsyncable",
	} {
		t.Run(flags, func(t *testing.T) {
			plain := slices.Concat(codectest.Text(uint64(i), 300_000), codectest.Mixed(uint64(i), 400_000))
			packed := codectest.Pipe(t, plain, program, strings.Fields(flags)...)
			codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 100_000, Checkpoints: 5})
		})
	}
	t.Run("-19", func(t *testing.T) {
		plain := codectest.Text(1, 400_000)
		packed := codectest.Pipe(t, plain, program, "-19")
		codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: 3})
	})
}

func TestLibraryEncoder(t *testing.T) {
	for level, window := range map[zstd.EncoderLevel]int{
		zstd.SpeedFastest: 1 << 10, zstd.SpeedDefault: 1 << 20, zstd.SpeedBetterCompression: 1 << 12, zstd.SpeedBestCompression: 1 << 15,
	} {
		plain := codectest.Mixed(uint64(level), 60_000)
		packed := pack(t, plain, 3000, zstd.WithEncoderLevel(level), zstd.WithWindowSize(window))
		codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 5000, Checkpoints: 11})
	}
}

// In fixed-width records nearly every match repeats the last offset, so the
// other two recent offsets date from long before each checkpoint.
func TestOffsetsSetLongAgo(t *testing.T) {
	text := codectest.Text(1, 200_000)
	plain := slices.Clone(text)
	for _, b := range codectest.Noise(1, 100_000) {
		plain = append(append(plain, "a fixed prefix "...), b)
	}
	plain = append(plain, text[:50_000]...)
	packed := pack(t, plain, maxBlock, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(maxBlock))
	codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 4 * maxBlock, Checkpoints: 3})
}

func TestEmptyBlocks(t *testing.T) {
	noSequences := appendBlock(nil, []byte{0, 0})
	run := append(newBlockHeader(runBlock, 700).append(nil), 'x')
	emptyRun := append(newBlockHeader(runBlock, 0).append(nil), 'x')
	var blocks [][]byte
	for i := range 8 {
		blocks = append(blocks, raw(nil), raw(codectest.Noise(uint64(i), 900)), noSequences, emptyRun,
			appendBlock(nil, offsetBlock(uint32(100*i+1))), noSequences, run)
	}
	packed := frameOf(1<<10, blocks...)
	plain, err := unpack(packed)
	if err != nil {
		t.Fatal(err)
	}
	codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: 24})
}

// A coded offset of 3 with no literals means one less than the latest, which here runs down to 0.
func TestOffsetLessOne(t *testing.T) {
	lessOne := appendBlock(nil, offsetBlock(0))
	packed := frameOf(1<<10, raw([]byte("abcdef")), appendBlock(nil, offsetBlock(3)), raw([]byte("gh")),
		lessOne, raw([]byte("ij")), lessOne, raw([]byte("kl")), lessOne, raw([]byte("mn")), lessOne)
	plain, err := unpack(packed)
	if err != nil {
		t.Fatal(err)
	}
	codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: 9})
}

func TestNoCheckpointWithUnknownOffsets(t *testing.T) {
	c := &candidate{state: *newState(frameHeader{}), done: make(chan struct{})}
	b := &block{restart: true}
	if err := c.state.entropy.read(offsetBlock(5), &b.section); err != nil {
		t.Fatal(err)
	}
	var m marker
	for _, step := range []task{{parse: b}, {open: c}, {close: c}} {
		m.do(step)
	}
	if c.err != nil || c.checkpoint.State != nil {
		t.Errorf("one new offset of three gave state %x, error %v", c.checkpoint.State, c.err)
	}
}

// severalFrames starts with a skippable frame, as pzstd's output does.
func severalFrames(t testing.TB) codectest.Sample {
	s := codectest.Sample{Plain: codectest.Text(2, 24_000), Spacing: 2000, Checkpoints: 8}
	for _, piece := range [][]byte{
		skippable(4), pack(t, s.Plain[:3000], 1000), pack(t, nil, 1), skippable(0),
		pack(t, s.Plain[3000:], 1000, zstd.WithWindowSize(4096)), skippable(40),
	} {
		s.Packed = append(s.Packed, piece...)
		s.Ends = append(s.Ends, len(s.Packed))
	}
	return s
}

func TestSeveralFrames(t *testing.T) { codectest.RoundTrip(t, Codec{}, severalFrames(t)) }

func TestFaults(t *testing.T) { codectest.Faults(t, Codec{}, severalFrames(t)) }

func TestEmptyFile(t *testing.T) {
	codectest.RoundTrip(t, Codec{}, codectest.Sample{Packed: pack(t, nil, 1)})
}

func TestDeclaredSize(t *testing.T) {
	content := codectest.Noise(1, 1000)
	for declared, sound := range map[uint32]bool{4999: false, 5000: true, 5001: false} {
		packed := slices.Concat(binary.LittleEndian.AppendUint32([]byte("\x28\xb5\x2f\xfd\x80\x00"), declared),
			bytes.Repeat(raw(content), 5), []byte{1, 0, 0})
		_, marks, _ := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 1)
		for _, from := range []readers.Checkpoint{{}, marks[0]} {
			if _, _, err := codectest.Scan(Codec{}, packed, from, 1); sound && err != nil || !sound && !errors.Is(err, fault.ErrCorrupt) {
				t.Errorf("5000 bytes declared as %d, from %d: error is %v", declared, from.Out, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		packed []byte
		kind   error
		says   string
	}{
		{[]byte("\x28\xb5\x2f\xfd\x01\x00\x07\x01\x00\x00"), fault.ErrUnsupported, "dictionary 7"},
		{frameOf(4 << 30), fault.ErrLimit, "2.0 GiB"},
		{[]byte("<html>"), fault.ErrCorrupt, "not a zstd frame"},
	} {
		if _, err := codectest.Replay(Codec{}, test.packed, readers.Checkpoint{}); !errors.Is(err, test.kind) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%q: error is %v, want %v naming %q", test.packed, err, test.kind, test.says)
		}
	}
}

func TestLongestWindow(t *testing.T) {
	program, plain := testenv.Program(t, "zstd"), codectest.Text(1, 300_000)
	for _, test := range []struct {
		flags       string
		least, most int64
	}{
		{"--long=31 --single-thread", 2 << 30, 2<<30 + 4<<20},
		{"--long=31 --single-thread --stream-size=300000", 300_000, 4 << 20},
	} {
		var out bytes.Buffer
		var reserved int64
		job := codectest.NewJob(readers.Checkpoint{}, &out)
		job.Mark = func(readers.Checkpoint) error { return nil }
		job.Reserve = func(bytes int64) error { reserved = bytes; return nil }
		err := Codec{}.Decode(bytes.NewReader(codectest.Pipe(t, plain, program, strings.Fields(test.flags)...)), job)
		if err != nil || !bytes.Equal(out.Bytes(), plain) || reserved < test.least || reserved > test.most {
			t.Errorf("%s: %d bytes, %d reserved, error %v", test.flags, out.Len(), reserved, err)
		}
	}
}

func TestCheckpointsKeepToTheBudget(t *testing.T) {
	plain := bytes.Repeat(codectest.Text(1, 3<<20), 12)
	packed := codectest.Pipe(t, plain, testenv.Program(t, "zstd"), "-1", "-T2")
	_, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 0)
	if err != nil || len(marks) < 2 {
		t.Fatalf("%d checkpoints, error %v", len(marks), err)
	}
	total := 0
	for _, mark := range marks {
		total += len(mark.State)
		if mark.Out%innerSpan != 0 {
			t.Errorf("checkpoint at %d is off the grid", mark.Out)
		}
	}
	if total > len(packed)*15/1000 {
		t.Errorf("checkpoints take %d bytes for %d of input", total, len(packed))
	}
	if got, err := codectest.Replay(Codec{}, packed, marks[0]); err != nil || !bytes.Equal(got, plain[marks[0].Out:]) {
		t.Errorf("replay gave %d bytes, error %v", len(got), err)
	}
}

// When short matches copy a whole window, logging them takes more memory than was reserved.
func TestDearCandidateIsDropped(t *testing.T) {
	const window = maxBlock
	filler := raw(codectest.Noise(1, window))
	copies := bytes.Repeat(appendBlock(nil, offsetBlock(window)), window/3)
	packed := frameOf(window, filler, copies, filler, filler)
	plain, err := unpack(packed)
	if err != nil {
		t.Fatal(err)
	}
	got, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, window)
	if err != nil || !bytes.Equal(got, plain) || len(marks) == 0 || marks[0].Out == window {
		t.Fatalf("%d of %d bytes, %d checkpoints, error %v", len(got), len(plain), len(marks), err)
	}
	if got, err := codectest.Replay(Codec{}, packed, marks[0]); err != nil || !bytes.Equal(got, plain[marks[0].Out:]) {
		t.Errorf("replay gave %d bytes, error %v", len(got), err)
	}
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// This also pins the library's habit that frame relies on: a block's output
// is written whole, before the next block is read.
func TestReplayReadsOneBlockAtATime(t *testing.T) {
	packed := pack(t, codectest.Text(1, 50_000), 5000)
	_, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 1)
	if err != nil || len(marks) != 10 {
		t.Fatalf("%d checkpoints, error %v", len(marks), err)
	}
	in, next := bytes.NewReader(packed[marks[0].In:]), marks[1:]
	err = Codec{}.Decode(in, codectest.NewJob(marks[0], writerFunc(func(p []byte) (int, error) {
		if read := int64(len(packed) - in.Len()); len(p) != 5000 || read != next[0].In {
			t.Errorf("wrote %d bytes having read to %d; the block has 5000 and ends at %d", len(p), read, next[0].In)
		}
		next = next[1:]
		return len(p), nil
	})))
	if err != nil || len(next) > 0 {
		t.Errorf("%d blocks not written, error %v", len(next), err)
	}
}

func FuzzInput(f *testing.F) {
	codectest.FuzzInput(f, Codec{}, unpack, severalFrames(f).Packed,
		pack(f, codectest.Mixed(1, 3000), 400, zstd.WithWindowSize(1024), zstd.WithEncoderCRC(false)),
		pack(f, codectest.Text(1, 6000), 1500, zstd.WithWindowSize(4096), zstd.WithEncoderCRC(false)),
		frameOf(1024, raw([]byte("0123456789")), appendBlock(nil, offsetBlock(7)), appendBlock(nil, offsetBlock(2))))
}

func FuzzState(f *testing.F) { codectest.FuzzState(f, Codec{}, severalFrames(f)) }

func BenchmarkDecode(b *testing.B) {
	plain := codectest.Text(1, 64<<20)
	packed := codectest.Pipe(b, plain, testenv.Program(b, "zstd"), "-3", "-T2")
	_, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 0)
	if err != nil {
		b.Fatal(err)
	}
	run := func(name string, size int, job readers.Job, want error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				if err := (Codec{}).Decode(bytes.NewReader(packed[job.From.In:]), job); !errors.Is(err, want) {
					b.Fatal(err)
				}
			}
		})
	}
	job := codectest.NewJob(readers.Checkpoint{}, io.Discard)
	run("replay", len(plain), job, nil)
	job.Mark = func(readers.Checkpoint) error { return nil }
	run("scan", len(plain), job, nil)
	run("first block", maxBlock, codectest.NewJob(marks[0], writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })), io.ErrClosedPipe)
}

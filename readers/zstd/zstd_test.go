package zstd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"runtime"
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

func blockOf(kind blockKind, size int, body ...byte) []byte {
	header := size<<3 | int(kind)<<1
	return append([]byte{byte(header), byte(header >> 8), byte(header >> 16)}, body...)
}

func raw(content []byte) []byte { return blockOf(rawBlock, len(content), content...) }

func compressed(body []byte) []byte { return blockOf(compressedBlock, len(body), body...) }

// offsetBlock is the body of a block with no literals and one match of three bytes.
// An offset of 0 stands for one less than the latest.
func offsetBlock(offset uint32) []byte {
	const modes = byte(oneSymbolTable<<6 | oneSymbolTable<<4 | oneSymbolTable<<2)
	value := offset + 3
	symbol := bits.Len32(value) - 1
	// The value's top bit is implied by the symbol, and so serves to mark the stream's start.
	body := binary.LittleEndian.AppendUint32([]byte{0, 1, modes, 0, byte(symbol), 0}, value)
	return body[:6+symbol/8+1]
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
			eachLoops(t, func(t *testing.T) {
				codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 100_000, Checkpoints: 5})
			})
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
		eachLoops(t, func(t *testing.T) {
			codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 5000, Checkpoints: 11})
		})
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
	noSequences := compressed([]byte{0, 0})
	run := blockOf(runBlock, 700, 'x')
	emptyRun := blockOf(runBlock, 0, 'x')
	var blocks [][]byte
	for i := range 8 {
		blocks = append(blocks, raw(nil), raw(codectest.Noise(uint64(i), 900)), noSequences, emptyRun,
			compressed(offsetBlock(uint32(100*i+1))), noSequences, run)
	}
	packed := frameOf(1<<10, blocks...)
	plain, err := unpack(packed)
	if err != nil {
		t.Fatal(err)
	}
	codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: 24})
}

// A coded offset of 3 with no literals means one less than the latest, which may not reach 0.
func TestOffsetLessOne(t *testing.T) {
	lessOne := compressed(offsetBlock(0))
	blocks := [][]byte{raw([]byte("abcdef")), compressed(offsetBlock(3)), raw([]byte("gh")), lessOne, raw([]byte("ij")), lessOne}
	packed := frameOf(1<<10, blocks...)
	eachLoops(t, func(t *testing.T) {
		codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: []byte("abcdefdefghghgijjjj"), Packed: packed, Spacing: 1, Checkpoints: 6})
		if _, err := codectest.Replay(Codec{}, frameOf(1<<10, append(blocks, lessOne)...), readers.Checkpoint{}); !codectest.Corrupt(err) {
			t.Errorf("an offset of 0: error is %v", err)
		}
	})
}

// The ring may still hold an earlier frame, or another file.
func TestMatchCannotLeaveItsWindow(t *testing.T) {
	filler := raw(codectest.Noise(1, 1000))
	eachLoops(t, func(t *testing.T) {
		for name, packed := range map[string][]byte{
			"before the frame":    slices.Concat(frameOf(1<<10, filler), frameOf(1<<10, raw([]byte("ab")), compressed(offsetBlock(3)))),
			"beyond the window":   frameOf(1<<10, filler, filler, compressed(offsetBlock(1025))),
			"like a placeholder":  frameOf(1<<10, filler, compressed(offsetBlock(placeholders[0]))),
			"the largest offset":  frameOf(1<<10, filler, compressed(offsetBlock(1<<32-4))),
			"a block that is big": frameOf(1<<10, blockOf(runBlock, 1025, 'x')),
		} {
			if _, err := codectest.Replay(Codec{}, packed, readers.Checkpoint{}); !codectest.Corrupt(err) {
				t.Errorf("%s: error is %v", name, err)
			}
		}
	})
}

// Lengths over 65,535 are stored in pieces, and matches may overlap their output.
func TestLongAndOverlappingSequences(t *testing.T) {
	noise := codectest.Noise(1, 100_000)
	plain := slices.Concat(noise, noise[:30_000], noise, make([]byte, 300_000))
	for period := 1; period < 70; period++ {
		plain = append(plain, bytes.Repeat(noise[100*period:][:period], 5+period%7*40)...)
	}
	packed := codectest.Pipe(t, plain, testenv.Program(t, "zstd"), "-5")
	eachLoops(t, func(t *testing.T) {
		codectest.RoundTrip(t, Codec{}, codectest.Sample{Plain: plain, Packed: packed, Spacing: 1, Checkpoints: 3})
	})
}

// The ring grows, wraps, and is kept for a frame with another window.
func TestWindowsOfSeveralSizes(t *testing.T) {
	text := codectest.Text(1, 1<<20)
	var plain, packed []byte
	for _, frame := range []struct{ log, copies int }{{17, 1}, {23, 10}, {19, 2}} {
		var content []byte
		for i := range frame.copies {
			content = slices.Concat(content, text[1000*i:], codectest.Noise(uint64(i), 5000))
		}
		plain = append(plain, content...)
		packed = append(packed, pack(t, content, maxBlock, zstd.WithWindowSize(1<<frame.log))...)
	}
	got, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 1500<<10)
	if err != nil || !bytes.Equal(got, plain) || len(marks) < 8 {
		t.Fatalf("%d of %d bytes, %d checkpoints, error %v", len(got), len(plain), len(marks), err)
	}
	for _, mark := range marks {
		if got, err := codectest.Replay(Codec{}, packed, mark); err != nil || !bytes.Equal(got, plain[mark.Out:]) {
			t.Errorf("replay from %d gave %d bytes, error %v", mark.Out, len(got), err)
		}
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

func TestFaults(t *testing.T) {
	eachLoops(t, func(t *testing.T) { codectest.Faults(t, Codec{}, severalFrames(t)) })
}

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

func TestLongestWindowCostsOnlyWhatIsUsed(t *testing.T) {
	program := testenv.Program(t, "zstd")
	for _, test := range []struct {
		size int
		most int64
	}{{300_000, 4 << 20}, {5 << 20, 10 << 20}} {
		plain := codectest.Text(1, test.size)
		var out bytes.Buffer
		var reserved int64
		job := codectest.NewJob(readers.Checkpoint{}, &out)
		job.Workers = 1
		job.Mark = func(readers.Checkpoint) error { return nil }
		job.Reserve = func(bytes int64) error {
			reserved = max(reserved, bytes)
			return nil
		}
		err := Codec{}.Decode(bytes.NewReader(codectest.Pipe(t, plain, program, "-1", "--long=31", "--single-thread")), job)
		if err != nil || !bytes.Equal(out.Bytes(), plain) || reserved < int64(test.size) || reserved > test.most {
			t.Errorf("%d of %d bytes, %d reserved, error %v", out.Len(), test.size, reserved, err)
		}
	}
}

func TestRefusalNamesTheWholeWindow(t *testing.T) {
	var asked int64
	job := codectest.NewJob(readers.Checkpoint{}, io.Discard)
	job.Reserve = func(bytes int64) error {
		asked = bytes
		if bytes > 20<<20 {
			return fault.ErrLimit
		}
		return nil
	}
	packed := frameOf(maxWindow, bytes.Repeat(blockOf(runBlock, maxBlock, 'x'), 200))
	if err := (Codec{}).Decode(bytes.NewReader(packed), job); !errors.Is(err, fault.ErrLimit) || asked < maxWindow {
		t.Errorf("last asked for %d bytes, error %v", asked, err)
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

func TestCandidateWithoutMemoryIsDropped(t *testing.T) {
	const window = 1 << 20
	noise := codectest.Noise(1, window-1000)
	plain := slices.Concat(noise, noise, codectest.Noise(2, 2*window))
	packed := pack(t, plain, maxBlock, zstd.WithWindowSize(window), zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	var out bytes.Buffer
	var marks []readers.Checkpoint
	job := codectest.NewJob(readers.Checkpoint{}, &out)
	job.Spacing = window
	job.Workers = 1
	job.TryReserve = func(bytes int64) bool { return bytes < 4700<<10 }
	job.Mark = func(mark readers.Checkpoint) error {
		marks = append(marks, mark)
		return nil
	}
	err := Codec{}.Decode(bytes.NewReader(packed), job)
	if err != nil || !bytes.Equal(out.Bytes(), plain) || len(marks) == 0 || marks[0].Out == window {
		t.Fatalf("%d of %d bytes, %d checkpoints, error %v", out.Len(), len(plain), len(marks), err)
	}
	if got, err := codectest.Replay(Codec{}, packed, marks[0]); err != nil || !bytes.Equal(got, plain[marks[0].Out:]) {
		t.Errorf("replay gave %d bytes, error %v", len(got), err)
	}
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestReadsNothingAheadThatIsNotAtHand(t *testing.T) {
	packed := pack(t, codectest.Text(1, 50_000), 5000)
	_, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 1)
	if err != nil || len(marks) != 10 {
		t.Fatalf("%d checkpoints, error %v", len(marks), err)
	}
	in, next := bytes.NewReader(packed[marks[0].In:]), marks[1:]
	job := codectest.NewJob(marks[0], writerFunc(func(p []byte) (int, error) {
		if read := int64(len(packed) - in.Len()); len(p) != 5000 || read != next[0].In {
			t.Errorf("wrote %d bytes having read to %d; the block has 5000 and ends at %d", len(p), read, next[0].In)
		}
		next = next[1:]
		return len(p), nil
	}))
	job.AtHand = func(int) bool { return false }
	err = Codec{}.Decode(in, job)
	if err != nil || len(next) > 0 {
		t.Errorf("%d blocks not written, error %v", len(next), err)
	}
}

func FuzzInput(f *testing.F) {
	codectest.FuzzInput(f, Codec{}, unpack, severalFrames(f).Packed,
		pack(f, codectest.Mixed(1, 3000), 400, zstd.WithWindowSize(1024), zstd.WithEncoderCRC(false)),
		pack(f, codectest.Text(1, 6000), 1500, zstd.WithWindowSize(4096), zstd.WithEncoderCRC(false)),
		frameOf(1024, raw([]byte("0123456789")), compressed(offsetBlock(7)), compressed(offsetBlock(2))))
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
	job.Workers = 1
	run("replay", len(plain), job, nil)
	job.Mark = func(readers.Checkpoint) error { return nil }
	run("scan", len(plain), job, nil)
	restore := useLoops(portableLoops)
	run("portable scan", len(plain), job, nil)
	restore()
	job.Workers = runtime.GOMAXPROCS(0)
	run("scan with helpers", len(plain), job, nil)
	run("first block", maxBlock, codectest.NewJob(marks[0], writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })), io.ErrClosedPipe)
}

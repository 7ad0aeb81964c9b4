package zip

import (
	"bytes"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

// fuzzState replaces the first size bytes of a checkpoint's State; a shorter
// replacement ends it. A scan from there must give the right bytes if valid says
// so, and else be refused.
func fuzzState(f *testing.F, codec readers.Codec, s codectest.Sample, size int, valid func(readers.Checkpoint) bool) {
	marks := s.Marks(f, codec)
	for i, mark := range marks {
		if !valid(mark) {
			f.Fatalf("the checkpoint at %d has the state %x", mark.Out, mark.State)
		}
		f.Add(uint(i), mark.State[:size])
		f.Add(uint(i+1), mark.State[:size])
		f.Add(uint(i), mark.State[:size-1])
		f.Add(uint(i), append([]byte{^mark.State[0]}, mark.State[1:size]...))
	}
	f.Fuzz(func(t *testing.T, i uint, state []byte) {
		from := marks[i%uint(len(marks))]
		if len(state) >= size {
			state = slices.Concat(state[:size], from.State[size:])
		}
		from.State = state
		got, _, err := codectest.Scan(codec, s.Packed, from, s.Spacing)
		if !valid(from) {
			if !errors.Is(err, fault.ErrCorrupt) {
				t.Fatalf("from %d with state %x: got %v", from.Out, state, err)
			}
		} else if err != nil || !bytes.Equal(got, s.Plain[from.Out:]) {
			t.Fatalf("from %d with state %x: got %d bytes and %v", from.Out, state, len(got), err)
		}
	})
}

func FuzzStoredState(f *testing.F) {
	plain := codectest.Text(1, 400)
	codec := stored{crc32.ChecksumIEEE(plain), int64(len(plain))}
	fuzzState(f, codec, codectest.Sample{Plain: plain, Packed: plain, Spacing: 100}, 4, func(from readers.Checkpoint) bool {
		return bytes.Equal(from.State, le.AppendUint32(nil, crc32.ChecksumIEEE(plain[:from.Out])))
	})
}

func FuzzCheckedState(f *testing.F) {
	s := codectest.Sample{Plain: codectest.Text(1, 4000), Spacing: 500}
	for frame := range slices.Chunk(s.Plain, 1000) {
		s.Packed = append(s.Packed, archivetest.Zstd(f, frame)...)
	}
	codec, _ := Content{Method: methodZstd, CRC: crc32.ChecksumIEEE(s.Plain)}.Codec()
	fuzzState(f, codec, s, checkedStateSize, func(from readers.Checkpoint) bool {
		if len(from.State) < checkedStateSize {
			return false
		}
		crc, reach := le.Uint32(from.State), int64(le.Uint64(from.State[4:]))
		return reach >= from.Out && crc == crc32.ChecksumIEEE(s.Plain[:min(reach, int64(len(s.Plain)))])
	})
}

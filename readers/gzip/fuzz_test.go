package gzip

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	library "github.com/klauspost/compress/gzip"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

func libraryGunzip(packed []byte) ([]byte, error) {
	r, err := library.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func FuzzGzip(f *testing.F) {
	text := codectest.Text(1, 600)
	codectest.FuzzInput(f, Codec{}, libraryGunzip,
		member(f, text, 6),
		member(f, bytes.Repeat(text, 200), 9),
		slices.Concat(member(f, text[:40], 0), frame(fullHeader(3), deflate(f, text, 1), text), make([]byte, 3)))
}

// FuzzInflate has no checksum in its way. Both loops must accept exactly what
// the library does, and give the same bytes.
func FuzzInflate(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(randomStream(seed, 2, 2000).packed)
		f.Add(deflate(f, codectest.Mixed(seed, 1500), 3*int(seed)))
	}
	native := fastLoop
	f.Fuzz(func(t *testing.T, packed []byte) {
		if len(packed) > 4<<10 {
			t.Skip("could decode to more than the reference reads")
		}
		defer func() { fastLoop = native }()
		want, wantErr := libraryInflate(packed)
		for _, loop := range []func(*tables, []byte, int, []byte, int, int, int) (int, int){native, portableLoop} {
			fastLoop = loop
			got, err := codectest.Replay(Deflate{}, packed, readers.Checkpoint{})
			if wantErr == nil && (err != nil || !bytes.Equal(got, want)) || wantErr != nil && !errors.Is(err, fault.ErrCorrupt) {
				t.Fatalf("got %d bytes and %v, want %d and %v", len(got), err, len(want), wantErr)
			}
		}
	})
}

func FuzzState(f *testing.F) {
	codectest.FuzzState(f, Codec{}, codectest.Sample{Packed: member(f, codectest.Mixed(1, 100_000), 6), Spacing: 1000})
}

// FuzzStateBody reaches the parser that compression hides from FuzzState.
func FuzzStateBody(f *testing.F) {
	packed := member(f, codectest.Text(1, 3000), 6)
	_, marks, err := codectest.Scan(Codec{}, packed, readers.Checkpoint{}, 1000)
	if err != nil {
		f.Fatal(err)
	}
	mark := marks[0]
	body, err := libraryInflate(mark.State[stateHeadSize:])
	if err != nil {
		f.Fatal(err)
	}
	f.Add(mark.State[1], body)
	f.Add(byte(storedBlock<<3), []byte{9, 1, 5, 2, 'a', 'b'})
	f.Fuzz(func(t *testing.T, flags byte, body []byte) {
		body = body[:min(len(body), 1<<16-1)]
		size := []byte{byte(len(body)), byte(len(body) >> 8)}
		from := mark
		from.State = slices.Concat(mark.State[:stateHeadSize], []byte{1, size[0], size[1], ^size[0], ^size[1]}, body)
		from.State[1] = flags
		// Not through Decode, which would turn a panic into an error.
		err := new(decoder).run(bytes.NewReader(packed[from.In:]), codectest.NewJob(from, io.Discard), (*decoder).members)
		if err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

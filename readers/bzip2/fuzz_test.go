package bzip2

import (
	"bytes"
	library "compress/bzip2"
	"errors"
	"io"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

func libraryDecode(packed []byte) ([]byte, error) {
	return io.ReadAll(library.NewReader(bytes.NewReader(packed)))
}

func FuzzBzip2(f *testing.F) {
	codectest.FuzzInput(f, Codec{}, libraryDecode,
		streams(f, 300).Packed, streams(f, 50, 0, 200, 1, 80).Packed, pack(f, spelling(blockMagic, 200), "bzip2"))
}

// FuzzBlock gives each block the checksum of whatever it decodes to, so that
// mutated blocks get as far as being compared with the library.
func FuzzBlock(f *testing.F) {
	const header, checksumEnd = "BZh11AY&SY", 14
	for _, plain := range [][]byte{codectest.Text(1, 400), codectest.Mixed(1, 900), bytes.Repeat([]byte("abcccccc"), 5000)} {
		f.Add(pack(f, plain, "bzip2 -1")[checksumEnd:])
	}
	b := new(block)
	f.Fuzz(func(t *testing.T, body []byte) {
		packed := append([]byte(header+"\x00\x00\x00\x00"), body...)
		in := newInput(bytes.NewReader(packed), 0)
		in.bits(32)
		b.text = nil
		if err := b.decode(in); err != nil && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, fault.ErrUnsupported) {
			t.Fatal(err)
		}
		if len(b.text) == 0 || len(b.text) > levelSize {
			return
		}
		crc := uint64(b.checksum())
		packed = append(packed[:(in.offset()+7)/8], make([]byte, 10)...)
		put(packed, 8*len(header), crc, 32)
		put(packed, int(in.offset()), endMagic, magicBits)
		put(packed, int(in.offset())+magicBits, crc, 32)

		got, _, err := scan(packed, 1)
		if err != nil {
			t.Fatal(err)
		}
		plain, resumes := expandPlainly(b.text)
		if !bytes.Equal(got, plain) {
			t.Fatalf("got %d bytes, but the runs make %d", len(got), len(plain))
		} else if resumes {
			return // unlike the bzip2 program, the library then loses a byte of each run
		}
		// The library makes its own sense of a code with unused bit patterns. An
		// overfull code has none, and no table: only a surplus selector can name it.
		for _, selector := range b.selectors {
			if c := &b.codes[selector]; !c.overfull && c.short[len(c.short)-1] == 0 && c.long(1<<64-1)>>6 == noSymbol {
				return
			}
		}
		want, err := libraryDecode(packed)
		// Unlike the bzip2 program, it also minds a bad code that no selector picks.
		if err != nil && strings.Contains(err.Error(), "Huffman tree") {
			return
		}
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %d bytes, the library %d and %v", len(got), len(want), err)
		}
	})
}

// expandPlainly is the model of expand. It also reports whether a run resumes
// for three bytes after a count of 0, which no encoder writes.
func expandPlainly(text []byte) (plain []byte, resumes bool) {
	for len(text) > 0 {
		if len(text) <= runStart || bytes.Count(text[:runStart], text[:1]) < runStart {
			plain, text = append(plain, text[0]), text[1:]
			continue
		}
		plain = append(plain, bytes.Repeat(text[:1], runStart+int(text[runStart]))...)
		resumes = resumes || bytes.HasPrefix(text[runStart:], []byte{0, text[0], text[0], text[0]})
		text = text[runStart+1:]
	}
	return plain, resumes
}

// put overwrites bits of packed, from bit pos on.
func put(packed []byte, pos int, value uint64, bits int) {
	for i := range bits {
		at, shift := (pos+i)/8, 7-(pos+i)%8
		packed[at] = packed[at]&^(1<<shift) | byte(value>>(bits-1-i)&1)<<shift
	}
}

func FuzzState(f *testing.F) {
	s := streams(f, 300, 200, 100)
	s.Spacing = 1
	codectest.FuzzState(f, Codec{}, s)
}

func BenchmarkBlock(b *testing.B) {
	plain := codectest.Text(1, maxBlockSize-1000)
	packed := pack(b, plain, "bzip2 -9")
	for name, decode := range map[string]func() ([]byte, error){
		"replay":  func() ([]byte, error) { return codectest.Replay(Codec{}, packed, readers.Checkpoint{}) },
		"library": func() ([]byte, error) { return libraryDecode(packed) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plain)))
			for b.Loop() {
				if _, err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

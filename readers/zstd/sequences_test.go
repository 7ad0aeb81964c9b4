package zstd

import (
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/testkit/codectest"
)

// firstBlock returns the body of the one block that plain compresses to.
func firstBlock(t testing.TB, plain []byte) []byte {
	const frameHeader, blockHeaderSize = 6, 3
	packed := pack(t, plain, maxBlock, zstd.WithEncoderCRC(false))[frameHeader:]
	return packed[blockHeaderSize:][:blockHeader(littleEndian(packed[:blockHeaderSize])).stored()]
}

// loops is the inner loops that parse can use. With the last, it does all the work itself.
var loops = map[string]func(*[fieldCount]table, *backward, *states, []sequence) int{
	"chosen":   fastLoop,
	"portable": portableFastLoop,
	"none":     func(*[fieldCount]table, *backward, *states, []sequence) int { return 0 },
}

// FuzzBlock reaches the parsers with blocks that the library would refuse first.
func FuzzBlock(f *testing.F) {
	f.Add(firstBlock(f, codectest.Text(1, 200)))
	f.Add(firstBlock(f, codectest.Text(1, 3000)))
	f.Add(firstBlock(f, codectest.Mixed(1, 20_000)))
	f.Add(offsetBlock(1 << 30))
	f.Fuzz(func(t *testing.T, body []byte) {
		defer func() { fastLoop = loops["chosen"] }()
		var e entropy
		var s section
		var p parser
		if e.read(body, &s) != nil || s.count == 0 {
			return
		}
		fastLoop = loops["none"]
		want, err := new(parser).parse(&s)
		for name, loop := range loops {
			fastLoop = loop
			if got, _ := p.parse(&s); !slices.Equal(got, want) {
				t.Fatalf("the %s loop gives other sequences", name)
			}
		}
		if err != nil {
			return
		}
		// The last sequence and the tables must survive the trip through a checkpoint.
		want = want[len(want)-1:]
		saved := state{entropy: e, last: lastSequence{stream: p.codeLast()}}
		if err := new(entropy).read(saved.lastSequenceBlock(), &s); err != nil {
			t.Fatal(err)
		}
		if got, err := p.parse(&s); err != nil || !slices.Equal(got, want) {
			t.Fatalf("last sequence %v came back as %v, error %v", want, got, err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	defer func() { fastLoop = loops["chosen"] }()
	var s section
	var p parser
	if err := new(entropy).read(firstBlock(b, codectest.Text(1, maxBlock)), &s); err != nil {
		b.Fatal(err)
	}
	for name, loop := range loops {
		b.Run(name, func(b *testing.B) {
			fastLoop = loop
			b.SetBytes(maxBlock)
			for b.Loop() {
				if _, err := p.parse(&s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

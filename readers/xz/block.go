package xz

import (
	"errors"
	"hash"
	"io"
	"math/bits"

	"github.com/ulikunitz/xz/lzma"

	"dsfs/readers/internal/framing"
)

// fixedMemory covers the buffers and the library's tables.
const fixedMemory = 1 << 20

// buffers is the memory that a job uses beside the library's dictionary.
type buffers struct {
	in, out [64 << 10]byte
}

// dictionaryMemory is what the library needs for a dictionary of a given size. It
// grows one by doubling, so the last step holds the old one too.
func dictionaryMemory(size int64) int64 { return size * 3 / 2 }

// blockDecoder decodes blocks one after another.
type blockDecoder struct {
	in     *framing.Input
	out    io.Writer
	verify bool // the checksums
	// reserve is told what the dictionary is about to grow to, and the most that it can.
	reserve func(size, most int64) error

	buffers *buffers
	lzma    *lzma.Reader2 // of the current block
}

// decode decodes what follows a block's header, and returns its data's two sizes.
func (d *blockDecoder) decode(header blockHeader, id checkID) (compressed, decoded int64, err error) {
	if err := d.reserve(lzma.MinDictCap, header.dictionary); err != nil {
		return 0, 0, err
	}
	if d.buffers == nil {
		d.buffers = new(buffers)
	}
	check := checks[id]
	var sum hash.Hash
	if check.new != nil && d.verify {
		sum = check.new()
	}

	start := d.in.Offset()
	if decoded, err = d.decodeChunks(header, sum); err != nil {
		return 0, 0, err
	}
	compressed = d.in.Offset() - start
	if !fits(compressed, header.compressed) || !fits(decoded, header.decoded) {
		return 0, 0, d.in.Corrupt(wrongSize)
	}
	if err := expect(d.in, padding(compressed), "damaged xz block padding"); err != nil {
		return 0, 0, err
	}
	if sum != nil {
		err = expect(d.in, check.stored(sum), "xz checksum does not match")
	} else {
		err = d.in.Fill(d.buffers.in[:check.size])
	}
	return compressed, decoded, err
}

const wrongSize = "xz block does not have the size that it declares"

// fits reports whether a size is the declared one, which is -1 if there is none.
func fits(size, declared int64) bool { return declared < 0 || size == declared }

// decodeChunks decodes a block's LZMA2 data and returns its decoded size.
func (d *blockDecoder) decodeChunks(header blockHeader, sum hash.Hash) (decoded int64, err error) {
	source := &chunks{in: d.in, buffer: d.buffers.in[:]}
	source.announce = func(total int64) error {
		if header.decoded >= 0 && total > header.decoded {
			return d.in.Corrupt(wrongSize)
		}
		// The dictionary holds no more than has been decoded, to the next power of two.
		return d.reserve(min(1<<bits.Len64(uint64(total)), header.dictionary), header.dictionary)
	}
	d.lzma = nil
	d.lzma, err = lzma.Reader2Config{DictCap: int(header.dictionary)}.NewReader2(source)
	for err == nil {
		// Asking for more than the current chunk holds would fetch the next before this one is written.
		wanted := max(source.decoded-decoded, 1)
		var n int
		n, err = d.lzma.Read(d.buffers.out[:min(wanted, int64(len(d.buffers.out)))])
		if n == 0 {
			continue
		}
		p := d.buffers.out[:n]
		for i := range header.deltas {
			header.deltas[i].undo(p)
		}
		if _, err := d.out.Write(p); err != nil {
			return 0, err
		}
		if sum != nil {
			sum.Write(p)
		}
		decoded += int64(n)
	}
	switch {
	case source.err != nil:
		return 0, source.err
	case !errors.Is(err, io.EOF):
		return 0, d.in.Corrupt("xz: %v", err)
	case !source.ended || decoded != source.decoded:
		return 0, d.in.Corrupt("xz chunk does not have the size that it declares")
	}
	return decoded, nil
}

// delta undoes the filter that stores each byte's difference from an earlier one.
type delta struct {
	distance, at uint8 // both wrap, so a distance of 256 is 0
	history      [256]byte
}

func (d *delta) undo(p []byte) {
	for i := range p {
		p[i] += d.history[d.at-d.distance]
		d.history[d.at] = p[i]
		d.at++
	}
}

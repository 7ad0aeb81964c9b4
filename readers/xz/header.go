package xz

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/ulikunitz/xz/lzma"

	"dsfs/internal/base/fault"
)

const deltaFilter, lzma2Filter = 0x03, 0x21

// executableFilters are the BCJ filters, which rewrite addresses in machine code.
var executableFilters = map[int64]string{
	4: "x86", 5: "PowerPC", 6: "IA-64", 7: "ARM", 8: "ARM-Thumb", 9: "SPARC", 10: "ARM64", 11: "RISC-V",
}

// blockHeader is what a block declares about itself.
type blockHeader struct {
	start, size         int64 // of the header
	compressed, decoded int64 // -1 if not given
	dictionary          int64
	deltas              []delta
}

// blockHeader reads the rest of a header that starts with first.
func (d *decoder) blockHeader(first byte) (blockHeader, error) {
	header := make([]byte, 4*(int(first)+1))
	header[0] = first
	if err := d.in.Fill(header[1:]); err != nil {
		return blockHeader{}, err
	}
	flags, rest := header[1], header[2:len(header)-4]
	sound := endsWithCRC(header)
	number := func() int64 {
		n, size := binary.Uvarint(rest)
		sound = sound && size > 0 && n <= math.MaxInt64
		if !sound {
			return 0
		}
		rest = rest[size:]
		return int64(n)
	}

	h := blockHeader{start: d.in.Offset() - int64(len(header)), size: int64(len(header)), compressed: -1, decoded: -1}
	if flags&0x40 != 0 {
		h.compressed = number()
	}
	if flags&0x80 != 0 {
		h.decoded = number()
	}
	for after := int(flags & 3); after >= 0 && sound; after-- {
		filter, size := number(), number()
		sound = sound && size <= int64(len(rest))
		if sound {
			if err := h.addFilter(filter, rest[:size], after == 0); err != nil {
				return h, err
			}
			rest = rest[size:]
		}
	}
	if !sound {
		return h, d.in.Corrupt("damaged xz block header")
	}
	if flags&0x3c != 0 || slices.ContainsFunc(rest, func(b byte) bool { return b != 0 }) {
		return h, fmt.Errorf("%w: xz block header with reserved fields", fault.ErrUnsupported)
	}
	if h.decoded >= 0 {
		// A block cannot refer to more than it holds.
		h.dictionary = min(h.dictionary, max(h.decoded, lzma.MinDictCap))
	}
	return h, nil
}

func (h *blockHeader) addFilter(filter int64, properties []byte, last bool) error {
	switch {
	case executableFilters[filter] != "":
		return fmt.Errorf("%w: xz's %s BCJ filter, which is for executables", fault.ErrUnsupported, executableFilters[filter])
	case filter == deltaFilter && len(properties) == 1 && !last:
		h.deltas = append(h.deltas, delta{distance: properties[0] + 1})
		return nil
	case filter == lzma2Filter && len(properties) == 1 && last:
		var err error
		if h.dictionary, err = lzma.DecodeDictCap(properties[0]); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%w: xz filter %#x with properties %x", fault.ErrUnsupported, filter, properties)
}

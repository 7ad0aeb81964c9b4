package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
)

// vector holds a leaf's decoded levels, and its values that are not null.
type vector struct {
	reps, defs []byte // reps stays empty for a leaf in no list
	data       []byte
	ends       []int32 // of byte arrays in data
	rows       int
}

func (v *vector) size() int { return len(v.data) + 2*len(v.defs) }

func (v *vector) reset() {
	*v = vector{reps: v.reps[:0], defs: v.defs[:0], data: v.data[:0], ends: v.ends[:0]}
}

// byteArrays gives the values of a leaf whose width varies.
func (v *vector) byteArrays() (values [][]byte) {
	var start int32
	for _, end := range v.ends {
		values = append(values, v.data[start:end])
		start = end
	}
	return values
}

// dictionary holds a chunk's dictionary page.
type dictionary struct {
	loaded bool
	count  int
	data   []byte
	starts []int32 // of each byte array's length in data, and then the end
}

// index checks that data holds count values.
func (d *dictionary) index(memory *column.Memory, leaf *node, count int) error {
	leastSize := cmp.Or(leaf.width, 4) // a byte array has its length
	if count < 0 || count*leastSize > len(d.data) {
		return errShortPage
	}
	d.loaded = true
	d.count = count
	if leaf.width > 0 {
		return nil
	}
	if err := column.Resize(memory, &d.starts, count+1); err != nil {
		return err
	}
	rest := d.data
	d.starts[0] = 0
	for i := range count {
		var ok bool
		_, rest, ok = cutByteArray(rest)
		if !ok {
			return errShortPage
		}
		d.starts[i+1] = int32(len(d.data) - len(rest))
	}
	return nil
}

func cutByteArray(data []byte) (value, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	if end > len(data) {
		return nil, nil, false
	}
	return data[4:end], data[end:], true
}

// values decodes the values of one data page after another, a few at a time.
type values struct {
	memory     *column.Memory
	leaf       *node
	dictionary dictionary

	encoding format.Encoding
	data     []byte
	stream   *pageStream // what follows data; nil if the page is in memory
	position int         // how many have been read, where data is not consumed
	runs     runs
	indexes  []int32 // decoded from runs and not yet used

	// Buffers:
	decoded, prefixes []byte // numbers that were deltas
	previous          []byte
	unpacked          []int32
}

// oldDictionary is PLAIN_DICTIONARY, which is deprecated but still widely written.
const oldDictionary format.Encoding = 2

func usesDictionary(encoding format.Encoding) bool {
	return encoding == oldDictionary || encoding == format.RLEDictionary
}

// start begins a page of at most so many values.
func (p *values) start(encoding format.Encoding, data []byte, most int) (err error) {
	p.encoding = encoding
	p.data = data
	p.position = 0
	p.indexes = nil
	p.previous = p.previous[:0]
	physical := p.leaf.physical
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		p.encoding = format.RLE
		p.runs = runs{width: 1, packed: data, left: 8 * len(data)}
	case encoding == format.Plain:
	case encoding == format.RLE && physical == format.Boolean:
		p.runs = runs{}
		if len(data) > 0 {
			p.runs, _, err = cutRuns(data, 1)
		}
	case usesDictionary(encoding) && physical != format.Boolean:
		p.encoding = format.RLEDictionary
		p.runs = runs{}
		if len(data) > 0 && data[0] <= 32 {
			p.runs = runs{data: data[1:], width: int(data[0])}
		}
	case encoding == format.ByteStreamSplit && p.leaf.width > 0 && physical != format.Boolean:
		if len(data)%p.leaf.width != 0 {
			return errShortPage
		}
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		_, err = decodeDeltas(p.memory, &p.decoded, data, most, p.leaf.width)
		p.encoding = format.Plain
		p.data = p.decoded
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		if data, err = p.withLengths(data, most); err != nil {
			return err
		}
		p.data, err = decodeDeltas(p.memory, &p.decoded, data, most, 4)
	case encoding == format.DeltaByteArray && physical >= format.ByteArray:
		data, err = decodeDeltas(p.memory, &p.prefixes, data, most, 4)
		if err == nil {
			p.data, err = decodeDeltas(p.memory, &p.decoded, data, most, 4)
		}
	default:
		return fmt.Errorf("%w: encoding %d, %v, for values of type %v", fault.ErrUnsupported, encoding, encoding, physical)
	}
	return err
}

// withLengths extends the start of a large page over the lengths of so many values.
func (p *values) withLengths(data []byte, most int) (_ []byte, err error) {
	for p.stream != nil && p.stream.Left() > 0 && err == nil {
		// The last of them may be padded, which only what follows them shows.
		if _, size, err := measureDeltas(data, most); err == nil && size < len(data) {
			break
		}
		data, err = p.stream.extend(data, len(data)+int(min(int64(len(data)+1), p.stream.Left())))
	}
	return data, err
}

// require makes sure that data has n bytes, if the page does.
func (p *values) require(n int) (err error) {
	p.data, err = p.stream.extend(p.data, n)
	return err
}

// read appends up to n values to v, and at least one. It stops early once it
// has added budget bytes.
func (p *values) read(v *vector, n, budget int) (int, error) {
	if p.leaf.width == 0 || p.encoding == format.DeltaByteArray {
		return p.readByteArrays(v, n, len(v.data)+budget)
	}
	width := p.leaf.width
	start := len(v.data)
	n = min(n, budget/width+1)
	if err := column.Grow(p.memory, &v.data, n*width); err != nil {
		return 0, err
	}
	v.data = v.data[:start+n*width]
	dst := v.data[start:]
	switch p.encoding {
	case format.Plain:
		if err := p.require(len(dst)); err != nil {
			return 0, err
		}
		if len(dst) > len(p.data) {
			return 0, errShortPage
		}
		p.data = p.data[copy(dst, p.data):]
	case format.RLE:
		return n, expand(&p.runs, dst)
	case format.ByteStreamSplit:
		count := len(p.data) / width
		if n > count-p.position {
			return 0, errShortPage
		}
		for stream := range width {
			for i, b := range p.data[stream*count+p.position:][:n] {
				dst[i*width+stream] = b
			}
		}
		p.position += n
	default:
		if err := p.unpack(n); err != nil {
			return 0, err
		}
		p.lookUp(dst, width)
	}
	return n, nil
}

// unpack decodes the next n dictionary indexes.
func (p *values) unpack(n int) error {
	if err := column.Resize(p.memory, &p.unpacked, n); err != nil {
		return err
	}
	p.indexes = p.unpacked
	if err := expand(&p.runs, p.indexes); err != nil {
		return err
	}
	count := uint32(p.dictionary.count)
	for _, index := range p.indexes {
		if uint32(index) >= count {
			return column.Corrupt("a page refers to entry %d of a dictionary of %d", uint32(index), count)
		}
	}
	return nil
}

func (p *values) lookUp(dst []byte, width int) {
	entries := p.dictionary.data
	switch width {
	case 4:
		gather(unsafecast.Slice[[4]byte](dst), unsafecast.Slice[[4]byte](entries), p.indexes)
	case 8:
		gather(unsafecast.Slice[[8]byte](dst), unsafecast.Slice[[8]byte](entries), p.indexes)
	default:
		for i, index := range p.indexes {
			copy(dst[width*i:], entries[int(index)*width:][:width])
		}
	}
}

func gather[T [4]byte | [8]byte](dst, entries []T, indexes []int32) {
	dst = dst[:len(indexes)]
	for i, index := range indexes {
		dst[i] = entries[index]
	}
}

func (p *values) readByteArrays(v *vector, n, full int) (int, error) {
	if p.encoding == format.RLEDictionary {
		if len(p.indexes) == 0 {
			if err := p.unpack(n); err != nil {
				return 0, err
			}
		}
		n = min(n, len(p.indexes))
	}
	if err := column.Grow(p.memory, &v.ends, n); err != nil {
		return 0, err
	}
	for i := range n {
		var value []byte
		var err error
		if p.encoding == format.RLEDictionary {
			starts := p.dictionary.starts[p.indexes[0]:]
			value = p.dictionary.data[starts[0]+4 : starts[1]]
			p.indexes = p.indexes[1:]
		} else if value, err = p.nextByteArray(); err != nil {
			return 0, err
		}
		if len(value) > cap(v.data)-len(v.data) {
			if err := column.Grow(p.memory, &v.data, len(value)); err != nil {
				return 0, err
			}
		}
		v.data = column.Append(v.data, value)
		if p.leaf.width == 0 {
			v.ends = append(v.ends, int32(len(v.data)))
		} else if len(value) != p.leaf.width {
			return 0, errDeltas
		}
		if len(v.data) >= full {
			return i + 1, nil
		}
	}
	return n, nil
}

// requireByteArray makes sure that data has the next value of a large page.
func (p *values) requireByteArray() error {
	if p.encoding == format.DeltaLengthByteArray {
		if at := 4 * p.position; at < len(p.decoded) {
			return p.require(int(binary.LittleEndian.Uint32(p.decoded[at:])))
		}
		return nil
	}
	if err := p.require(4); err != nil || len(p.data) < 4 {
		return err
	}
	return p.require(4 + int(binary.LittleEndian.Uint32(p.data)))
}

func (p *values) nextByteArray() (value []byte, err error) {
	if p.stream != nil {
		if err := p.requireByteArray(); err != nil {
			return nil, err
		}
	}
	if p.encoding == format.Plain {
		var ok bool
		value, p.data, ok = cutByteArray(p.data)
		if !ok {
			return nil, errShortPage
		}
		return value, nil
	}
	if value, p.data, err = p.cut(p.decoded, p.data); err != nil || p.encoding == format.DeltaLengthByteArray {
		p.position++
		return value, err
	}
	prefix, _, err := p.cut(p.prefixes, p.previous)
	if err != nil {
		return nil, err
	}
	p.previous = prefix
	p.position++
	if err := column.Grow(p.memory, &p.previous, len(value)); err != nil {
		return nil, err
	}
	p.previous = append(p.previous, value...)
	return p.previous, nil
}

// cut splits data at the current one of lengths.
func (p *values) cut(lengths, data []byte) (head, rest []byte, err error) {
	if at := 4 * p.position; at < len(lengths) {
		if length := int(binary.LittleEndian.Uint32(lengths[at:])); length <= len(data) {
			return data[:length], data[length:], nil
		}
	}
	return nil, nil, errDeltas
}

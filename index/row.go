package index

import (
	"bytes"
	"encoding/binary"
)

const (
	// MaxFact is the most bytes that one fact can have.
	MaxFact = valueSize - 1

	valueSize = 3 * 8
	rowSize   = len(Key{}) + len(Identity{}) + valueSize + 4
	// factMark is set in the last byte of a fact's value, whose other bits give
	// the fact's length. Totals are not negative, so they never have this bit.
	factMark = 0x80
)

// Row says one thing about one version of one file: its totals, or a fact.
type Row struct {
	Key      Key
	Identity Identity
	Totals
	// Fact is empty in a row of totals. It has at most MaxFact bytes, whose meaning
	// depends on the name that Key stands for.
	Fact string
}

func (r Row) append(out []byte) []byte {
	start := len(out)
	out = append(out, r.Key[:]...)
	out = append(out, r.Identity[:]...)
	if r.Fact == "" {
		for _, total := range []int64{r.Size, r.Newlines, r.Lines} {
			out = binary.LittleEndian.AppendUint64(out, uint64(total))
		}
	} else {
		var value [valueSize]byte
		length := copy(value[:MaxFact], r.Fact)
		value[MaxFact] = factMark | byte(length)
		out = append(out, value[:]...)
	}
	return binary.LittleEndian.AppendUint32(out, Checksum(out[start:]))
}

func decodeRow(data []byte) (Row, error) {
	d := decoder{data: data}
	row := Row{Key: Key(d.bytes(len(Key{}))), Identity: Identity(d.bytes(len(Identity{})))}
	sound := row.decodeValue(d.bytes(valueSize))
	intact := d.uint32() == Checksum(data[:rowSize-4])
	d.bad = !sound || !intact
	return row, d.finish("summary row")
}

// decodeValue sets the row's totals or its fact, and reports whether they are possible.
func (r *Row) decodeValue(value []byte) bool {
	if last := value[MaxFact]; last&factMark != 0 {
		length := int(last &^ factMark)
		r.Fact = string(value[:min(length, MaxFact)])
		return 0 < length && length <= MaxFact
	}
	for i, total := range []*int64{&r.Size, &r.Newlines, &r.Lines} {
		*total = int64(binary.LittleEndian.Uint64(value[8*i:]))
	}
	countsAgree := r.Lines == r.Newlines || r.Lines-1 == r.Newlines
	return r.Newlines >= 0 && countsAgree && r.Size >= r.Lines
}

func compareRows(a, b Row) int { return bytes.Compare(a.Key[:], b.Key[:]) }

package columnar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/text"
	"dsfs/internal/content/condition"
)

// numberTest is a condition on integers or floats, as comparisons of their bits.
//
// A value's key is an unsigned number that sorts as the value does. The keys fall
// into three zones: below the operand, equal to it and above it. Their borders are
// found by asking the condition itself about values as they are shown. So the
// float32 that is shown as 0.9 passes `ge,0.9`, though its exact value is less.
type numberTest struct {
	width int
	// A key is a value's bits with those of flip inverted, and with those of
	// flipNegative too if its sign is set.
	flip, flipNegative uint64

	lowest, highest uint64   // the keys outside these are NaN
	first, last     uint64   // the keys of the middle zone
	zones           [4]int64 // 1 for each that passes
	null            bool
}

const nanZone = 3

// newNumberTest gives nil unless t compares numbers with a number.
func newNumberTest(t *test) *numberTest {
	field := t.path.Field
	less, err := condition.Parse(t.Field, string(condition.Less), t.Operand)
	n := keysOf(field)
	if err != nil || n == nil {
		return nil
	}
	greater, _ := condition.Parse(t.Field, string(condition.Greater), t.Operand)
	holds := func(c *condition.Condition, key uint64) bool {
		value, _ := t.inspector.Scalar(field, n.stored(key)) // every number can be shown
		return c.Numeral(value.Text)
	}
	n.first = n.search(func(key uint64) bool { return !holds(less, key) })
	n.last = n.search(func(key uint64) bool { return holds(greater, key) })
	if n.last > n.first && holds(greater, n.last) {
		n.last--
	}
	// Zero has two keys. More are equal to an operand that is rounded, and need not all pass alike.
	if n.last-n.first > 1 || holds(t.Condition, n.first) != holds(t.Condition, n.last) {
		return nil
	}
	for zone, key := range []uint64{n.lowest, n.first, n.highest} {
		n.zones[zone] = column.Flag(holds(t.Condition, key))
	}
	n.null = t.Null()
	n.zones[nanZone] = column.Flag(field.Kind == column.Float && t.passesValue(text.Value{Type: text.NaN}))
	return n
}

// keysOf describes the keys of a field, or gives nil if it does not hold numbers.
func keysOf(field *column.Field) *numberTest {
	if field.Kind != column.Int && field.Kind != column.Uint && field.Kind != column.Float {
		return nil
	}
	sign := uint64(1) << (8*field.Width - 1)
	n := &numberTest{width: field.Width, highest: sign | (sign - 1)}
	if field.Kind != column.Uint {
		n.flip = sign
	}
	if field.Kind == column.Float {
		infinity := map[int]uint64{2: 0x7c00, 4: 0x7f800000, 8: math.Float64bits(math.Inf(1))}[field.Width]
		n.flipNegative = sign - 1
		n.lowest = n.key(sign | infinity)
		n.highest = n.key(infinity)
	}
	return n
}

func (n *numberTest) key(value uint64) uint64 { return keyOf(value, n.flip, n.flipNegative) }

func keyOf(value, flip, flipNegative uint64) uint64 {
	_, negative := bits.Sub64(flipNegative, value, 0)
	return value ^ flip ^ (-negative & flipNegative)
}

// stored gives the value that has a key.
func (n *numberTest) stored(key uint64) []byte {
	value := key ^ n.flip
	if value&n.flip != 0 {
		value ^= n.flipNegative
	}
	return binary.LittleEndian.AppendUint64(nil, value)[:n.width]
}

// search gives the first key from which on reached is true, or else the highest.
func (n *numberTest) search(reached func(key uint64) bool) uint64 {
	low := n.lowest
	high := n.highest
	for low < high {
		middle := low + (high-low)/2
		if reached(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// zone gives 0, 1 or 2 for a key below, in or above the middle zone, and nanZone for NaN.
func (n *numberTest) zone(key uint64) uint64 {
	_, below := bits.Sub64(key, n.first, 0)
	_, above := bits.Sub64(n.last, key, 0)
	_, isNaN := bits.Sub64(n.highest-n.lowest, key-n.lowest, 0)
	return (1 - below + above) | nanZone*isNaN
}

// count gives 1 if the value with these bits passes, and otherwise 0.
func (n *numberTest) count(value uint64) int { return int(n.zones[n.zone(n.key(value))&3]) }

// mayPass reports whether NaN, or any value from the least to the most, passes.
func (n *numberTest) mayPass(least, most uint64) bool {
	low := n.zone(n.key(least))
	high := n.zone(n.key(most))
	if n.zones[nanZone] == 1 || high == nanZone || low > high {
		return true
	}
	return slices.Contains(n.zones[low:high+1], 1)
}

// keep filters slots of an array with no Sources in place.
func (n *numberTest) keep(a *column.Array, slots []int32) []int32 {
	if low, high, ok := n.interval(); ok && len(a.Index) == 0 {
		switch n.width {
		case 8:
			return keepBetween[[8]byte](n, a.Data, slots, low, high)
		case 4:
			return keepBetween[[4]byte](n, a.Data, slots, low, high)
		}
	}
	kept := 0
	for _, slot := range slots {
		slots[kept] = slot
		if holder, i := a.Value(int(slot)); holder != nil {
			kept += n.count(column.Unsigned(a.Bytes(i)))
		} else if n.null {
			kept++
		}
	}
	return slots[:kept]
}

// interval gives the passing keys, if those are one unbroken run.
func (n *numberTest) interval() (low, high uint64, ok bool) {
	switch n.zones {
	case [4]int64{1, 0, 0, 0}:
		return n.lowest, n.first - 1, true
	case [4]int64{1, 1, 0, 0}:
		return n.lowest, n.last, true
	case [4]int64{0, 1, 0, 0}:
		return n.first, n.last, true
	case [4]int64{0, 1, 1, 0}:
		return n.first, n.highest, true
	case [4]int64{0, 0, 1, 0}:
		return n.last + 1, n.highest, true
	}
	return 0, 0, false
}

// keepBetween is keep for the usual case, with no branch that depends on a value.
func keepBetween[Value [4]byte | [8]byte](n *numberTest, data []byte, slots []int32, low, high uint64) []int32 {
	var zero Value
	flip := n.flip
	flipNegative := n.flipNegative
	var kept uint64
	for _, slot := range slots {
		var value uint64
		if len(zero) == 8 {
			value = binary.LittleEndian.Uint64(data[8*int(slot):])
		} else {
			value = uint64(binary.LittleEndian.Uint32(data[4*int(slot):]))
		}
		_, outside := bits.Sub64(high-low, keyOf(value, flip, flipNegative)-low, 0)
		slots[kept] = slot
		kept += 1 - outside
	}
	return slots[:kept]
}

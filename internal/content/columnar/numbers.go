package columnar

import (
	"encoding/binary"
	"math"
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

	lowest, highest uint64 // the keys outside these are NaN
	first, last     uint64 // the keys of the middle zone
	zones           [3]bool
	null, nan       bool
}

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
	n.zones = [3]bool{holds(t.Condition, n.lowest), holds(t.Condition, n.first), holds(t.Condition, n.highest)}
	n.null = t.Null()
	n.nan = field.Kind == column.Float && t.passesValue(text.Value{Type: text.NaN})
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

func (n *numberTest) key(bits uint64) uint64 {
	negative := uint64(int64(bits<<((64-8*n.width)&63)) >> 63)
	return bits ^ n.flip ^ (negative & n.flipNegative)
}

// stored gives the value that has a key.
func (n *numberTest) stored(key uint64) []byte {
	bits := key ^ n.flip
	if bits&n.flip != 0 {
		bits ^= n.flipNegative
	}
	return binary.LittleEndian.AppendUint64(nil, bits)[:n.width]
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

func (n *numberTest) zone(key uint64) (zone int) {
	if key >= n.first {
		zone++
	}
	if key > n.last {
		zone++
	}
	return zone
}

func (n *numberTest) isNaN(key uint64) bool { return key-n.lowest > n.highest-n.lowest }

func (n *numberTest) passes(bits uint64) bool {
	key := n.key(bits)
	if n.isNaN(key) {
		return n.nan
	}
	return n.zones[n.zone(key)]
}

// mayPass reports whether NaN, or any value from the least to the most, passes.
func (n *numberTest) mayPass(least, most uint64) bool {
	low := n.key(least)
	high := n.key(most)
	if n.nan || n.isNaN(low) || n.isNaN(high) || low > high {
		return true
	}
	return slices.Contains(n.zones[n.zone(low):n.zone(high)+1], true)
}

// keep filters slots of an array with no Sources in place.
func (n *numberTest) keep(a *column.Array, slots []int32) []int32 {
	kept := 0
	for _, slot := range slots {
		i := int(slot)
		if len(a.Index) > 0 {
			i = int(a.Index[slot])
		}
		var passes bool
		switch {
		case i < 0:
			passes = n.null
		case n.width == 8:
			passes = n.passes(binary.LittleEndian.Uint64(a.Data[8*i:]))
		case n.width == 4:
			passes = n.passes(uint64(binary.LittleEndian.Uint32(a.Data[4*i:])))
		default:
			passes = n.passes(column.Unsigned(a.Bytes(i)))
		}
		slots[kept] = slot
		if passes {
			kept++
		}
	}
	return slots[:kept]
}

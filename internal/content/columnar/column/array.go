package column

import (
	"encoding/binary"
)

// Array holds one field's values for a run of slots. Whoever fills it checks
// every index and offset in it.
type Array struct {
	Field *Field
	// Index, unless empty, gives each slot's position among the values, or -1
	// for null. Otherwise slot i has value i.
	Index []int32
	// Data holds values of Field.Width bytes, or else those that Starts and Ends bound.
	Data []byte
	// Starts and Ends bound each value in Data, or in the slots of a list's child.
	Starts, Ends []int32
	// Children follow the field's. Those that are not Wanted may be nil.
	Children []*Array
	// Sources, unless empty, hold the values instead: value i is in slot Starts[i]
	// of Sources[Ends[i]]. That covers dictionaries, runs and unions.
	Sources []*Array
}

// Value finds a slot's value. The array is nil if that is null.
func (a *Array) Value(slot int) (holder *Array, i int) {
	for {
		if a.Field.Kind == Null {
			return nil, 0
		}
		if len(a.Index) > 0 {
			slot = int(a.Index[slot])
			if slot < 0 {
				return nil, 0
			}
		}
		if len(a.Sources) == 0 {
			return a, slot
		}
		source := a.Sources[a.Ends[slot]]
		slot = int(a.Starts[slot])
		a = source
	}
}

// Bytes gives value i of a field that has no children.
func (a *Array) Bytes(i int) []byte {
	if width := a.Field.Width; width > 0 {
		return a.Data[i*width : (i+1)*width]
	}
	return a.Data[a.Starts[i]:a.Ends[i]]
}

// Child gives the array for the field's i-th child, making it if need be.
func (a *Array) Child(i int) *Array {
	if a.Children == nil {
		a.Children = make([]*Array, len(a.Field.Children))
	}
	if a.Children[i] == nil {
		a.Children[i] = &Array{Field: a.Field.Children[i]}
	}
	return a.Children[i]
}

// Size gives the memory that the array holds, apart from its Sources.
func (a *Array) Size() int64 {
	if a == nil {
		return 0
	}
	size := int64(cap(a.Data) + 4*(cap(a.Index)+cap(a.Starts)+cap(a.Ends)))
	for _, child := range a.Children {
		size += child.Size()
	}
	return size
}

// Signed reads a little-endian integer of 1, 2, 4 or 8 bytes.
func Signed(b []byte) int64 {
	switch len(b) {
	case 8:
		return int64(binary.LittleEndian.Uint64(b))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(b)))
	}
	return int64(int8(b[0]))
}

// Unsigned is Signed without the sign.
func Unsigned(b []byte) uint64 {
	return uint64(Signed(b)) & (^uint64(0) >> (64 - 8*len(b)))
}

package arrow

import (
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// table is a FlatBuffers table, whose fields go by their numbers in Arrow's .fbs
// files. Its methods panic on damaged bytes, so callers defer column.RecoverBounds.
type table struct{ flatbuffers.Table }

func rootTable(data []byte) table {
	return table{flatbuffers.Table{Bytes: slices.Clip(data), Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(field)))
}

func (t table) has(field int) bool              { return t.offset(field) != 0 }
func (t table) byte(field int) byte             { return t.GetByteSlot(slot(field), 0) }
func (t table) int16(field int, or int16) int16 { return t.GetInt16Slot(slot(field), or) }
func (t table) int32(field int, or int32) int   { return int(t.GetInt32Slot(slot(field), or)) }
func (t table) int64(field int) int64           { return t.GetInt64Slot(slot(field), 0) }

func (t table) at(off flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(off)}}
}

// emptyTable has no fields.
var emptyTable = []byte{8, 0, 0, 0, 4, 0, 4, 0, 4, 0, 0, 0}

// table gives an empty table for a field that is absent.
func (t table) table(field int) table {
	if !t.has(field) {
		return rootTable(emptyTable)
	}
	return t.at(t.Pos + t.offset(field))
}

// vector gives the bytes of a vector whose elements have this size.
func (t table) vector(field, size int) []byte {
	if !t.has(field) {
		return nil
	}
	return t.Bytes[t.Vector(t.offset(field)):][:size*t.VectorLen(t.offset(field))]
}

func (t table) count(field int) int { return len(t.vector(field, 4)) / 4 }

// element gives the i-th of a vector of tables.
func (t table) element(field, i int) table {
	return t.at(t.Vector(t.offset(field)) + flatbuffers.UOffsetT(4*i))
}

package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/content/columnar/column"
)

// In a chunk's record, statistics are a byte that says whether it has no nulls,
// a byte that says whether it has bounds, and then two bounds. Each of those is a
// byte for its length, and column.BoundSize bytes.
const (
	boundRecordSize = 1 + column.BoundSize
	statisticsSize  = 2 + 2*boundRecordSize
)

// statistics gives what can be trusted of a chunk's statistics.
func (f *footer) statistics(group int, leaf *node) column.Statistics {
	stored := &f.Groups[group].Columns[leaf.number].Meta.Statistics
	s := column.Statistics{NoNulls: stored.Nulls.Valid && stored.Nulls.V == 0}
	field := leaf.field
	// Early writers sorted all values as if they were signed.
	signed := leaf.physical <= format.Double && (field.Kind == column.Int || field.Kind == column.Float)
	switch {
	case f.sortsByType(leaf) && stored.Min != nil && stored.Max != nil:
		s.Min = stored.Min
		s.Max = stored.Max
	case signed && stored.SignedMin != nil && stored.SignedMax != nil:
		s.Min = stored.SignedMin
		s.Max = stored.SignedMax
	default:
		return s
	}
	rightWidth := len(s.Min) == field.Width && len(s.Max) == field.Width
	s.Bounded = field.Width == 0 || rightWidth
	return s
}

// sortsByType reports whether a leaf's bounds are in the usual order of its type.
func (f *footer) sortsByType(leaf *node) bool {
	return leaf.number < len(f.Orders) && f.Orders[leaf.number].ByType.Valid
}

func appendStatistics(record []byte, s column.Statistics) []byte {
	record = append(record, byte(column.Flag(s.NoNulls)), byte(column.Flag(s.Bounded)))
	for _, bound := range [][]byte{s.Min, s.Max} {
		var stored [boundRecordSize]byte
		stored[0] = byte(copy(stored[1:], bound))
		record = append(record, stored[:]...)
	}
	return record
}

func statisticsOf(record []byte) column.Statistics {
	stored := record[8*chunkNumbers:]
	bound := func(at int) []byte { return stored[at+1:][:min(stored[at], column.BoundSize)] }
	return column.Statistics{NoNulls: stored[0] != 0, Bounded: stored[1] != 0, Min: bound(2), Max: bound(2 + boundRecordSize)}
}

package column

import (
	"context"
	"math/bits"
)

// Filter chooses the rows that a scan gives.
type Filter interface {
	// Passing gives those of some rows that pass. Each call asks for later rows.
	Passing(ctx context.Context, rows Range) (*RowSet, error)
	// Exhausted reports whether it is known that no later row passes.
	Exhausted() bool
}

// RowSet holds some of the rows in a Range, as one bit for each.
type RowSet struct {
	rows  Range
	words []uint64
}

// NewRowSet gives an empty set with room for rows.
func NewRowSet(rows Range) (*RowSet, error) {
	if rows.Size()/8 > MaxRowSet {
		return nil, ErrRowSet
	}
	return &RowSet{rows: rows, words: make([]uint64, (rows.Size()+63)/64)}, nil
}

// Add puts a row into the set.
func (s *RowSet) Add(row int64) {
	at := uint64(row - s.rows.Start)
	s.words[at/64] |= 1 << (at % 64)
}

// Remove takes a row out of the set.
func (s *RowSet) Remove(row int64) {
	at := uint64(row - s.rows.Start)
	s.words[at/64] &^= 1 << (at % 64)
}

// Next gives the first row of the set that is not before row, or else the end of its Range.
func (s *RowSet) Next(row int64) int64 {
	for at := uint64(row - s.rows.Start); at/64 < uint64(len(s.words)); at = (at/64 + 1) * 64 {
		if later := s.words[at/64] >> (at % 64); later != 0 {
			return s.rows.Start + int64(at) + int64(bits.TrailingZeros64(later))
		}
	}
	return s.rows.End
}

// Span gives the shortest Range that holds the set. It is empty if the set is.
func (s *RowSet) Span() Range {
	for i := len(s.words) - 1; i >= 0; i-- {
		if word := s.words[i]; word != 0 {
			return Range{s.Next(s.rows.Start), s.rows.Start + int64(64*i+bits.Len64(word))}
		}
	}
	return Range{}
}

// Count gives the number of rows in the set.
func (s *RowSet) Count() int64 {
	var count int
	for _, word := range s.words {
		count += bits.OnesCount64(word)
	}
	return int64(count)
}

// Words gives the set's own bits. The lowest of the first word is the start of its Range.
func (s *RowSet) Words() []uint64 { return s.words }

// BoundSize is the most bytes that Statistics keep of a value.
const BoundSize = 30

// Statistics say what one column of one group may hold.
type Statistics struct {
	NoNulls bool
	// If Bounded, every value other than null and NaN is between Min and Max, when
	// it is cut to BoundSize bytes as they are.
	Bounded  bool
	Min, Max []byte
}

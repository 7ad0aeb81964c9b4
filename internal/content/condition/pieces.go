package condition

import (
	"bytes"
	"unicode/utf8"
)

// Pieces tests a string that comes in pieces, so that a long one is never held
// whole. A piece may end inside a character.
type Pieces struct {
	condition *Condition
	// kept is the start of the string or, for Has, its end so far.
	kept       []byte
	characters int
	found      bool
}

// Start begins a string, and keeps the memory of the last.
func (p *Pieces) Start(c *Condition) { *p = Pieces{condition: c, kept: p.kept[:0]} }

// Add takes the next piece, and reports whether more could change the result.
func (p *Pieces) Add(piece []byte) bool {
	c := p.condition
	switch c.Operator {
	case MinLength, MaxLength:
		p.characters += countUpTo(piece, c.length+1-p.characters)
		return p.characters <= c.length
	case Has:
		p.search(piece)
		return !p.found
	}
	// One byte past the longest string that could pass is enough to fail.
	enough := max(len(c.operand), maxNumberLength) + 1
	p.kept = append(p.kept, piece[:min(len(piece), enough-len(p.kept))]...)
	return len(p.kept) < enough
}

// search looks in piece, and across its border with the one before.
func (p *Pieces) search(piece []byte) {
	part := p.condition.operand
	p.kept = append(p.kept, piece[:min(len(piece), len(part))]...)
	p.found = bytes.Contains(p.kept, part) || bytes.Contains(piece, part)
	last := p.kept
	if len(piece) > len(part) {
		last = piece
	}
	p.kept = append(p.kept[:0], last[max(len(last)-len(part), 0):]...)
}

// Passes gives the result for the pieces so far.
func (p *Pieces) Passes() bool {
	c := p.condition
	switch c.Operator {
	case MinLength:
		return p.characters >= c.length
	case MaxLength:
		return p.characters <= c.length
	case Has:
		return p.found || len(c.operand) == 0
	}
	return c.String(p.kept)
}

// countUpTo counts the characters that start in text, but no more than most.
func countUpTo(text []byte, most int) int {
	if len(text)/utf8.UTFMax > most {
		return most
	}
	count := 0
	for _, b := range text {
		if utf8.RuneStart(b) {
			count++
		}
	}
	return min(count, most)
}

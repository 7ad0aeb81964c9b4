package jsonscan

import (
	"bytes"
	"errors"
	"strings"
)

// Excerpt is some bytes from anywhere in a file of JSON.
type Excerpt struct {
	Text []byte
	// StartsFile and EndsFile say that the file has nothing before or after Text.
	StartsFile, EndsFile bool
}

// Break says where a line break stands.
type Break uint8

// The places of a line break. For the last two, a longer excerpt may tell more.
const (
	// Outside is between two values, or in text that is not JSON.
	Outside Break = iota
	// Inside is within a value.
	Inside
	// SeemsInside is within a value, unless the text around the excerpt is not JSON.
	SeemsInside
	// Unseen means that the excerpt has only white space on one side of the break.
	Unseen
)

// maxBrokenLines is how many lines in a row may be taken for malformed records.
// More are taken for the inside of one value.
const maxBrokenLines = 64

// NextDoubt gives the offset of the first LF from an offset on that may stand inside
// a value, or -1. It looks only at the bytes next to each LF.
func (e Excerpt) NextDoubt(from int) int {
	for {
		length := bytes.IndexByte(e.Text[from:], '\n')
		if length < 0 {
			return -1
		}
		lf := from + length
		hasNeighbours := lf > 0 && lf+1 < len(e.Text)
		if hasNeighbours && e.Text[lf-1] == '}' && e.Text[lf+1] == '{' {
			from = lf + 1
			continue
		}
		if e.byNeighbours(lf) != Outside {
			return lf
		}
		from = skipSpace(e.Text, lf)
	}
}

// byNeighbours judges an LF by the tokens on its two sides. Wherever two tokens
// meet within a value, the first is one of { [ , : or the second is one of } ] , :
// and that is never so between values. Only malformed text can mislead it.
func (e Excerpt) byNeighbours(lf int) Break {
	before := TrimEnd(e.Text[:lf])
	after := TrimSpace(e.Text[lf:])
	isFirst := len(before) == 0 && e.StartsFile
	isLast := len(after) == 0 && e.EndsFile
	switch {
	case isFirst || isLast:
		return Outside
	case len(before) == 0 || len(after) == 0:
		return Unseen
	}
	leavesOpen := strings.IndexByte("{[,:", before[len(before)-1]) >= 0
	goesOn := strings.IndexByte("}],:", after[0]) >= 0
	if leavesOpen || goesOn {
		return SeemsInside
	}
	return Outside
}

// BreakAt says where the LF at an offset stands. To tell a value that takes several
// lines from a malformed line, it parses from each line on which the value could start.
func (e Excerpt) BreakAt(lf int) Break {
	if place := e.byNeighbours(lf); place != SeemsInside {
		return place
	}
	earlier := lf
	for range maxBrokenLines {
		earlier = bytes.LastIndexByte(TrimEnd(e.Text[:earlier]), '\n')
		if earlier < 0 && !e.StartsFile {
			return SeemsInside
		}
		if place := e.byParsing(earlier+1, lf); place != Outside {
			return place
		}
		if earlier < 0 {
			return Outside
		}
		switch e.byNeighbours(earlier) {
		case Outside:
			return Outside
		case Unseen:
			return SeemsInside
		}
	}
	return Inside
}

// byParsing judges an LF by the values that follow one another from start on.
func (e Excerpt) byParsing(start, lf int) Break {
	text := TrimSpace(bytes.TrimPrefix(e.Text[start:], bom))
	fromBreak := len(e.Text) - lf
	for len(text) > fromBreak {
		end, err := ScanValue(text)
		if syntax, failed := errors.AsType[*SyntaxError](err); failed {
			switch {
			case syntax.Offset >= len(text) && e.EndsFile:
				return Inside
			case IsCut(err, text) && !e.EndsFile:
				return SeemsInside
			}
			return Outside
		}
		if len(text)-end < fromBreak {
			return Inside
		}
		text = TrimSpace(text[end:])
	}
	return Outside
}

// StartsMalformed reports whether a file's first line, of which head has the start, is
// sure not to be JSON. That is so in prose, and where a comma follows each record.
func StartsMalformed(head []byte) bool {
	text := TrimSpace(bytes.TrimPrefix(head, bom))
	line, _, isWholeLine := bytes.Cut(text, []byte{'\n'})
	end, err := ScanValue(line)
	if syntax, failed := errors.AsType[*SyntaxError](err); failed {
		if isWholeLine {
			return syntax.Offset < len(line)
		}
		return !IsCut(err, line)
	}
	rest := TrimSpace(line[end:])
	return len(rest) > 0 && rest[0] != '{'
}

// TrimEnd drops white space at the end. It is quick where there is none.
func TrimEnd(text []byte) []byte {
	if len(text) == 0 || text[len(text)-1] > ' ' {
		return text
	}
	return bytes.TrimRight(text, " \t\r\n")
}

package filetype

import (
	"slices"
	"strconv"
	"strings"
)

// ByContent gives the type of binary content that starts with head, or nil for
// text. A sure sign, such as a tar's checksum, counts before any magic: a tar
// starts with its first member's name, which may look like anything.
func ByContent(head []byte) *Type {
	for _, t := range table {
		if t.sure != nil && t.sure(head) {
			return t
		}
	}
	isBinary := LooksBinary(head)
	for _, t := range table {
		for _, magic := range t.magic {
			// A magic that is all printable may also be the start of a text.
			if startsWith(head, magic) && (isBinary || !isPrintable(magic)) {
				return t
			}
		}
	}
	if isBinary {
		return OtherBinary
	}
	return nil
}

func startsWith(head []byte, magic string) bool {
	if len(head) < len(magic) {
		return false
	}
	for i := range len(magic) {
		if magic[i] != '?' && magic[i] != head[i] {
			return false
		}
	}
	return true
}

func isPrintable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// isTarHeader reports whether head starts with a block that holds its own
// checksum, as the headers of every tar format do.
func isTarHeader(head []byte) bool {
	const blockSize, fieldStart, fieldEnd = 512, 148, 156
	if len(head) < blockSize {
		return false
	}
	block := head[:blockSize]
	stated, err := strconv.ParseInt(strings.Trim(string(block[fieldStart:fieldEnd]), " \x00"), 8, 64)
	if err != nil || !slices.Contains(block, 0) {
		return false
	}
	// The field itself counts as spaces, and some old programs summed signed bytes.
	var unsigned, signed int64
	for i, b := range block {
		if fieldStart <= i && i < fieldEnd {
			b = ' '
		}
		unsigned += int64(b)
		signed += int64(int8(b))
	}
	return stated == unsigned || stated == signed
}

// IsControl reports whether b is a control character other than white space and ESC.
func IsControl(b byte) bool {
	const escape = 0x1b
	isSpace := '\t' <= b && b <= '\r'
	return b < ' ' && !isSpace && b != escape
}

// LooksBinary tells binary data from text in any ASCII-based encoding. Text may
// have stray NULs, and a few control characters as separators; binary data has
// many different ones, or is largely NULs.
func LooksBinary(head []byte) bool {
	var counts [' ']int
	for _, b := range head {
		if IsControl(b) {
			counts[b]++
		}
	}
	var controls, distinct int
	for _, count := range counts {
		controls += count
		distinct += min(count, 1)
	}
	manyControls := distinct >= 8 && controls*25 >= len(head)
	largelyNULs := counts[0] >= 16 && counts[0]*4 >= len(head)
	return manyControls || largelyNULs
}

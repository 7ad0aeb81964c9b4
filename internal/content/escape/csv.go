package escape

import "bytes"

var specialInCSV = [256]byte{',': 1, '"': 1, '\n': 1, '\r': 1}

// NeedsQuotes reports whether a cell of CSV that holds s has to be quoted.
func NeedsQuotes(s []byte) bool {
	if len(s) <= short {
		return holdsAny(s, &specialInCSV)
	}
	has := func(b byte) bool { return bytes.IndexByte(s, b) >= 0 }
	return has(',') || has('"') || has('\n') || has('\r')
}

// CSV appends the inside of a quoted cell, in which each quote is doubled.
func CSV(dst, s []byte) []byte {
	for {
		i := bytes.IndexByte(s, '"')
		if i < 0 {
			return append(dst, s...)
		}
		dst, s = append(append(dst, s[:i+1]...), '"'), s[i+1:]
	}
}

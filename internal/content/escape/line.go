package escape

import "bytes"

// OneLine appends s with a space for each CR and LF.
func OneLine(dst, s []byte) []byte {
	dst = append(dst, s...)
	for _, lineBreak := range [...]byte{'\n', '\r'} {
		rest := dst[len(dst)-len(s):]
		for i := bytes.IndexByte(rest, lineBreak); i >= 0; i = bytes.IndexByte(rest, lineBreak) {
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return dst
}

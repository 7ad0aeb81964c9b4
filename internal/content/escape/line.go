package escape

import "bytes"

// OneLine appends s with a space for each CR and LF.
func OneLine(dst, s []byte) []byte { return withSpaces(dst, s, "\n\r") }

// TSV appends s with a space for each tab, CR and LF.
func TSV(dst, s []byte) []byte { return withSpaces(dst, s, "\t\n\r") }

var tabOrLineEnd = [256]byte{'\t': 1, '\n': 1, '\r': 1}

func withSpaces(dst, s []byte, replaced string) []byte {
	dst = append(dst, s...)
	if len(s) <= short && !holdsAny(s, &tabOrLineEnd) {
		return dst
	}
	for _, c := range []byte(replaced) {
		rest := dst[len(dst)-len(s):]
		for i := bytes.IndexByte(rest, c); i >= 0; i = bytes.IndexByte(rest, c) {
			rest[i] = ' '
			rest = rest[i+1:]
		}
	}
	return dst
}

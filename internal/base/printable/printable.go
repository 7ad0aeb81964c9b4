// Package printable keeps other people's text from acting on a terminal or a log.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// String returns s with control characters and invalid UTF-8 written as Go
// escapes, such as \n and \x1b. Everything else is left as it is.
func String(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}

// Package printable keeps other people's text from acting on a terminal or a log.
package printable

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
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

// JSON returns what encoding/json has written, with \u escapes for the control
// characters that it leaves in strings: DEL, and U+0080 to U+009F.
func JSON(encoded string) string {
	var out strings.Builder
	for _, r := range encoded {
		isLayout := r < ' '
		if unicode.IsControl(r) && !isLayout {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// WriteJSON writes a value and a line ending, with every control character escaped.
func WriteJSON(out io.Writer, value any, indent bool) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if indent {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(out, JSON(encoded.String()))
	return err
}

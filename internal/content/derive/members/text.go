package members

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode"
	"unicode/utf8"

	"dsfs/internal/content/escape"
)

// AppendString adds text as a JSON string, less any bytes that are not UTF-8.
func AppendString(out, text []byte) []byte {
	out = append(out, '"')
	out = appendText(out, text)
	return append(out, '"')
}

// appendText adds the inside of a JSON string. Dropping invalid bytes one at a
// time leaves what Python's errors="ignore" leaves: that drops a lead byte with
// the continuation bytes after it, and none of those can start a character.
func appendText(out, text []byte) []byte {
	const topBits = 0x8080808080808080
	copied := 0
	for i := 0; i < len(text); {
		if text[i] < utf8.RuneSelf {
			for i+8 <= len(text) && binary.LittleEndian.Uint64(text[i:])&topBits == 0 {
				i += 8
			}
			for i < len(text) && text[i] < utf8.RuneSelf {
				i++
			}
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case size == 1:
			out = escape.JSON(out, text[copied:i])
			copied = i + 1
		case r == '\u0085' || r == '\u2028' || r == '\u2029': // some readers end lines at these
			out = escape.JSON(out, text[copied:i])
			out = fmt.Appendf(out, `\u%04x`, r)
			copied = i + size
		}
		i += size
	}
	return escape.JSON(out, text[copied:])
}

// wholeRunes is the length of text without a last character that is unfinished.
func wholeRunes(text []byte) int {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return i
		}
	}
	return len(text)
}

// appendRepr adds what Python's repr gives for a name from a tar, where each
// byte that is not UTF-8 has become a lone surrogate.
func appendRepr(out, name []byte) []byte {
	quote := '\''
	if bytes.IndexByte(name, '\'') >= 0 && bytes.IndexByte(name, '"') < 0 {
		quote = '"'
	}
	out = append(out, byte(quote))
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		if r == utf8.RuneError && size == 1 {
			r = 0xdc00 + rune(name[0])
		}
		switch {
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n' || r == '\r' || r == '\t':
			out = escape.JSON(out, name[:size])
		case unicode.IsPrint(r): // the same categories as str.isprintable
			out = append(out, name[:size]...)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
		name = name[size:]
	}
	return append(out, byte(quote))
}

package pattern

import "strings"

// special holds the characters that a backslash makes plain.
const special = `{},*?[]\`

// escaped reports whether text starts with a backslash that escapes something.
func escaped(text string) bool {
	return len(text) > 1 && text[0] == '\\' && strings.IndexByte(special, text[1]) >= 0
}

func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if escaped(text[i:]) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// firstSpecial gives the offset of the first glob, list or range, or -1.
func firstSpecial(text string) int {
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case escaped(rest):
			i++
		case rest[0] == '*', rest[0] == '?', rest[0] == '[' && classLength(rest) > 0:
			return i
		case rest[0] == '{':
			if _, length := group(rest); length > 0 {
				return i
			}
		}
	}
	return -1
}

// classLength gives the length of the [class] that text starts with, or 0.
func classLength(text string) int {
	if end := strings.IndexAny(text[1:], "[]/") + 1; end > 1 && text[end] == ']' {
		return end + 1
	}
	return 0
}

// maxDepth is how deep braces nest before they count as plain text.
const maxDepth = 8

// group splits the braces that text starts with at their commas. A range is
// one value. Braces that hold neither a list nor a range have length 0.
func group(text string) (values []string, length int) {
	depth := 0
	from := 1 // where the current value starts
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch c := text[i]; {
		case escaped(text[i:]):
			i++
		case c == '{':
			depth++
		case c == '}' && depth > 1:
			depth--
		case c == ',' && depth == 1:
			values = append(values, text[from:i])
			from = i + 1
		case c == '}':
			last := text[from:i]
			isRange := strings.Contains(last, "..") && !strings.ContainsAny(last, "/{")
			if values == nil && !isRange {
				return nil, 0
			}
			return append(values, last), i + 1
		}
	}
	return nil, 0
}

// firstFork finds the first list that is more than a choice between plain names.
func firstFork(text string) (before string, values []string, after string) {
	for i := 0; i < len(text); i++ {
		if escaped(text[i:]) {
			i++
			continue
		}
		if text[i] == '{' {
			values, length := group(text[i:])
			if len(values) > 1 && strings.ContainsAny(text[i+1:i+length], "/{*?[") {
				return text[:i], values, text[i+length:]
			}
		}
	}
	return "", nil, ""
}

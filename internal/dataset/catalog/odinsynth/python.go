package odinsynth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// maxDigits is the longest number that Python's int reads.
const maxDigits = 4300

// parseInt is Python's int of a string, in decimal: blanks around it, a sign,
// digits of any script and single underscores between them are all allowed.
func parseInt(text string) (string, bool) {
	text = strings.TrimFunc(text, unicode.IsSpace)
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	digits := make([]byte, 0, 20)
	afterDigit := false
	for _, r := range text {
		switch {
		case unicode.IsDigit(r) && len(digits) < maxDigits:
			digits = append(digits, '0'+digitValue(r))
			afterDigit = true
		case r == '_' && afterDigit:
			afterDigit = false
		default:
			return "", false
		}
	}
	digits = bytes.TrimLeft(digits, "0")
	switch {
	case len(digits) == 0:
		return "0", afterDigit
	case negative:
		return "-" + string(digits), afterDigit
	default:
		return string(digits), afterDigit
	}
}

// digitValue relies on Unicode keeping digits in whole runs from 0 to 9.
func digitValue(r rune) byte {
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return byte((r - first) % 10)
}

// pastJSON matches a string, or one of the constants that Python adds to JSON.
var pastJSON = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// loads is Python's json.loads. Its constants become a number too large for a
// float, which is as true as they are, and as unfit to be an int.
func loads(line []byte) (gjson.Result, bool) {
	valid := json.Valid(line)
	if !valid && (bytes.Contains(line, []byte("NaN")) || bytes.Contains(line, []byte("Infinity"))) {
		line = pastJSON.ReplaceAllFunc(line, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return []byte(" 1e999 ")
		})
		valid = json.Valid(line)
	}
	if !valid {
		return gjson.Result{}, false
	}
	return gjson.ParseBytes(line), true
}

// truthy is Python's bool.
func truthy(value gjson.Result) bool {
	switch value.Type {
	case gjson.True:
		return true
	case gjson.Number:
		return value.Num != 0
	case gjson.String:
		return value.Str != ""
	case gjson.JSON:
		return strings.Trim(strings.TrimSpace(value.Raw)[1:], " \t]}") != ""
	default:
		return false
	}
}

// toInt is Python's int, in decimal.
func toInt(value gjson.Result) (string, bool) {
	switch {
	case value.Type == gjson.True:
		return "1", true
	case value.Type == gjson.False:
		return "0", true
	case value.Type == gjson.String:
		return parseInt(value.Str)
	case value.Type != gjson.Number:
		return "", false
	case !strings.ContainsAny(value.Raw, ".eE"):
		return parseInt(value.Raw)
	case math.IsInf(value.Num, 0):
		return "", false
	}
	whole, _ := big.NewFloat(value.Num).Int(nil)
	return whole.String(), true
}

// maxCompared is how deep in lists and dicts identity looks past the spelling.
const maxCompared = 8

// identity is the same for two values if Python's == holds between them.
func identity(value gjson.Result, depth int) string {
	switch {
	case value.Type == gjson.String:
		return `"` + value.Str
	case value.Type == gjson.Null, value.Type == gjson.JSON && depth == maxCompared:
		return value.Raw
	case value.Type == gjson.JSON:
		var items []string
		value.ForEach(func(key, item gjson.Result) bool {
			items = append(items, fmt.Sprintf("%q%x", key.Str, digest(identity(item, depth+1))))
			return true
		})
		if value.IsObject() {
			slices.Sort(items)
		}
		return value.Raw[:1] + strings.Join(items, "")
	}
	if whole, ok := toInt(value); ok && value.Num == math.Trunc(value.Num) {
		return whole
	}
	return strconv.FormatFloat(value.Num, 'g', -1, 64)
}

package condition

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
)

// maxNumberLength is more than the exact form of any float takes.
const maxNumberLength = 4096

// firstInexact is where whole numbers start to share a float.
const firstInexact = 1 << 53

// number keeps whole numbers of 64 bits exact, as a float cannot past 2^53.
type number struct {
	float float64
	// low is a whole number's lowest 64 bits, in two's complement.
	low     uint64
	isWhole bool
}

func intNumber(n int64) number   { return number{float: float64(n), low: uint64(n), isWhole: true} }
func uintNumber(n uint64) number { return number{float: float64(n), low: n, isWhole: true} }

func (n number) compare(other number) int {
	order := cmp.Compare(n.float, other.float)
	if order == 0 && n.isWhole && other.isWhole {
		// Equal floats have one sign, so the bits are in the order of the numbers.
		return cmp.Compare(n.low, other.low)
	}
	return order
}

// isWholeNumber reports whether text is digits, with or without a minus before them and
// ".0" after them. pandas writes whole numbers that way if their column has a null.
func isWholeNumber(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	digits = bytes.TrimSuffix(digits, []byte(".0"))
	return len(digits) > 0 && len(bytes.TrimLeft(digits, "0123456789")) == 0
}

// parseNumber accepts the infinities, but not NaN.
func parseNumber(text []byte) (number, bool) {
	if len(text) > maxNumberLength {
		return number{}, false
	}
	float, err := strconv.ParseFloat(string(text), 64)
	if math.IsNaN(float) || (err != nil && !math.IsInf(float, 0)) {
		return number{}, false
	}
	if math.Abs(float) >= firstInexact {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return intNumber(n), true
		}
		if n, err := strconv.ParseUint(string(text), 10, 64); err == nil {
			return uintNumber(n), true
		}
	}
	return number{float: float}, true
}

package dataset

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// sortByNumber puts the volumes of one object in order. skips reports whether
// their numbering has a gap just before the i-th.
func sortByNumber(children []child) (skips func(i int) bool) {
	suffix := afterNumber(children)
	numbered := func(c child) string { return strings.TrimSuffix(c.stored, suffix) }
	// Names of one length are padded, and their digits may be hexadecimal.
	padded := !slices.ContainsFunc(children, func(c child) bool { return len(c.stored) != len(children[0].stored) })
	slices.SortFunc(children, func(a, b child) int {
		if padded {
			return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.stored, b.stored))
		}
		stemA, numberA := cutNumber(numbered(a))
		stemB, numberB := cutNumber(numbered(b))
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(stemA, stemB), cmp.Compare(numberA, numberB))
	})
	if padded {
		if numbers := hexNumbers(children, numbered); numbers != nil {
			return func(i int) bool { return numbers[i] != numbers[i-1]+1 }
		}
	}
	return func(i int) bool { return skipsOne(numbered(children[i-1]), numbered(children[i])) }
}

// afterNumber gives what all the names have after their numbers, such as "of12"
// or ".txt", or "" if that is nothing.
func afterNumber(children []child) string {
	first := children[0].stored
	suffix := first
	for _, c := range children {
		for !strings.HasSuffix(c.stored, suffix) {
			suffix = suffix[1:]
		}
	}
	suffix = strings.TrimLeft(suffix, digits)
	if _, number := cutNumber(strings.TrimSuffix(first, suffix)); number < 0 {
		// They count in letters, the last of which they may happen to share.
		return strings.TrimLeftFunc(suffix, func(r rune) bool { return r != '.' })
	}
	return suffix
}

// hexNumbers reads where the names differ as hexadecimal, as `split -x` writes it.
// It gives nil unless all are such numbers, and have both digits and letters among them.
func hexNumbers(children []child, name func(child) string) (numbers []uint64) {
	prefix := name(children[0])
	var all []byte
	for _, c := range children {
		for !strings.HasPrefix(name(c), prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	for _, c := range children {
		text := name(c)[len(prefix):]
		number, err := strconv.ParseUint(text, 16, 64)
		if err != nil {
			return nil
		}
		numbers = append(numbers, number)
		all = append(all, text...)
	}
	if !bytes.ContainsAny(all, digits) || !bytes.ContainsAny(all, "abcdefABCDEF") {
		return nil
	}
	return numbers
}

const digits = "0123456789"

// cutNumber takes off the number that a name ends with, or gives -1.
func cutNumber(name string) (stem string, number int) {
	stem = strings.TrimRight(name, digits)
	if number, err := strconv.Atoi(name[len(stem):]); err == nil {
		return stem, number
	}
	return name, -1
}

// skipsOne reports whether two names count up, in digits or in their last two
// letters, but by more than one.
func skipsOne(before, name string) bool {
	stemA, a := cutNumber(before)
	stemB, b := cutNumber(name)
	if a < 0 && b < 0 {
		stemA, a = cutLetters(before)
		stemB, b = cutLetters(name)
	}
	widened := len(name) == len(before)+2 && b == (a+1)*100 // after x.89, split goes on with x.9000
	return stemA == stemB && b != a+1 && !widened
}

// cutLetters takes off the last two bytes of a name, as a number in base 26.
func cutLetters(name string) (stem string, number int) {
	stem = name[:max(len(name)-2, 0)]
	for _, letter := range []byte(name[len(stem):]) {
		number = number*26 + int(letter)
	}
	return stem, number
}

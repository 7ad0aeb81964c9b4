package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"dsfs/internal/base/fault"
)

// Limits on what braces may spell.
const (
	MaxNames = 1_000_000   // in one folder
	MaxPaths = 100_000_000 // in all
	// MaxLength is the longest pattern or template, in bytes.
	MaxLength = 64 << 10
)

var (
	errNames  = fmt.Errorf("%w: braces may spell at most %d names in one folder", fault.ErrLimit, MaxNames)
	errPaths  = fmt.Errorf("%w: braces may spell at most %d paths", fault.ErrLimit, MaxPaths)
	errLength = fmt.Errorf("%w: a pattern may be at most %d bytes long", fault.ErrLimit, MaxLength)
)

// set is the values of one pair of braces: a list, or a range of numbers.
type set struct {
	list        []string
	first, step int64
	count       int
	width       int // numbers are padded with zeros to this many digits
}

var (
	numberRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,18})\.\.(\d{1,18})(?:\.\.(\d{1,18}))?$`) })
	letterRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z])$`) })
)

// literal is the set of one value.
func literal(text string) set { return listOf([]string{text}) }

func listOf(values []string) set { return set{list: values, count: len(values)} }

// parseRange reads the inside of braces such as {00..29}, {0..90..10} or {a..f}.
func parseRange(body string) (set, error) {
	if letterRange().MatchString(body) && body[0] <= body[3] {
		var letters []string
		for letter := body[0]; letter <= body[3]; letter++ {
			letters = append(letters, string(letter))
		}
		return listOf(letters), nil
	}
	bounds := numberRange().FindStringSubmatch(body)
	if bounds == nil {
		return set{}, fmt.Errorf("{%s} is not a range; write one like {00..29}", body)
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // 18 digits always fit
		return n
	}
	s := set{first: number(bounds[1]), step: 1}
	if bounds[3] != "" {
		s.step = number(bounds[3])
		if s.step == 0 {
			return set{}, errors.New("the step of a range cannot be 0")
		}
	}
	if number(bounds[2]) < s.first {
		s.step = -s.step
	}
	steps := (number(bounds[2]) - s.first) / s.step
	if steps >= MaxNames {
		return set{}, errNames
	}
	s.count = int(steps) + 1
	for _, bound := range bounds[1:3] {
		if len(bound) > 1 && bound[0] == '0' {
			s.width = max(len(bounds[1]), len(bounds[2]))
		}
	}
	return s, nil
}

func (s set) at(i int) string {
	if s.list != nil {
		return s.list[i]
	}
	digits := strconv.FormatInt(s.first+int64(i)*s.step, 10)
	return strings.Repeat("0", max(s.width-len(digits), 0)) + digits
}

// prefixes calls found with the length of each value that text starts with.
func (s set) prefixes(text string, found func(length int)) {
	if s.list != nil {
		for _, value := range s.list {
			if strings.HasPrefix(text, value) {
				found(len(value))
			}
		}
		return
	}
	var number int64
	for n := 0; n < min(len(text), 18) && '0' <= text[n] && text[n] <= '9'; n++ {
		number = number*10 + int64(text[n]-'0')
		i := (number - s.first) / s.step
		inRange := 0 <= i && i < int64(s.count)
		if inRange && s.at(int(i)) == text[:n+1] {
			found(n + 1)
		}
	}
}

// product is the strings made of one value from each set, the last set
// changing fastest.
type product []set

// size gives the number of strings, or errNames.
func (p product) size() (int, error) {
	size := 1
	for _, s := range p {
		size *= s.count
		if size > MaxNames {
			return 0, errNames
		}
	}
	return size, nil
}

// at gives the value of each set in the i-th string.
func (p product) at(i int) []string {
	values := make([]string, len(p))
	for k := len(p) - 1; k >= 0; k-- {
		values[k] = p[k].at(i % p[k].count)
		i /= p[k].count
	}
	return values
}

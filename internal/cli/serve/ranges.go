package serve

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var errBadRange = errors.New("malformed range: write bytes=FIRST-LAST, bytes=FIRST- or bytes=-COUNT, with FIRST at most LAST")

// omitted stands for an end that a range leaves out.
const omitted = -1

// byteRange is FIRST-LAST, FIRST-, or -COUNT, which has its count in last.
type byteRange struct{ first, last int64 }

// ranges is what a Range header asks for. None means the whole file.
type ranges []byteRange

var rangePattern = regexp.MustCompile(`^(\d*)-(\d*)$`)

// parseRanges reads a Range header by the rules of RFC 9110, section 14. It may be
// empty, and a unit other than bytes is ignored.
func parseRanges(header string) (ranges, error) {
	unit, list, found := strings.Cut(header, "=")
	if header != "" && !found {
		return nil, errBadRange
	}
	if !strings.EqualFold(unit, "bytes") {
		return nil, nil
	}
	var all ranges
	for text := range strings.SplitSeq(list, ",") {
		text = strings.Trim(text, " \t")
		if text == "" {
			continue
		}
		ends := rangePattern.FindStringSubmatch(text)
		if ends == nil || text == "-" {
			return nil, errBadRange
		}
		r := byteRange{parseEnd(ends[1]), parseEnd(ends[2])}
		if r.last != omitted && r.first > r.last {
			return nil, errBadRange
		}
		if r.first == omitted && r.last == 0 {
			r = byteRange{math.MaxInt64, omitted} // no file can satisfy either
		}
		all = append(all, r)
	}
	if len(all) == 0 {
		return nil, errBadRange
	}
	return all, nil
}

func parseEnd(digits string) int64 {
	if digits == "" {
		return omitted
	}
	n, _ := strconv.ParseInt(digits, 10, 64) // the maximum if it is too large
	return n
}

// closed gives the only range, if there is just one and it has both of its ends.
func (all ranges) closed() (byteRange, bool) {
	if len(all) != 1 {
		return byteRange{}, false
	}
	r := all[0]
	return r, r.first != omitted && r.last != omitted && r.last < math.MaxInt64
}

// header spells the ranges in the one way that net/http understands.
func (all ranges) header() string {
	if len(all) == 0 {
		return ""
	}
	texts := make([]string, len(all))
	for i, r := range all {
		switch {
		case r.first == omitted:
			texts[i] = fmt.Sprintf("-%d", r.last)
		case r.last == omitted:
			texts[i] = fmt.Sprintf("%d-", r.first)
		default:
			texts[i] = fmt.Sprintf("%d-%d", r.first, r.last)
		}
	}
	return "bytes=" + strings.Join(texts, ",")
}

// Package numbers reads lists of line numbers as people and their tools save them.
package numbers

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dsfs/internal/base/fault"
)

// maxListLine is the longest line in a list of numbers.
const maxListLine = 4096

// List reads line numbers, one to a line. It takes no other separator,
// since "1,234" and "1 234" could each be one number or two.
type List struct {
	scanner *bufio.Scanner
	line    int64
	afterCR bool // the last line ended with a CR, so an LF may belong to it
}

// NewList waits for the first byte of in.
func NewList(in io.Reader) *List {
	buffered := bufio.NewReader(in)
	in = buffered
	// The decoder waits for three bytes, which is more than the line "7" has.
	if first, err := buffered.Peek(1); err != nil {
		in = failedReader{err}
	} else if first[0] >= utf8.RuneSelf {
		in = transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	}
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, maxListLine+len("\r\n"))
	scanner.Split(scanAnyLineEnd)
	return &List{scanner: scanner}
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// Line is the line of the list that held the last number, counted from 1.
func (l *List) Line() int64 { return l.line }

// Next returns a number of at least 1, or io.EOF.
func (l *List) Next() (int64, error) {
	for l.scanner.Scan() && l.scanner.Err() == nil {
		text := l.scanner.Bytes()
		endsCRLF := l.afterCR && string(text) == "\n"
		if !endsCRLF {
			l.line++
		}
		l.afterCR = text[len(text)-1] == '\r'
		text = bytes.TrimRight(bytes.TrimSpace(text), ",; \t")
		if len(text) == 0 {
			continue
		}
		number, err := parse(text)
		if err == nil && number == 0 {
			err = errors.New("there is no line 0")
		}
		if err != nil {
			return 0, fmt.Errorf("line %d of the list: %w (give one line number on each line, counted from 1)", l.line, err)
		}
		return number, nil
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return 0, fmt.Errorf("line %d of the list: %w: it is longer than %d bytes (give one line number on each line)",
			l.line+1, fault.ErrLimit, maxListLine)
	case err != nil:
		return 0, fmt.Errorf("read the list of line numbers: %w", err)
	}
	return 0, io.EOF
}

func parse(text []byte) (int64, error) {
	const bits = 63
	number, err := strconv.ParseUint(string(text), 10, bits)
	if err != nil {
		number, err = strconv.ParseUint(plainDigits(string(text)), 10, bits)
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%q is more than %d", text, number)
	case err != nil:
		return 0, fmt.Errorf("%q is not a whole number in plain digits", text)
	}
	return int64(number), nil
}

var savedNumber = regexp.MustCompile(`^"?(\d+)(?:\.(\d+))?(?:[eE]\+?(\d\d?))?"?$`)

// plainDigits rewrites a whole number as NumPy, pandas or a spreadsheet saves
// it: "12", 12.0 or 1.200e+01. It leaves alone 1.23E+08, which has lost digits,
// and 1.000, which may be a thousand.
func plainDigits(text string) string {
	match := savedNumber.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	whole, fraction, exponent := match[1], match[2], match[3]
	shift, _ := strconv.Atoi(exponent)
	mayBeThousands := exponent == "" && len(fraction) == 3
	if mayBeThousands || shift > len(fraction) || strings.Trim(fraction[shift:], "0") != "" {
		return text
	}
	return whole + fraction[:shift]
}

// scanAnyLineEnd gives the text up to and with the next CR or LF. It does not
// look for an LF after a CR, since the writer may be waiting for its answer.
func scanAnyLineEnd(data []byte, atEOF bool) (advance int, token []byte, err error) {
	for i, b := range data {
		if b == '\r' || b == '\n' {
			return i + 1, data[:i+1], nil
		}
	}
	return bufio.ScanLines(data, atEOF)
}

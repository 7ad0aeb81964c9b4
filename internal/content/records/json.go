package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/records/jsonscan"
)

// jsonRules are the ways in which readers of JSON differ.
type jsonRules struct {
	// linesOnly, if not nil, is the error for a file that is one array.
	linesOnly error
	// filter keeps the released behaviour of a manifest's `filter`: the first of
	// two equal keys counts, and strings need not be UTF-8.
	filter bool
}

// jsonSource reads JSON Lines or an array of objects.
type jsonSource struct {
	*window
	jsonRules
	selector *jsonscan.Selector
	current  record
	started  bool
	isArray  bool
	elements int64
	lastLine int64
}

func (rules jsonRules) open(in input, at position, fields []string) source {
	s := &jsonSource{
		window: newWindow(in, at), jsonRules: rules, selector: jsonscan.NewSelector(fields),
		current: record{columns: columnsOf(fields), values: make([]value, len(fields))},
		started: at.offset > 0, isArray: at.elements > 0, elements: at.elements, lastLine: at.lines + 1,
	}
	s.selector.KeepFirst = rules.filter
	return s
}

func (s *jsonSource) position() position         { return position{s.offset, s.lines, s.elements} }
func (s *jsonSource) line() int64                { return s.lastLine }
func (s *jsonSource) header() ([]column, []byte) { return nil, nil }
func (s *jsonSource) describe(fields *fieldList) { fields.addObject("", s.current.stored) }

func (s *jsonSource) next() (_ *record, err error) {
	if !s.started {
		if err := s.start(); err != nil {
			return nil, err
		}
	}
	if s.isArray {
		s.current.stored, err = s.nextElement()
	} else {
		s.current.stored, err = s.nextLine()
	}
	if err != nil {
		return nil, err
	}
	for i := range s.current.values {
		text := s.selector.Value(i)
		if !s.filter && !utf8.Valid(text) {
			return nil, notUTF8(text)
		}
		s.current.values[i] = jsonValue(text)
	}
	if s.current.columns == nil && !utf8.Valid(s.current.stored) {
		return nil, notUTF8(s.current.stored)
	}
	return &s.current, nil
}

func (s *jsonSource) start() error {
	head, err := readHead(s.input)
	if err != nil {
		return err
	}
	s.started, s.offset = true, head.offset
	if s.isArray = bytes.HasPrefix(jsonscan.TrimSpace(head.text), []byte{'['}); s.isArray {
		return s.linesOnly
	}
	return nil
}

// isJSONLines reports whether a file starts as JSON Lines does.
func isJSONLines(h head) bool {
	text := jsonscan.TrimSpace(h.text)
	line, _, ended := bytes.Cut(text, []byte{'\n'})
	if len(text) == 0 {
		return true
	}
	end, err := jsonscan.NewSelector(nil).Scan(line)
	if err != nil {
		return text[0] == '{' && !ended && !h.whole // its end is not in sight
	}
	return len(jsonscan.TrimSpace(line[end:])) == 0
}

func lineEnd(piece []byte) int {
	if i := bytes.IndexByte(piece, '\n'); i >= 0 {
		return i + 1
	}
	return -1
}

// nextLine scans the next line that is not blank.
func (s *jsonSource) nextLine() ([]byte, error) {
	for {
		s.lastLine = s.lines + 1
		line, err := s.record(lineEnd)
		if err != nil {
			return nil, err
		} else if len(line) == 0 {
			return nil, io.EOF
		}
		s.advance(len(line), 1)
		line = bytes.TrimPrefix(line, bom) // left by joining files with cat
		end, err := s.selector.Scan(line)
		if err == nil && len(jsonscan.TrimSpace(line[end:])) == 0 {
			return line, nil
		}
		if len(bytes.TrimSpace(line)) > 0 {
			return nil, badLine(line, end, err)
		}
	}
}

// badLine explains why line is not one object. If err is nil, one ends at end.
func badLine(line []byte, end int, err error) error {
	const expected = "expected one JSON object on each line"
	line = bytes.TrimRight(line, "\r\n")
	syntax, ok := errors.AsType[*jsonscan.SyntaxError](err)
	switch {
	case !ok && line[end] == '\r':
		return fmt.Errorf("%w: lines must end with LF or CRLF, not CR alone", fault.ErrCorrupt)
	case !ok:
		return fmt.Errorf("%w: %s, but %.40q follows the first", fault.ErrCorrupt, expected, line[end:])
	case syntax.TooDeep:
		return errTooDeep
	case string(bytes.TrimSpace(line)) == "{":
		return fmt.Errorf("%w: %s, but this one is spread over several lines; `jq -c` joins them", fault.ErrCorrupt, expected)
	case syntax.Offset >= len(line):
		return fmt.Errorf("%w: %s, but the line ends inside %.40q", fault.ErrCorrupt, expected, line)
	}
	return fmt.Errorf("%w: %s, but found %.40q at byte %d", fault.ErrCorrupt, expected, line[syntax.Offset:], syntax.Offset+1)
}

var (
	errTooDeep  = fmt.Errorf("%w: the values in a JSON object may nest at most %d deep", fault.ErrLimit, jsonscan.MaxDepth)
	errCutArray = fmt.Errorf("%w: the file ends inside the JSON array", fault.ErrCorrupt)
)

// nextElement scans the next object in the array.
func (s *jsonSource) nextElement() ([]byte, error) {
	if err := s.findElement(); err != nil {
		return nil, err
	}
	s.elements++
	// Most objects lie whole in the window, and need no other pass to find their end.
	text := s.unread
	end, err := s.selector.Scan(text)
	syntax, failed := errors.AsType[*jsonscan.SyntaxError](err)
	if failed && !syntax.TooDeep && syntax.Offset+len("-Infinity") >= len(text) && text[0] == '{' {
		if text, err = s.record(new(jsonscan.Extent).End); err != nil {
			return nil, err
		}
		end, err = s.selector.Scan(text)
		syntax, failed = errors.AsType[*jsonscan.SyntaxError](err)
	}
	switch {
	case !failed:
		s.consume(end)
		return text[:end], nil
	case syntax.TooDeep:
		return nil, errTooDeep
	case syntax.Offset >= len(text):
		return nil, errCutArray
	}
	s.lastLine += int64(bytes.Count(text[:syntax.Offset], []byte{'\n'}))
	return nil, fmt.Errorf("%w: element %d of the array is not a JSON object: found %.40q", fault.ErrCorrupt, s.elements, text[syntax.Offset:])
}

// findElement consumes the punctuation before an element. Another array may
// follow the first, as it does where files were joined.
func (s *jsonSource) findElement() error {
	last := byte('}') // what was consumed last
	if s.elements == 0 {
		last = ']'
	}
	for {
		err := s.skipWhile(jsonscan.TrimSpace)
		s.lastLine = s.lines + 1
		switch {
		case err != nil:
			return err
		case len(s.unread) == 0 && last == ']':
			return io.EOF
		case len(s.unread) == 0:
			return errCutArray
		}
		c := s.unread[0]
		switch {
		case last == ',' || last == '[' && c != ']':
			return nil
		case last == ']' && c != '[':
			return fmt.Errorf("%w: %.40q follows the end of the JSON array", fault.ErrCorrupt, s.unread)
		case last == '}' && c != ',' && c != ']':
			return fmt.Errorf("%w: expected a comma after element %d of the array, but found %.40q", fault.ErrCorrupt, s.elements, s.unread)
		}
		last = c
		s.advance(1, 0)
	}
}

// notUTF8 shows the text around the first bad byte.
func notUTF8(text []byte) error {
	return fmt.Errorf("%w: %.40q is not UTF-8; save the file as UTF-8", fault.ErrCorrupt, text[max(validLength(text)-20, 0):])
}

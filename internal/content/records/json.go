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
	// filter keeps the released behaviour of a manifest's `filter`: the first of
	// two equal keys counts, strings need not be UTF-8, and an array is refused.
	filter bool
}

// jsonSource reads JSON Lines, any other sequence of objects, or an array of them.
//
// Lines are the fastest to read, so it takes the file for JSON Lines until an
// object proves not to be one line. From there on it reads a sequence.
type jsonSource struct {
	*window
	jsonRules
	selector *jsonscan.Selector
	current  record
	started  bool
	shape    jsonscan.Shape
	elements int64
	lastLine int64
	count    int64 // records since it was opened
}

func (rules jsonRules) open(in input, at position, fields []string) source {
	s := &jsonSource{
		window: newWindow(in, at), jsonRules: rules, selector: jsonscan.NewSelector(fields),
		current: record{columns: columnsOf(fields), values: make([]value, len(fields))},
		started: at.offset > 0, elements: at.elements, lastLine: at.lines + 1,
	}
	if at.elements > 0 {
		s.shape = jsonscan.Array
	} else if at.nesting == inSequence {
		s.shape = jsonscan.Sequence
	}
	s.selector.KeepFirst = rules.filter
	return s
}

// inSequence is the nesting of a position after the lines of a file have ended.
const inSequence = " "

func (s *jsonSource) position() position {
	at := position{offset: s.offset, lines: s.lines, elements: s.elements}
	if s.shape == jsonscan.Sequence {
		at.nesting = inSequence
	}
	return at
}

func (s *jsonSource) place() place {
	if s.shape == jsonscan.Lines {
		return place{row: s.lastLine - 1}
	}
	return place{s.lastLine - 1, s.count}
}

func (s *jsonSource) line() int64                { return s.lastLine }
func (s *jsonSource) header() ([]column, []byte) { return nil, nil }
func (s *jsonSource) describe(fields *fieldList) { fields.addObject("", s.current.stored) }

func (s *jsonSource) next() (_ *record, err error) {
	if !s.started {
		if err := s.start(); err != nil {
			return nil, err
		}
	}
	switch s.shape {
	case jsonscan.Array:
		s.current.stored, err = s.nextElement()
	case jsonscan.Sequence:
		s.current.stored, err = s.nextObject()
	default:
		s.current.stored, err = s.nextLine()
	}
	if err != nil {
		return nil, err
	}
	s.count++
	s.current.notLine = s.shape != jsonscan.Lines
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
	s.started = true
	s.offset = head.offset
	if !bytes.HasPrefix(jsonscan.TrimSpace(head.text), []byte{'['}) {
		return nil
	}
	if s.filter {
		return fmt.Errorf("%w: expected one JSON object on each line, but found an array", fault.ErrCorrupt)
	}
	s.shape = jsonscan.Array
	return nil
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
		stored, err := s.record(lineEnd)
		if errors.Is(err, errLongRecord) {
			return s.leaveLines(err)
		}
		if err != nil {
			return nil, err
		}
		if len(stored) == 0 {
			return nil, io.EOF
		}
		line := bytes.TrimPrefix(stored, bom) // left by joining files with cat
		end, err := s.selector.Scan(line)
		if err == nil && len(jsonscan.TrimSpace(line[end:])) == 0 {
			s.advance(len(stored), 1)
			return line, nil
		}
		if len(bytes.TrimSpace(line)) > 0 {
			return s.leaveLines(badLine(line, err))
		}
		s.advance(len(stored), 1)
	}
}

// leaveLines reads the rest of the file as a sequence. If not even the next object
// can be read so, and ifNot is not nil, then that is the better explanation.
func (s *jsonSource) leaveLines(ifNot error) ([]byte, error) {
	s.shape = jsonscan.Sequence
	line := s.lastLine
	object, err := s.nextObject()
	if errors.Is(err, fault.ErrCorrupt) && ifNot != nil {
		s.lastLine = line
		return nil, ifNot
	}
	return object, err
}

// badLine explains why line is not one object. It gives nil if the line starts with
// a whole object, or only opens one as indented JSON does.
func badLine(line []byte, err error) error {
	const expected = "expected a JSON object"
	line = bytes.TrimRight(line, "\r\n")
	syntax, failed := errors.AsType[*jsonscan.SyntaxError](err)
	switch {
	case !failed || string(bytes.TrimSpace(line)) == "{":
		return nil
	case syntax.Offset >= len(line):
		return fmt.Errorf("%w: %s, but the line ends inside %.40q", fault.ErrCorrupt, expected, line)
	}
	return fmt.Errorf("%w: %s, but found %.40q at byte %d", fault.ErrCorrupt, expected, line[syntax.Offset:], syntax.Offset+1)
}

var (
	errTooDeep  = fmt.Errorf("%w: the values in a JSON object may nest at most %d deep", fault.ErrLimit, jsonscan.MaxDepth)
	errCutArray = fmt.Errorf("%w: the file ends inside the JSON array", fault.ErrCorrupt)
	errCutJSON  = fmt.Errorf("%w: the file ends inside a JSON object", fault.ErrCorrupt)
)

// nextObject scans the next object of a sequence.
func (s *jsonSource) nextObject() ([]byte, error) {
	err := s.skipBetweenObjects()
	s.lastLine = s.lines + 1
	if err != nil {
		return nil, err
	}
	if len(s.unread) == 0 {
		return nil, io.EOF
	}
	object, bad, err := s.takeJSON(s.selector.Scan)
	if bad != nil {
		s.lastLine += bad.lines
		return nil, fmt.Errorf("%w: expected a JSON object, but found %.40q", fault.ErrCorrupt, bad.text)
	}
	return object, err
}

// nextElement scans the next object in the array.
func (s *jsonSource) nextElement() ([]byte, error) {
	if err := s.findElement(); err != nil {
		return nil, err
	}
	s.elements++
	object, bad, err := s.takeJSON(s.selector.Scan)
	if bad != nil {
		s.lastLine += bad.lines
		return nil, fmt.Errorf("%w: element %d of the array is not a JSON object: found %.40q", fault.ErrCorrupt, s.elements, bad.text)
	}
	if errors.Is(err, errCutJSON) {
		return nil, errCutArray
	}
	return object, err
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
		case last == ',' || (last == '[' && c != ']'):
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

// skipBetweenObjects consumes white space, and the byte order marks that joining
// files with cat leaves.
func (w *window) skipBetweenObjects() error {
	for {
		if err := w.skipWhile(jsonscan.TrimSpace); err != nil {
			return err
		}
		if err := w.peek(len(bom)); err != nil {
			return err
		}
		if !bytes.HasPrefix(w.unread, bom) {
			return nil
		}
		w.advance(len(bom), 0)
	}
}

// badJSON is the place where a value stops being JSON.
type badJSON struct {
	lines int64  // LFs between the value's start and the place
	text  []byte // from the place on
}

// takeJSON consumes the value that the unread bytes start with, which scan validates.
func (w *window) takeJSON(scan func(text []byte) (int, error)) ([]byte, *badJSON, error) {
	// Most values lie whole in the window, and need no other pass to find their end.
	text := w.unread
	end, err := scan(text)
	enclosed := text[0] == '{' || text[0] == '[' || text[0] == '"'
	if enclosed && jsonscan.IsCut(err, text) {
		if text, err = w.record(new(jsonscan.Extent).End); err != nil {
			return nil, nil, err
		}
		end, err = scan(text)
	}
	syntax, failed := errors.AsType[*jsonscan.SyntaxError](err)
	switch {
	case !failed:
		w.consume(end)
		return text[:end], nil, nil
	case syntax.TooDeep:
		return nil, nil, errTooDeep
	case syntax.Offset >= len(text):
		return nil, nil, errCutJSON
	}
	lines := bytes.Count(text[:syntax.Offset], []byte{'\n'})
	return nil, &badJSON{int64(lines), text[syntax.Offset:]}, nil
}

func notUTF8(text []byte) error {
	return fmt.Errorf("%w: %.40q is not UTF-8, as JSON must be", fault.ErrCorrupt, aroundBadByte(text))
}

// aroundBadByte gives text from a little before its first byte that is not UTF-8.
func aroundBadByte(text []byte) []byte { return text[max(validLength(text)-20, 0):] }

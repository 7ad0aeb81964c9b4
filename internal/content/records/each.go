package records

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/records/jsonscan"
)

// eachSource gives the elements of a list that lies in each record of a JSON file.
// It never needs a record whole, but steps through its brackets. For the field
// "data" of
//
//	{"version": 1, "data": [{"a": 1}, {"a": 2}], "notes": "..."}
//
// it enters the object, skips "version", enters the list, and gives two records.
// Then it skips "notes" and leaves the object. Its position after an element has
// the brackets that are open there, "{[".
type eachSource struct {
	*window
	field string
	// path is field, split at its dots.
	path     []string
	selector *jsonscan.Selector
	// listOffset is where the current record's list starts, or notSurveyed or noList.
	listOffset int64
	// probing gives one record for each of the file's, with the list as its value.
	// It is for finding out whether any record has the field.
	probing bool
	// anyKey takes the first member of each record for the list, whatever its key.
	anyKey bool

	open     []byte // brackets, the outermost first
	entered  bool   // nothing has been read since the last of them
	inList   bool   // the last of them is the list's
	started  bool
	lastLine int64
	keys     fieldList // some that were met, for messages
	current  record
	wrapped  record // for an element that is not an object
}

// maxScalar is the most bytes of a number that are sure to be in the window.
const maxScalar = 4096

func openEach(in input, at position, fields []string) source {
	return &eachSource{
		window: newWindow(in, at), field: fields[0], open: []byte(at.nesting),
		path: strings.Split(fields[0], "."), selector: jsonscan.NewSelector(fields),
		inList: at.nesting != "", started: at.offset > 0, lastLine: at.lines + 1,
		wrapped: record{columns: columnsOf(fields), values: make([]value, 1)},
	}
}

// openEachOfColumn reads the JSON Lines of one column, whose key need not be the
// name that the user wrote: that may end in a cast, such as ":string".
func openEachOfColumn(in input, at position, fields []string) source {
	s := openEach(in, at, fields).(*eachSource)
	s.anyKey = true
	return s
}

func probeEach(in input, at position, fields []string) source {
	s := openEach(in, at, fields).(*eachSource)
	s.probing = true
	return s
}

func (s *eachSource) place() place               { return place{row: s.lastLine - 1} }
func (s *eachSource) line() int64                { return s.lastLine }
func (s *eachSource) header() ([]column, []byte) { return nil, nil }

func (s *eachSource) position() position {
	return position{offset: s.offset, lines: s.lines, nesting: string(s.open)}
}

func (s *eachSource) describe(fields *fieldList) {
	for _, key := range s.keys.fields {
		fields.add(key.Name, key.Type)
	}
}

func (s *eachSource) next() (*record, error) {
	if !s.started {
		if _, err := readHead(s.input); err != nil {
			return nil, err
		}
		s.started = true
	}
	for {
		if s.inList {
			more, err := s.more()
			if err != nil {
				return nil, err
			}
			if more {
				return s.element()
			}
			s.inList = false
		}
		if err := s.nextRecord(); err != nil {
			return nil, err
		}
		found, err := s.findList()
		if err != nil {
			return nil, err
		}
		if s.probing {
			s.wrapped.values[0] = value{}
			if found {
				s.wrapped.values[0].kind = jsonNested
			}
			return &s.wrapped, nil
		}
		if found {
			if err := s.enterList(); err != nil {
				return nil, err
			}
		}
	}
}

// nextRecord leaves the current record, and stops at the start of the next.
func (s *eachSource) nextRecord() error {
	inArray := len(s.open) > 0 && s.open[0] == '['
	outside := 0
	if inArray {
		outside = 1
	}
	if err := s.leaveRecord(outside); err != nil {
		return err
	}
	for {
		if len(s.open) > 0 {
			more, err := s.more()
			if err != nil {
				return err
			}
			if !more {
				continue
			}
		} else {
			if err := s.skipBetweenObjects(); err != nil {
				return err
			}
			if len(s.unread) == 0 {
				return io.EOF
			}
		}
		if s.unread[0] == '{' {
			return nil
		}
		if s.unread[0] != '[' || len(s.open) > 0 {
			return s.expected("a JSON object")
		}
		if err := s.enter(); err != nil {
			return err
		}
	}
}

// enterList enters the value of the field. A null is a list with no elements.
func (s *eachSource) enterList() error {
	if s.unread[0] == '[' {
		s.inList = true
		return s.enter()
	}
	if s.unread[0] == 'n' {
		return s.skip()
	}
	found := s.unread
	if end, err := jsonscan.ScanValue(found); err == nil {
		found = found[:end]
	}
	return fmt.Errorf("%w: @each needs a list, but %q is %.40q", fault.ErrUnsupported, s.field, found)
}

func (s *eachSource) element() (*record, error) {
	text, err := s.take()
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, notUTF8(text)
	}
	if text[0] == '{' {
		s.current.stored = text
		return &s.current, nil
	}
	s.wrapped.values[0] = jsonValue(text)
	return &s.wrapped, nil
}

// The methods below step through JSON. Each starts and ends between two tokens.

// token moves to the next byte that is not white space, which must exist.
func (s *eachSource) token() (byte, error) {
	err := s.skipWhile(jsonscan.TrimSpace)
	s.lastLine = s.lines + 1
	if err != nil {
		return 0, err
	}
	if len(s.unread) == 0 {
		return 0, errCutJSON
	}
	return s.unread[0], nil
}

func (s *eachSource) expected(what string) error {
	s.lastLine = s.lines + 1
	return fmt.Errorf("%w: expected %s, but found %.40q", fault.ErrCorrupt, what, s.unread)
}

// inObject reports whether the innermost open bracket is that of an object.
func (s *eachSource) inObject() bool { return s.open[len(s.open)-1] == '{' }

// enter consumes an opening bracket.
func (s *eachSource) enter() error {
	if len(s.open) == jsonscan.MaxDepth {
		return errTooDeep
	}
	s.open = append(s.open, s.unread[0])
	s.entered = true
	s.advance(1, 0)
	return nil
}

// more moves to the next member of the innermost object or list. If there is
// none, it consumes the closing bracket.
func (s *eachSource) more() (bool, error) {
	closing := byte(']')
	if s.inObject() {
		closing = '}'
	}
	c, err := s.token()
	if err != nil {
		return false, err
	}
	first := s.entered
	s.entered = false
	switch {
	case c == closing:
		s.open = s.open[:len(s.open)-1]
		s.advance(1, 0)
		return false, nil
	case first:
		return true, nil
	case c != ',':
		return false, s.expected("a comma")
	}
	s.advance(1, 0)
	_, err = s.token()
	return true, err
}

// key consumes a key and its colon, and moves to the value.
func (s *eachSource) key() (string, error) {
	if s.unread[0] != '"' {
		return "", s.expected("a key")
	}
	quoted, err := s.take()
	if err != nil {
		return "", err
	}
	// A longer key is neither on the way to the field, nor worth listing.
	buffer := make([]byte, min(len(quoted), len(s.field)+maxNameLength)+jsonscan.MinRoom)
	length, _ := jsonscan.Unescape(buffer, quoted[1:len(quoted)-1], false)
	c, err := s.token()
	if err != nil {
		return "", err
	}
	if c != ':' {
		return "", s.expected("a colon")
	}
	s.advance(1, 0)
	_, err = s.token()
	return string(buffer[:length]), err
}

// take consumes a value, and gives it whole.
func (s *eachSource) take() ([]byte, error) {
	if err := s.peek(maxScalar); err != nil {
		return nil, err
	}
	text, bad, err := s.takeJSON(jsonscan.ScanValue)
	if bad != nil {
		s.lastLine += bad.lines
		return nil, fmt.Errorf("%w: expected JSON, but found %.40q", fault.ErrCorrupt, bad.text)
	}
	return text, err
}

// skip consumes a value. An object or a list may be of any length.
func (s *eachSource) skip() error {
	depth := len(s.open)
	if err := s.skipOrEnter(); err != nil {
		return err
	}
	return s.leaveTo(depth, s.skipItem)
}

// skipOrEnter consumes a value, or enters it if it does not lie whole in the window.
func (s *eachSource) skipOrEnter() error {
	if s.unread[0] != '{' && s.unread[0] != '[' {
		_, err := s.take()
		return err
	}
	end, err := jsonscan.ScanValue(s.unread)
	if err != nil {
		return s.enter()
	}
	s.consume(end)
	return nil
}

// skipItem consumes the next item, and before it its key if it is in an object.
// It only enters a value that does not lie whole in the window.
func (s *eachSource) skipItem() error {
	if s.inObject() {
		if _, err := s.key(); err != nil {
			return err
		}
	}
	return s.skipOrEnter()
}

// leaveTo consumes items and closing brackets until only depth brackets are open.
// It calls consume at the start of each item.
func (s *eachSource) leaveTo(depth int, consume func() error) error {
	for len(s.open) > depth {
		more, err := s.more()
		if err != nil {
			return err
		}
		if !more {
			continue
		}
		if err := consume(); err != nil {
			return err
		}
	}
	return nil
}

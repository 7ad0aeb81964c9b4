package records

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/readers/warc"
)

var (
	bodyColumn = newColumn("text")
	errCutWARC = fmt.Errorf("%w: the file ends inside a WARC record", fault.ErrCorrupt)
)

// warcSource reads WARC records: their header fields, and their body as text.
type warcSource struct {
	*window
	parsed warc.Header
	// all has every field of the last record, and selected those that were named.
	all, selected record
	// known saves making a column for each field of each record.
	known    map[string]column
	lastLine int64
}

func openWARC(in input, at position, fields []string) source {
	return &warcSource{
		window: newWindow(in, at), known: map[string]column{},
		selected: record{columns: columnsOf(fields), values: make([]value, len(fields))},
	}
}

func (s *warcSource) position() position         { return position{offset: s.offset, lines: s.lines} }
func (s *warcSource) line() int64                { return s.lastLine }
func (s *warcSource) header() ([]column, []byte) { return nil, nil }
func (s *warcSource) describe(fields *fieldList) { fields.addStrings(s.all.columns) }

func (s *warcSource) next() (*record, error) {
	body, err := s.read()
	if err != nil {
		return nil, err
	}
	all := &s.all
	all.columns, all.values = all.columns[:0], all.values[:0]
	for _, field := range s.parsed.Fields {
		all.columns, all.values = append(all.columns, s.column(field.Name)), append(all.values, bytesValue(field.Value))
	}
	all.columns, all.values = append(all.columns, bodyColumn), append(all.values, bytesValue(body))
	if s.selected.columns == nil {
		return all, nil
	}
	for i, wanted := range s.selected.columns {
		s.selected.values[i] = value{}
		for j, have := range slices.Backward(all.columns) {
			if have.name == wanted.name {
				s.selected.values[i] = all.values[j]
				break
			}
		}
	}
	return &s.selected, nil
}

// read parses the next record's header, and gives its body.
func (s *warcSource) read() ([]byte, error) {
	err := s.skipWhile(func(text []byte) []byte { return bytes.TrimLeft(text, "\r\n") })
	if s.lastLine = s.lines + 1; err != nil {
		return nil, err
	} else if len(s.unread) == 0 {
		return nil, io.EOF
	}
	for {
		whole, err := s.parsed.Parse(s.unread)
		if err != nil {
			return nil, err
		}
		need := len(s.unread) + 1
		if whole {
			if int64(s.parsed.Size)+s.parsed.BodySize >= MaxRecord {
				return nil, errLongRecord
			}
			// The byte after the body shows whether Content-Length was right.
			end := s.parsed.Size + int(s.parsed.BodySize)
			if need = end + 1; len(s.unread) >= need || s.atEnd && len(s.unread) == end {
				return s.take(end)
			}
		}
		if s.atEnd {
			return nil, errCutWARC
		}
		// Reading may move the header, so it is parsed again.
		if err := s.peek(need); err != nil {
			return nil, err
		}
	}
}

func (s *warcSource) take(end int) ([]byte, error) {
	body, after := s.unread[s.parsed.Size:end], s.unread[end:]
	if len(after) > 0 && after[0] != '\r' && after[0] != '\n' {
		return nil, fmt.Errorf("%w: a WARC record goes on past its Content-Length, with %.40q", fault.ErrCorrupt, after)
	}
	s.consume(end)
	return body, nil
}

func (s *warcSource) column(name []byte) column {
	c, ok := s.known[string(name)]
	if !ok {
		c = newColumn(strings.ReplaceAll(strings.ToLower(string(name)), "-", "_"))
		if len(s.known) < warc.MaxFields && len(name) <= maxNameLength {
			s.known[string(name)] = c
		}
	}
	return c
}

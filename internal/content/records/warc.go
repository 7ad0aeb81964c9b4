package records

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/readers/warc"
)

var (
	bodyColumn    = newColumn("text")
	statusColumn  = newColumn("http_status")
	payloadColumn = newColumn("payload")
	errCutWARC    = fmt.Errorf("%w: the file ends inside a WARC record", fault.ErrCorrupt)
)

// warcSource reads WARC records: their header fields, their body as text, and
// the status and the page of an HTTP response.
type warcSource struct {
	*window
	parsed warc.Header
	// all has every field of the last record, and selected those that were named.
	all, selected record
	// known saves making a column for each field of each record.
	known    map[string]column
	lastLine int64
	count    int64

	// unpacker is nil if the payload is not needed.
	unpacker *warc.Unpacker
	status   []byte
}

func openWARC(in input, at position, fields []string) source {
	// The window and the unpacker each declare their own memory, and in takes the sum.
	var forWindow, forPayload int64
	reserveWindow := func(bytes int64) error {
		forWindow = bytes
		return in.reserve(forWindow + forPayload)
	}
	s := &warcSource{
		window: newWindow(input{in, in.ctx, reserveWindow}, at), known: map[string]column{},
		selected: record{columns: columnsOf(fields), values: make([]value, len(fields))},
	}
	if fields == nil || slices.Contains(fields, payloadColumn.name) {
		s.unpacker = &warc.Unpacker{Reserve: func(bytes int64) error {
			forPayload = bytes
			return in.reserve(forWindow + forPayload)
		}}
	}
	return s
}

func (s *warcSource) position() position         { return position{offset: s.offset, lines: s.lines} }
func (s *warcSource) place() place               { return place{s.lastLine - 1, s.count} }
func (s *warcSource) line() int64                { return s.lastLine }
func (s *warcSource) header() ([]column, []byte) { return nil, nil }

func (s *warcSource) describe(fields *fieldList) {
	for i, c := range s.all.columns {
		if s.all.values[i].kind == jsonNumber {
			fields.add(c.name, jsonTypes[jsonNumber])
		} else {
			fields.add(c.name, "string")
		}
	}
}

func (s *warcSource) next() (*record, error) {
	stored, err := s.read()
	if err != nil {
		return nil, err
	}
	s.count++
	body := stored[s.parsed.Size:]
	all := &s.all
	*all = record{columns: all.columns[:0], values: all.values[:0]}
	for _, field := range s.parsed.Fields {
		all.add(s.column(field.Name), bytesValue(field.Value))
	}
	all.add(bodyColumn, bytesValue(body))
	if err := s.addResponse(body); err != nil {
		return nil, err
	}
	s.selected.stored = stored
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

// addResponse adds the fields of an HTTP response, if the record is one.
func (s *warcSource) addResponse(body []byte) error {
	recordType, _ := s.parsed.Get("WARC-Type")
	if !bytes.EqualFold(recordType, []byte("response")) {
		return nil
	}
	response, ok := warc.ParseResponse(body)
	if !ok {
		return nil
	}
	s.status = strconv.AppendInt(s.status[:0], int64(response.Status), 10)
	s.all.add(statusColumn, value{jsonNumber, s.status})
	payload := jsonValue([]byte("null"))
	if s.unpacker != nil {
		_, truncated := s.parsed.Get("WARC-Truncated")
		page, isPage, err := s.unpacker.Payload(response, truncated)
		if err != nil {
			return err
		}
		if isPage {
			payload = bytesValue(page)
		}
	}
	s.all.add(payloadColumn, payload)
	return nil
}

// read parses the next record's header, and gives the record up to the end of its body.
func (s *warcSource) read() ([]byte, error) {
	err := s.skipWhile(func(text []byte) []byte { return bytes.TrimLeft(text, "\r\n") })
	s.lastLine = s.lines + 1
	if err != nil {
		return nil, err
	}
	if len(s.unread) == 0 {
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
			need = end + 1
			endsFile := s.atEnd && len(s.unread) == end
			if len(s.unread) >= need || endsFile {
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
	stored := s.unread[:end]
	after := s.unread[end:]
	if len(after) > 0 && after[0] != '\r' && after[0] != '\n' {
		return nil, fmt.Errorf("%w: a WARC record goes on past its Content-Length, with %.40q", fault.ErrCorrupt, after)
	}
	s.consume(end)
	return stored, nil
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

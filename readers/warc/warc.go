// Package warc parses the headers of WARC records (ISO 28500), which Common
// Crawl's WET and WAT files are made of too.
//
// A record is a version line, named fields, a blank line, a body of
// Content-Length bytes, and two line endings. The body of a response record is
// HTTP as it was sent, which ParseResponse and Unpacker turn into a page.
package warc

import (
	"bytes"
	"fmt"
	"strconv"

	"dsfs/internal/base/fault"
)

// Limits on one header.
const (
	MaxHeader = 256 << 10
	MaxFields = 1000
)

// Magic is what every record starts with.
const Magic = "WARC/"

// Field is one named value. Name is a part of the parsed text, and so is Value
// unless it had to be put together.
type Field struct {
	Name, Value []byte
}

// Header is the header of one record. Parsing again reuses its memory.
type Header struct {
	// Fields are in the order of the text. Names that are equal but for letter
	// case come once, with ", " between their values.
	Fields []Field
	// Size counts the header's bytes, with its blank line.
	Size int
	// BodySize is the value of Content-Length.
	BodySize int64
}

// Parse reads the header that text starts with. Lines end with CRLF or LF. It
// reports false if text ends before the header does.
func (h *Header) Parse(text []byte) (whole bool, err error) {
	h.Fields, h.Size = h.Fields[:0], 0
	if n := min(len(text), len(Magic)); string(text[:n]) != Magic[:n] {
		return false, fmt.Errorf("%w: expected a WARC record, but found %.40q", fault.ErrCorrupt, text)
	}
	last, lines := -1, 0
	for line := range bytes.Lines(text[:min(len(text), MaxHeader)]) {
		if line[len(line)-1] != '\n' {
			break
		}
		h.Size += len(line)
		line = bytes.TrimRight(line, "\r\n")
		lines++
		switch {
		case lines == 1: // the version
		case len(line) == 0:
			return true, h.readLength()
		case lines > MaxFields+1:
			return false, fmt.Errorf("%w: a WARC header may have at most %d lines", fault.ErrLimit, MaxFields)
		case last >= 0 && (line[0] == ' ' || line[0] == '\t'):
			h.Fields[last].extend(" ", trim(line))
		default:
			if last, err = h.add(line); err != nil {
				return false, err
			}
		}
	}
	if len(text) >= MaxHeader {
		return false, fmt.Errorf("%w: a WARC header may be at most %d KiB long", fault.ErrLimit, MaxHeader>>10)
	}
	return false, nil
}

// add gives the place in Fields that line went to.
func (h *Header) add(line []byte) (int, error) {
	name, value, ok := bytes.Cut(line, []byte(":"))
	name = trim(name)
	if !ok || len(name) == 0 {
		return 0, fmt.Errorf("%w: expected a WARC header field, but found %.40q", fault.ErrCorrupt, line)
	}
	if i := h.find(name); i >= 0 {
		h.Fields[i].extend(", ", trim(value))
		return i, nil
	}
	h.Fields = append(h.Fields, Field{name, trim(value)})
	return len(h.Fields) - 1, nil
}

// Get gives the value of a field, whose name may be in any letter case.
func (h *Header) Get(name string) (value []byte, found bool) {
	i := h.find([]byte(name))
	if i < 0 {
		return nil, false
	}
	return h.Fields[i].Value, true
}

func (h *Header) find(name []byte) int {
	for i, field := range h.Fields {
		if len(field.Name) == len(name) && bytes.EqualFold(field.Name, name) {
			return i
		}
	}
	return -1
}

func (h *Header) readLength() error {
	i := h.find([]byte("Content-Length"))
	if i < 0 {
		return fmt.Errorf("%w: a WARC record has no Content-Length", fault.ErrCorrupt)
	}
	size, err := strconv.ParseUint(string(h.Fields[i].Value), 10, 62)
	if err != nil {
		return fmt.Errorf("%w: a WARC record's Content-Length is %.40q", fault.ErrCorrupt, h.Fields[i].Value)
	}
	h.BodySize = int64(size)
	return nil
}

func (f *Field) extend(separator string, more []byte) {
	if len(f.Value) > 0 {
		f.Value = append(f.Value, separator...)
	}
	f.Value = append(f.Value, more...)
}

// trim leaves no capacity, so that appending to the result never changes text.
func trim(text []byte) []byte {
	text = bytes.Trim(text, " \t")
	return text[:len(text):len(text)]
}

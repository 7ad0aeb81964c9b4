package records

import (
	"bytes"
	"slices"

	"dsfs/internal/content/records/jsonscan"
	"dsfs/internal/content/runs"
)

// scratchSize is the size of the pieces in which long values are converted.
const scratchSize = 16 << 10

// renderer writes records as text. Its choice of quotes and escapes is part of
// each file's identity. The writer keeps its first error for the caller to find.
type renderer struct {
	out     *runs.Writer
	scratch []byte
}

func (r *renderer) write(p []byte)   { _, _ = r.out.Write(p) }
func (r *renderer) writeByte(c byte) { _ = r.out.WriteByte(c) }

// stored writes a record byte for byte.
func (r *renderer) stored(rec *record) { r.write(rec.stored) }

// storedLine writes a record with an LF in place of its line ending.
func (r *renderer) storedLine(rec *record) {
	r.write(bytes.TrimRight(rec.stored, "\r\n"))
	r.writeByte('\n')
}

// fieldLine writes a record's only value on one line.
func (r *renderer) fieldLine(rec *record) {
	v := rec.values[0]
	for text := v.text(r.scratch); text.more() && !v.isNull(); {
		switch {
		case v.kind == jsonString:
			// The usual case, in one pass.
			written, read := jsonscan.Unescape(r.scratch, text.rest, true)
			text.rest = text.rest[read:]
			r.write(r.scratch[:written])
		case v.isString():
			for piece := range slices.Chunk(text.next(), len(r.scratch)) {
				piece = r.scratch[:copy(r.scratch, piece)]
				replaceWithSpace(piece, '\n')
				replaceWithSpace(piece, '\r')
				r.write(piece)
			}
		default:
			r.write(text.next())
		}
	}
	r.writeByte('\n')
}

func replaceWithSpace(text []byte, c byte) {
	for i := bytes.IndexByte(text, c); i >= 0; i = bytes.IndexByte(text, c) {
		text[i], text = ' ', text[i+1:]
	}
}

// jsonLine writes a record as one compact object.
func (r *renderer) jsonLine(rec *record) {
	if rec.columns == nil {
		r.json(jsonValue(jsonscan.TrimSpace(rec.stored)))
		r.writeByte('\n')
		return
	}
	separator := byte('{')
	for i, v := range rec.values {
		r.writeByte(separator)
		r.write(rec.columns[i].key)
		r.json(v)
		separator = ','
	}
	r.writeByte('}')
	r.writeByte('\n')
}

func (r *renderer) json(v value) {
	text := v.text(nil)
	switch v.kind {
	case missing:
		_, _ = r.out.WriteString("null")
	case jsonNested:
		for text.more() {
			r.write(text.next())
		}
	case plainString, lossyString:
		r.writeByte('"')
		for text.more() {
			// An escape is at most six times as long as its byte.
			for piece := range slices.Chunk(text.next(), len(r.scratch)/6) {
				r.write(appendEscaped(r.scratch[:0], piece))
			}
		}
		r.writeByte('"')
	default:
		r.write(v.raw)
	}
}

// appendEscaped appends text as the inside of a JSON string.
func appendEscaped(out, text []byte) []byte {
	const digits = "0123456789abcdef"
	for {
		n := jsonscan.Ordinary(text)
		if out = append(out, text[:n]...); n == len(text) {
			return out
		}
		switch c := text[n]; c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, `\n`...)
		case '\r':
			out = append(out, `\r`...)
		case '\t':
			out = append(out, `\t`...)
		default:
			out = append(out, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		}
		text = text[n+1:]
	}
}

// csvHeader writes the names of columns as a row.
func (r *renderer) csvHeader(columns []column) {
	var names record
	for _, c := range columns {
		names.values = append(names.values, value{plainString, []byte(c.name)})
	}
	r.csvRow(&names)
}

// csvRow writes a record with commas, and quotes where they are needed.
func (r *renderer) csvRow(rec *record) {
	for i, v := range rec.values {
		if i > 0 {
			r.writeByte(',')
		}
		text := v.text(r.scratch)
		switch {
		case v.isNull() || !text.more():
			// The quotes tell an empty JSON string from null, and keep a row of one
			// column from being a blank line, which readers skip.
			if v.kind == jsonString || len(rec.values) == 1 {
				_, _ = r.out.WriteString(`""`)
			}
		case needsQuotes(text):
			r.quoted(text)
		default:
			for text.more() {
				r.write(text.next())
			}
		}
	}
	r.writeByte('\n')
}

var specialInCSV = [256]bool{',': true, '"': true, '\r': true, '\n': true}

func needsQuotes(t text) bool {
	for t.more() {
		for _, c := range t.next() {
			if specialInCSV[c] {
				return true
			}
		}
	}
	return false
}

func (r *renderer) quoted(t text) {
	r.writeByte('"')
	for t.more() {
		piece := t.next()
		for i := bytes.IndexByte(piece, '"'); i >= 0; i = bytes.IndexByte(piece, '"') {
			r.write(piece[:i+1])
			r.writeByte('"')
			piece = piece[i+1:]
		}
		r.write(piece)
	}
	r.writeByte('"')
}

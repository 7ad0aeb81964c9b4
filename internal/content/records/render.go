package records

import (
	"bytes"
	"slices"

	"dsfs/internal/content/concat"
	"dsfs/internal/content/escape"
	"dsfs/internal/content/records/jsonscan"
)

// scratchSize is the size of the pieces in which long values are converted.
const scratchSize = 16 << 10

// renderer writes records as text. Its choice of quotes and escapes is part of
// each file's identity. The writer keeps its first error for the caller to find.
type renderer struct {
	out     *concat.Writer
	scratch []byte // for the pieces of a text
	buffer  []byte // for those pieces once they are escaped
	line    []byte // for the short values of a row
}

func (r *renderer) write(p []byte)   { _, _ = r.out.Write(p) }
func (r *renderer) writeByte(c byte) { _ = r.out.WriteByte(c) }

// escaped writes s through a function of package escape.
func (r *renderer) escaped(s []byte, through func(dst, s []byte) []byte) {
	for piece := range slices.Chunk(s, scratchSize/4) {
		r.buffer = through(r.buffer[:0], piece)
		r.write(r.buffer)
	}
}

func (r *renderer) quoted(t text, through func(dst, s []byte) []byte) {
	r.writeByte('"')
	for t.more() {
		r.escaped(t.next(), through)
	}
	r.writeByte('"')
}

// stored writes a record byte for byte. A JSON object is given a line to itself.
func (r *renderer) stored(rec *record) {
	if rec.notLine {
		r.compactLine(rec)
		return
	}
	r.write(rec.stored)
}

// storedLine writes a record with an LF in place of its line ending.
func (r *renderer) storedLine(rec *record) {
	if rec.notLine {
		r.compactLine(rec)
		return
	}
	r.write(bytes.TrimRight(rec.stored, "\r\n"))
	r.writeByte('\n')
}

// storedWARC writes a record and the two line endings that follow each.
func (r *renderer) storedWARC(rec *record) {
	r.write(rec.stored)
	_, _ = r.out.WriteString("\r\n\r\n")
}

// compactLine writes a JSON object without its white space.
func (r *renderer) compactLine(rec *record) {
	r.json(jsonValue(jsonscan.TrimSpace(rec.stored)))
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
			r.escaped(text.next(), escape.OneLine)
		default:
			r.write(text.next())
		}
	}
	r.writeByte('\n')
}

// isShortText reports whether a value is best added to what has been gathered of its
// row. A write for each short value would cost more than escaping it does.
func isShortText(v value, line []byte) bool {
	return v.kind == plainString && len(line)+len(v.raw) <= scratchSize
}

// jsonLine writes a record as one compact object.
func (r *renderer) jsonLine(rec *record) {
	if rec.columns == nil {
		r.compactLine(rec)
		return
	}
	line := r.line[:0]
	separator := byte('{')
	for i, v := range rec.values {
		line = append(line, separator)
		line = append(line, rec.columns[i].key...)
		separator = ','
		if isShortText(v, line) {
			line = append(line, '"')
			line = escape.JSONWithoutBF(line, v.raw)
			line = append(line, '"')
			continue
		}
		r.write(line)
		line = line[:0]
		r.json(v)
	}
	r.line = append(line, "}\n"...)
	r.write(r.line)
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
		r.quoted(text, escape.JSONWithoutBF)
	default:
		r.write(v.raw)
	}
}

// tsvRow writes a record with tabs and no quotes.
func (r *renderer) tsvRow(rec *record) {
	line := r.line[:0]
	for i, v := range rec.values {
		if i > 0 {
			line = append(line, '\t')
		}
		if isShortText(v, line) {
			line = escape.TSV(line, v.raw)
			continue
		}
		r.write(line)
		line = line[:0]
		for text := v.text(r.scratch); text.more() && !v.isNull(); {
			r.escaped(text.next(), escape.TSV)
		}
	}
	r.line = append(line, '\n')
	r.write(r.line)
}

// headerRecord has the names of columns as its values.
func headerRecord(columns []column) *record {
	var names record
	for _, c := range columns {
		names.values = append(names.values, value{plainString, []byte(c.name)})
	}
	return &names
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
			r.quoted(text, escape.CSV)
		default:
			for text.more() {
				r.write(text.next())
			}
		}
	}
	r.writeByte('\n')
}

func needsQuotes(t text) bool {
	for t.more() {
		if escape.NeedsQuotes(t.next()) {
			return true
		}
	}
	return false
}

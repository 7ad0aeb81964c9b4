package dataset

import (
	"encoding/binary"
	"time"
)

// recordWriter builds a value of a name table.
type recordWriter []byte

func (w *recordWriter) number(n int64) { *w = binary.AppendVarint(*w, n) }

func (w *recordWriter) text(s string) {
	w.number(int64(len(s)))
	*w = append(*w, s...)
}

func (w *recordWriter) time(t time.Time) {
	w.number(t.Unix())
	w.number(int64(t.Nanosecond()))
}

// recordReader is what is left of such a value. Name tables never leave the
// process, so it trusts them.
type recordReader []byte

func (r *recordReader) number() int64 {
	n, length := binary.Varint(*r)
	*r = (*r)[length:]
	return n
}

// bytes is text with no copy.
func (r *recordReader) bytes() []byte {
	length := r.number()
	field := (*r)[:length]
	*r = (*r)[length:]
	return field
}

func (r *recordReader) text() string { return string(r.bytes()) }

func (r *recordReader) time() time.Time {
	seconds := r.number()
	return time.Unix(seconds, r.number())
}

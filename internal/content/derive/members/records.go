package members

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// Part is a part of a member's path.
type Part string

// The parts that a record can hold.
const (
	Path Part = "path" // all of it, exactly as the archive has it
	Base Part = "name" // what follows the last slash
	Stem Part = "stem" // the base name up to its first dot
)

func (p Part) of(path string) string {
	switch p {
	case Base:
		return baseName(path)
	case Stem:
		stem, _, _ := strings.Cut(baseName(path), ".")
		return stem
	default:
		return path
	}
}

// MetaKey is one key of a record's metadata.
type MetaKey struct {
	Key  string
	From Part
}

// RecordOptions say which members become records, and what those hold.
type RecordOptions struct {
	Selection
	// TextField holds the member's content. Empty means "text".
	TextField string
	// MetaField holds the keys of Meta, if there are any. Empty means "meta".
	MetaField string
	Meta      []MetaKey
	// PythonStr makes the metadata a string, the one that Python's str gives
	// for the dict, instead of an object.
	PythonStr bool
}

func (o RecordOptions) withDefaults() RecordOptions {
	o.TextField = cmp.Or(o.TextField, "text")
	o.MetaField = cmp.Or(o.MetaField, "meta")
	return o
}

// Validate reports a mistake in the options.
func (o RecordOptions) Validate() error {
	o = o.withDefaults()
	if len(o.Meta) > 0 && o.TextField == o.MetaField {
		return fmt.Errorf("the text and the metadata cannot share the field %q", o.TextField)
	}
	seen := map[string]bool{}
	for _, key := range o.Meta {
		if key.From != Path && key.From != Base && key.From != Stem {
			return fmt.Errorf("key %q cannot come from %q: choose %s, %s or %s", key.Key, key.From, Path, Base, Stem)
		}
		if seen[key.Key] {
			return fmt.Errorf("key %q is given twice", key.Key)
		}
		seen[key.Key] = true
	}
	return o.Selection.Validate()
}

// Records makes a line of JSON from each decoded member. Bytes that are not
// UTF-8 are dropped. A member streams through, however large it is.
func Records(w engine.Workspace, a *archive.Archive, options RecordOptions) tree.Opener {
	o := options.withDefaults()
	step := fmt.Sprintf("%s text %q meta %q %q", o.step(), o.TextField, o.MetaField, o.Meta)
	if o.PythonStr {
		step += " str " + unicode.Version // which decides what repr escapes
	}
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		c, err := a.Pin(ctx, effort)
		if err != nil {
			return nil, err
		}
		file, err := produce(ctx, effort, w, c, "records", step, o.run)
		if err != nil {
			return nil, err
		}
		return &recordFile{file, c, o.Selection}, nil
	}
}

// recorder is one run of Records.
type recorder struct {
	RecordOptions
	w       *concat.Writer
	in, out []byte
}

func (o RecordOptions) run(ctx context.Context, c *archive.Contents, job readers.Job) error {
	if err := job.Reserve(8 * chunkSize); err != nil { // an escape is six times its byte
		return err
	}
	off, from, err := resume(job.From)
	if err != nil {
		return err
	}
	r := &recorder{RecordOptions: o, w: concat.NewWriter(job), in: make([]byte, chunkSize)}
	for m, err := range o.Walk(ctx, c, from.In) {
		if err != nil {
			return err
		}
		if err := r.record(ctx, m, off); err != nil {
			return m.Fail(err)
		}
		off = 0
	}
	return nil
}

// record writes a member's record. Unless off is 0, all of it up to that
// offset in the text has been written before.
func (r *recorder) record(ctx context.Context, m archive.Member, off int64) error {
	opened, err := m.Open(ctx)
	if err != nil {
		return err
	}
	content := r.w.Reading(ctx, opened, off)
	if off == 0 {
		if err := r.mark(m, 0); err != nil {
			return err
		}
		r.out = append(r.out, '{')
		r.out = AppendString(r.out, []byte(r.TextField))
		r.out = append(r.out, `: "`...)
	}
	held := 0 // bytes of an unfinished character, at the start of r.in
	for {
		n, err := content.Read(r.in[held:])
		if err != nil && err != io.EOF {
			return err
		}
		text := r.in[:held+n]
		if err == io.EOF {
			r.out = appendText(r.out, text)
			r.out = append(r.out, '"')
			r.out = r.appendMeta(r.out, m.Path)
			r.out = append(r.out, "}\n"...)
			return cmp.Or(r.write(), r.w.Flush())
		}
		whole := wholeRunes(text)
		r.out = appendText(r.out, text[:whole])
		held = copy(r.in, text[whole:])
		off += int64(whole)
		if err := r.write(); err != nil {
			return err
		}
		if off > 0 {
			if err := r.mark(m, off); err != nil {
				return err
			}
		}
	}
}

func (r *recorder) write() error {
	_, err := r.w.Write(r.out)
	r.out = r.out[:0]
	return err
}

func (r *recorder) mark(m archive.Member, off int64) error {
	return r.w.Resumable(m.At, func() []byte { return binary.AppendUvarint(nil, uint64(off)) })
}

func (r *recorder) appendMeta(out []byte, path string) []byte {
	if len(r.Meta) == 0 {
		return out
	}
	out = append(out, ", "...)
	out = AppendString(out, []byte(r.MetaField))
	out = append(out, ": "...)
	quote := AppendString
	if r.PythonStr {
		quote = appendRepr
	}
	dict := []byte{'{'}
	for i, key := range r.Meta {
		if i > 0 {
			dict = append(dict, ", "...)
		}
		dict = quote(dict, []byte(key.Key))
		dict = append(dict, ": "...)
		dict = quote(dict, []byte(key.From.of(path)))
	}
	dict = append(dict, '}')
	if r.PythonStr {
		return AppendString(out, dict)
	}
	return append(out, dict...)
}

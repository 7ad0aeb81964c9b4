package csvrows

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// text is as much of a file as the producers use.
type text struct {
	tree.File
	content []byte
}

func (text) ID() tree.ID     { return tree.ID{} }
func (text) Info() tree.Info { return tree.Info{} }

func (text) Totals(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return tree.NoTotals, nil
}

func (f text) ReadAt(_ context.Context, p []byte, off int64, _ tree.Plan) (int, error) {
	return bytes.NewReader(f.content).ReadAt(p, off)
}

// direct is a workspace that runs a producer at once, since an engine is too slow
// to fuzz through. It checks that some checkpoints give the same bytes again.
type direct struct {
	engine.Workspace
	t *testing.T
}

func (w direct) Produce(p engine.Producer) tree.File {
	var marks []readers.Checkpoint
	run := func(from readers.Checkpoint) []byte {
		var out bytes.Buffer
		job := codectest.NewJob(from, &out)
		job.Spacing = 1
		job.Mark = func(mark readers.Checkpoint) error {
			marks = append(marks, mark)
			return nil
		}
		if err := p.Run(w.t.Context(), job); err != nil {
			w.t.Fatal(err)
		}
		return out.Bytes()
	}
	whole := run(readers.Checkpoint{})
	for some := range slices.Chunk(marks, 1+len(marks)/3) {
		if from := some[0]; !bytes.Equal(run(from), whole[from.Out:]) {
			w.t.Fatalf("the bytes after checkpoint %v differ", from)
		}
	}
	return text{content: whole}
}

// plainEscape takes a byte at a time.
func plainEscape(content []byte) []byte {
	const bom = "\uFEFF"
	rest := bytes.TrimPrefix(content, []byte(bom))
	out := slices.Clone(content[:len(content)-len(rest)])
	separators := lines.Separators(content[len(out):min(len(content), lines.SniffSize)]) + "\r\n"
	quoted, mayOpen := false, true
	for _, b := range rest {
		switch {
		case b == 0:
			out = append(out, 0, '0')
		case b == '\n' && quoted:
			out = append(out, 0, 'n')
		default:
			out = append(out, b)
		}
		if b == '"' && (quoted || mayOpen) {
			quoted, mayOpen = !quoted, true
		} else {
			mayOpen = strings.IndexByte(separators, b) >= 0
		}
	}
	return out
}

// FuzzEscape compares the escaped copy with a model, and undoes it. If cut is just
// below 0, a long row comes first, so that a chunk ends -cut bytes into content.
func FuzzEscape(f *testing.F) {
	for _, content := range []string{"", "a,\"b\nc\"\nd,e\n", "\uFEFF\"a\n\";b\r\n1,\"5;\"x\"\"\ny\"\r\n", "\x00n,\"\x00\n\x000\"\n\x00", "a\"b\n\"open\n"} {
		f.Add([]byte(content), int8(0))
		f.Add([]byte(content), int8(-5))
	}
	f.Fuzz(func(t *testing.T, content []byte, cut int8) {
		if -16 <= cut && cut < 0 {
			content = slices.Concat(bytes.Repeat([]byte("x"), chunkSize+int(cut)-1), []byte("\n"), content)
		}
		w := direct{t: t}
		escaped := w.Produce(escaping(text{content: content}, "")).(text)
		if want := plainEscape(content); !bytes.Equal(escaped.content, want) {
			t.Fatalf("got %q, want %q", bytes.TrimLeft(escaped.content, "x"), bytes.TrimLeft(want, "x"))
		}
		if back := Unescape(w, escaped).(text).content; !bytes.Equal(back, content) {
			t.Fatalf("reads back as %q", bytes.TrimLeft(back, "x"))
		}
		var back bytes.Buffer
		u := Unescaper{Out: &back}
		for piece := range slices.Chunk(escaped.content, 1+int(uint8(cut))) {
			if n, err := u.Write(piece); n != len(piece) || err != nil {
				t.Fatal(n, err)
			}
		}
		if !bytes.Equal(back.Bytes(), content) {
			t.Fatalf("in pieces, reads back as %q", bytes.TrimLeft(back.Bytes(), "x"))
		}
	})
}

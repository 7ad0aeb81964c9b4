package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// file is the content of an Object. Before its first answer it resolves which
// of the engine's files that is (resolve.go), and from then on it forwards.
type file struct {
	Object
	engine *engine.Engine
	raw    tree.Bytes
	// outer is raw under one common codec, or none. Nearly always, it is the content.
	outer tree.File
	id    tree.ID

	shown    string
	claim    naming.Kind
	asStored bool
	whole    string // what it is a piece of, going by its name

	resolved atomic.Pointer[resolution]
	// noted is set once the layout's note is known to be stored.
	noted atomic.Bool
	last  *LastLayout
}

// Open gives the content of raw, which is o pinned. For an archive's name, that
// is the archive with no codec around it.
func Open(ctx context.Context, effort tree.Effort, e *engine.Engine, o Object, raw tree.Bytes) (tree.File, error) {
	if o.Plain && tree.Known(raw).Size <= smallFile {
		return e.Plain(raw), nil // it would get no note
	}
	f := newFile(e, o, raw)
	if err := f.identify(ctx, effort); err != nil {
		return nil, err
	}
	return f, nil
}

// OpenLazily is Open at no cost, for a caller that can have stored nothing about
// a file that was compressed twice and decoded only once. The ID is the same
// however many codecs there are.
//
// last, if not nil, spares a caller that opens one object often from finding its layout each time.
func OpenLazily(e *engine.Engine, o Object, raw tree.Bytes, last *LastLayout) tree.File {
	f := newFile(e, o, raw)
	if last != nil && !f.id.Volatile {
		if known := last.known.Load(); known != nil && known.id == f.id {
			f.adopt(known.layout, known.inferred)
			f.noted.Store(known.noted)
		}
		f.last = last
	}
	return f
}

func newFile(e *engine.Engine, o Object, raw tree.Bytes) *file {
	f := &file{Object: o, engine: e, raw: raw}
	f.shown, f.claim = o.split()
	if whole, ok := naming.Piece(o.Name); ok {
		f.whole = whole
	}
	if f.asStored = o.Plain || keepsCodec(o.Name); f.asStored {
		f.outer = e.Plain(raw)
	} else {
		f.outer = e.Decode(raw)
	}
	if f.id = f.outer.ID(); f.claim != naming.Plain && naming.Rare(o.Name) {
		f.id = f.id.Then("rare codec/1") // outer is the same file's other name
	}
	return f
}

func (f *file) source() string { return f.raw.Info().Source }

// content is the best guess at the content that costs nothing.
func (f *file) content() tree.File {
	if r := f.resolved.Load(); r != nil {
		return r.content
	}
	return f.outer
}

func (f *file) ID() tree.ID { return f.id }

// Info does not call a file indexed while its content may still be refused.
func (f *file) Info() tree.Info {
	if info := f.content().Info(); info.State != tree.Indexed {
		return info
	} else if content, _, _ := f.recall(context.Background(), tree.Instant); content == nil {
		info.State, info.Progress = tree.Cold, 0
		return info
	}
	return f.content().Info()
}

func (f *file) Inputs() []tree.Bytes {
	if f.noted.Load() {
		return tree.AsInputs(f.content(), f.note())
	}
	return tree.AsInputs(f.content())
}

func (f *file) Slice(first, end int64) tree.File {
	if f.resolved.Load() == nil {
		return nil
	}
	return f.content().Slice(first, end)
}

func (f *file) Trace(_ context.Context, line int64) (tree.Origin, error) {
	return tree.Origin{Source: f.source(), Line: line}, nil
}

func (f *file) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	content, err := f.resolve(ctx, effort)
	if errors.Is(err, fault.ErrWouldWait) {
		return tree.NoTotals, nil
	} else if err != nil {
		return tree.NoTotals, f.explain(err)
	}
	totals, err := content.Totals(ctx, effort, wanted)
	measured := effort == tree.Wait || totals.Lines != tree.Unknown
	if err == nil && measured && effort != tree.Instant {
		f.saveNote(ctx)
	}
	return totals, f.explain(err)
}

func (f *file) Newlines(ctx context.Context, off int64) (int64, error) {
	if off == tree.End {
		_, newlines, err := tree.LinesOf(ctx, f, tree.Wait)
		return newlines, err
	}
	content, err := f.resolveToRead(ctx, off)
	if err == nil {
		off, err = content.Newlines(ctx, off)
	}
	return off, f.explain(err)
}

func (f *file) LineStart(ctx context.Context, n int64) (int64, error) {
	content, err := f.resolveToRead(ctx, tree.End)
	if err == nil {
		n, err = content.LineStart(ctx, n)
	}
	return n, f.explain(err)
}

func (f *file) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (n int, err error) {
	content, err := f.resolveToRead(ctx, off)
	if err == nil {
		n, err = content.ReadAt(ctx, p, off, plan)
	}
	if err == io.EOF && !f.noted.Load() && tree.Known(content).Lines != tree.Unknown {
		f.saveNote(ctx)
	}
	return n, f.explain(err)
}

// explain adds the likely cause to a failure of what is named like a piece.
func (f *file) explain(err error) error {
	if f.whole == "" || !errors.Is(err, fault.ErrCorrupt) {
		return err
	}
	return fmt.Errorf("%w: it looks like one piece of %q; join the pieces with `parts:` in a manifest, or use @raw for its stored bytes", err, f.whole)
}

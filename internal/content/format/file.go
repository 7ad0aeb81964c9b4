package format

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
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
	whole    string // what it is a volume of, going by its name

	resolved atomic.Pointer[resolution]
}

// Open gives the content of raw, which is o pinned, at no cost. For an archive's
// name, that is the archive with no codec around it.
//
// Its ID stands for the wholly decoded content, however many codecs that proves to take.
func Open(e *engine.Engine, o Object, raw tree.Bytes) tree.File {
	if o.Plain && engine.IsSmall(raw) {
		return e.Plain(raw)
	}
	if o.Plain {
		return plainMember{e.Plain(raw), e}
	}
	f := &file{Object: o, engine: e, raw: raw}
	f.shown, f.claim = o.split()
	if whole, ok := naming.Volume(o.Name); ok {
		f.whole = whole
	}
	f.asStored = keepsCodec(o.Name)
	if f.asStored {
		f.outer = e.Plain(raw)
	} else {
		f.outer = e.Decode(raw)
	}
	f.id = f.outer.ID()
	if f.claim != naming.Plain && naming.Rare(o.Name) {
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
	info := f.content().Info()
	if info.State != tree.Indexed {
		return info
	}
	if r := f.recall(context.Background(), tree.Instant); r != nil {
		return r.content.Info()
	}
	info.State = tree.Cold
	info.Progress = 0
	return info
}

func (f *file) Inputs() []tree.Bytes { return tree.AsInputs(f.content()) }

func (f *file) Slice(first, end int64) tree.File { return nil }

func (f *file) Trace(_ context.Context, line int64) (tree.Origin, error) {
	return tree.Origin{Source: f.source(), Line: line}, nil
}

func (f *file) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	r, err := f.resolve(ctx, effort)
	if errors.Is(err, fault.ErrWouldWait) {
		return tree.NoTotals, nil
	}
	if err != nil {
		return tree.NoTotals, f.explain(err)
	}
	totals, err := r.content.Totals(ctx, effort, wanted)
	return totals, f.explain(err)
}

func (f *file) Newlines(ctx context.Context, off int64) (int64, error) {
	content, err := f.resolveToRead(ctx, off)
	if err != nil {
		return 0, f.explain(err)
	}
	newlines, err := content.Newlines(ctx, off)
	return newlines, f.explain(err)
}

func (f *file) LineStart(ctx context.Context, n int64) (int64, error) {
	content, err := f.resolveToRead(ctx, tree.End)
	if err != nil {
		return 0, f.explain(err)
	}
	start, err := content.LineStart(ctx, n)
	return start, f.explain(err)
}

func (f *file) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	content, err := f.resolveToRead(ctx, off)
	if err != nil {
		return 0, f.explain(err)
	}
	n, err := content.ReadAt(ctx, p, off, plan)
	return n, f.explain(err)
}

// explain adds the likely cause to a failure of what is named like a volume.
func (f *file) explain(err error) error {
	if f.whole == "" || !errors.Is(err, fault.ErrCorrupt) {
		return err
	}
	return fmt.Errorf("%w: it looks like one volume of %q; join the volumes with `parts:` in a manifest, or use @raw for its stored bytes", err, f.whole)
}

// plainMember is a large member of an archive that is known to need no decoding.
// Only its kind is still to be found.
type plainMember struct {
	tree.File
	workspace engine.Workspace
}

func (m plainMember) Inputs() []tree.Bytes { return tree.AsInputs(m.File) }

func (m plainMember) kind(ctx context.Context) (*kind, error) {
	const fact engine.Fact[storedLayout] = `layout/1 "" ""`
	stored, err := fact.Learn(ctx, tree.Wait, m.workspace, m.ID(), func() (storedLayout, error) {
		head, err := readHead(ctx, m)
		return layout{kind: filetype.ByContent(head)}.stored(), err
	})
	l, _ := stored.layout()
	return l.kind, err
}

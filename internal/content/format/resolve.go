package format

import (
	"context"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/upgrade"
	"dsfs/internal/engine"
)

const (
	plainCodec = "plain"
	// nearStart is the offset below which a read brings the first bytes anyway.
	nearStart = 128 << 10
)

// resolution is a file's layout, and the content that follows from it.
type resolution struct {
	layout
	content tree.File
}

// storedLayout is a layout as a fact.
type storedLayout struct {
	Rare, Nested uint8
	Binary       bool
	Kind         filetype.Tag // if Binary
}

func (l layout) stored() storedLayout {
	stored := storedLayout{Rare: uint8(l.rare), Nested: uint8(l.nested), Binary: l.kind != nil}
	if l.kind != nil {
		stored.Kind = l.kind.Tag()
	}
	return stored
}

// layout reports false for a layout that this release cannot have made.
func (s storedLayout) layout() (layout, bool) {
	l := layout{rare: int(s.Rare), nested: int(s.Nested)}
	if s.Binary {
		l.kind = filetype.BinaryByTag(s.Kind)
	}
	return l, l.rare <= len(rareCodecs) && l.nested < maxLayers
}

// suffixes gives the parts of the file's name that its layout depends on.
func (f *file) suffixes() (shown, codec string) { return suffixOf(f.shown), f.Name[len(f.shown):] }

func (f *file) layoutFact() engine.Fact[storedLayout] {
	shown, codec := f.suffixes()
	return engine.Fact[storedLayout](fmt.Sprintf("layout/1 %q %q", shown, codec))
}

// worthStoring is false for a small member of an archive, which may have millions.
func (f *file) worthStoring() bool { return !f.Member || !engine.IsSmall(f.raw) }

// resolve finds the file's layout and content, or gives fault.ErrWouldWait.
func (f *file) resolve(ctx context.Context, effort tree.Effort) (*resolution, error) {
	if r := f.recall(ctx, effort); r != nil {
		return r, nil
	}
	if effort < tree.Listing {
		return nil, fault.ErrWouldWait
	}
	if effort != tree.Wait {
		// A size is known either from the first bytes, which are then at hand, or
		// from an index that lacks the layout, which one look then adds.
		if _, err := tree.SizeOf(ctx, f.outer, effort); err != nil {
			return nil, err
		}
	}
	return f.look(ctx)
}

// SharesID implements upgrade.Decoded.
func (f *file) SharesID(ctx context.Context, effort tree.Effort) (bool, error) {
	hasOwnID := f.asStored || f.id != f.outer.ID()
	if hasOwnID {
		return false, nil
	}
	r, err := f.resolve(ctx, effort)
	if err != nil {
		return false, f.explain(err)
	}
	return r.content.ID() != f.id, nil
}

// resolveToRead gives the content for a read at off.
func (f *file) resolveToRead(ctx context.Context, off int64) (tree.File, error) {
	effort := tree.MetadataOnly
	if off < nearStart {
		effort = tree.Instant
	}
	if r := f.recall(ctx, effort); r != nil {
		return r.content, nil
	}
	r, err := f.look(ctx)
	if err != nil {
		return nil, err
	}
	return r.content, nil
}

// recall gives what is known without a look at the first bytes, or nil.
func (f *file) recall(ctx context.Context, effort tree.Effort) *resolution {
	if r := f.resolved.Load(); r != nil || !f.worthStoring() {
		return r
	}
	if stored, found := f.layoutFact().Recall(ctx, effort, f.engine, f.outer.ID()); found {
		if l, ok := stored.layout(); ok {
			return f.adopt(l)
		}
	}
	shown, codec := f.suffixes()
	if effort != tree.Instant && upgrade.WasPlainText(ctx, effort, f.engine, f.outer.ID(), shown, codec) {
		return f.learn(ctx, layout{})
	}
	return nil
}

// look finds the layout from the first bytes.
func (f *file) look(ctx context.Context) (*resolution, error) {
	l, err := f.inspect(ctx)
	if err != nil {
		return nil, err
	}
	return f.learn(ctx, l), nil
}

func (f *file) learn(ctx context.Context, l layout) *resolution {
	if f.worthStoring() {
		f.layoutFact().Remember(ctx, f.engine, f.outer.ID(), l.stored())
	}
	return f.adopt(l)
}

func (f *file) adopt(l layout) *resolution {
	r := &resolution{l, f.decoded(l)}
	f.resolved.Store(r)
	return r
}

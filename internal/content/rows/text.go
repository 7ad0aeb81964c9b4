package rows

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/records/jsonscan"
	"dsfs/internal/engine"
)

// jsonHeadSize is how much of a JSON file decides its shape.
const jsonHeadSize = 64 << 10

// ErrNotByLine means that lines were wanted of JSON whose records are not lines.
var ErrNotByLine = fault.Unsupported("its records are not one on each line")

// textStart is what the start of text that is no table says. It is a stored fact.
type textStart struct {
	BOM   bool
	Shape jsonscan.Shape
}

func (s Source) isJSON() bool {
	records := filetype.ByName(s.Name).Records
	return records == filetype.JSON || records == filetype.JSONLines
}

func (s Source) textStart(ctx context.Context, effort tree.Effort) (textStart, error) {
	if s.File.Info().Written || IsJoin(s.File) {
		return textStart{}, nil
	}
	fact := engine.Fact[textStart]("text/1")
	size := int64(len(bom))
	// A view has checked the shape of what it was made from.
	hasShape := s.isJSON() && s.maker() == nil
	if hasShape {
		fact = engine.Fact[textStart]("text/2 " + filetype.ByName(s.Name).Records)
		size = jsonHeadSize
	}
	return learnFromStart(ctx, effort, s, fact, func() (textStart, error) {
		text, err := io.ReadAll(tree.NewReader(ctx, s.File, 0, size))
		start := textStart{BOM: strings.HasPrefix(string(text[:min(len(text), len(bom))]), bom)}
		if hasShape {
			start.Shape = s.ShapeOf(text, int64(len(text)) < size)
		}
		return start, err
	})
}

// need is what a reader of text needs of it.
type need int

const (
	needText need = iota
	needRecordsAsLines
)

// checker gives a function that refuses the file unless it meets the need, or nil
// if there can be no doubt of that.
func (s Source) checker(needed need) func(context.Context) error {
	if s.File.Info().Written {
		return nil
	}
	var passed atomic.Bool
	return func(ctx context.Context) error {
		if passed.Load() {
			return nil
		}
		err := s.check(ctx, needed)
		passed.Store(err == nil)
		return err
	}
}

func (s Source) check(ctx context.Context, needed need) error {
	if _, ok := s.File.(*made); ok {
		return nil // it checks what it reads
	}
	if err := s.checkText(ctx); err != nil {
		return err
	}
	if needed != needRecordsAsLines || !s.isJSON() {
		return nil
	}
	start, err := s.textStart(ctx, tree.Wait)
	if err == nil && start.Shape != jsonscan.Lines {
		return fmt.Errorf("%s: %w; put @jsonl first in the path (in a manifest, give the input `view: \"@jsonl\"`)", s.File.Info().Source, ErrNotByLine)
	}
	return err
}

// IfText gives f, which is made from the source's bytes, but reading it is an error
// if the source is binary.
func (s Source) IfText(f tree.File) tree.File { return s.guard(f, s.checker(needText)) }

func (s Source) guard(f tree.File, check func(context.Context) error) tree.File {
	if check == nil {
		return f
	}
	return &guarded{File: f, check: check, isTextByName: naming.Text(s.Name)}
}

// guarded is a file that cannot be read until a check has passed. Its totals need
// no check where they need no data, except a size of 0, since nobody reads that.
type guarded struct {
	tree.File
	check        func(context.Context) error
	isTextByName bool
}

func (g *guarded) Inputs() []tree.Bytes { return tree.AsInputs(g.File) }

func (g *guarded) Slice(first, end int64) tree.File {
	sliced := *g
	sliced.File = concat.Slice(g.File, first, end)
	return &sliced
}

func (g *guarded) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if err := g.check(ctx); err != nil {
		return 0, err
	}
	return g.File.ReadAt(ctx, p, off, plan)
}

func (g *guarded) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if effort != tree.Wait {
		totals, err := g.File.Totals(ctx, effort, wanted)
		if totals.Size == 0 && !g.isTextByName {
			totals.Size = tree.Unknown
		}
		return totals, err
	}
	totals, err := g.Totals(ctx, tree.MetadataOnly, wanted)
	if err != nil || totals.Has(wanted) {
		return totals, err
	}
	if err := g.check(ctx); err != nil {
		return tree.NoTotals, err
	}
	return g.File.Totals(ctx, effort, wanted)
}

// withoutBOM gives the text less any byte order mark.
func (s Source) withoutBOM() tree.File {
	if s.File.Info().Written {
		return s.File
	}
	trimmed := concat.Defer(s.File, "without BOM/1", func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		start, err := s.textStart(ctx, effort)
		return concat.After(s.File, Head{BOM: start.BOM}.bom()), err
	})
	return markless{trimmed, s.File}
}

// markless is text less any byte order mark. A mark moves no line, so its lines
// can be counted, and all but the first can be read, with no look at the start.
type markless struct {
	tree.File
	whole tree.File
}

func (m markless) Inputs() []tree.Bytes { return tree.AsInputs(m.whole) }

func (m markless) Slice(first, end int64) tree.File {
	if first > 0 {
		return concat.Slice(m.whole, first, end)
	}
	return markless{concat.Slice(m.File, first, end), concat.Slice(m.whole, first, end)}
}

func (m markless) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if wanted.Size() {
		totals, err := m.File.Totals(ctx, effort, wanted)
		if err != nil || totals != tree.NoTotals || !wanted.Lines() {
			return totals, err
		}
	}
	lines, newlines, err := tree.LinesOf(ctx, m.whole, effort)
	if errors.Is(err, fault.ErrWouldWait) {
		return tree.NoTotals, nil
	}
	mayBeOnlyMark := lines == 1 && newlines == 0
	if err == nil && mayBeOnlyMark {
		return m.File.Totals(ctx, effort, wanted)
	}
	return tree.OnlyLines(lines, newlines), err
}

package records

import (
	"context"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/rows"
)

// shown is the result of a request, or a slice of it. It shows nothing until the
// named fields are known to exist, so that a reader that stops early, as head
// does, never takes the blanks of a misspelt field for data.
type shown struct {
	tree.File
	request *request
	isWhole bool
}

func (r *request) show() tree.File {
	return rows.Wrap(r.result, func(f tree.File) tree.File {
		return &shown{File: f, request: r, isWhole: f.ID() == r.result.ID()}
	})
}

// shownOf gives the request that made f, or nil.
func shownOf(f tree.File) *request {
	for b := range tree.Closure(f) {
		if b.ID() != f.ID() {
			break
		}
		if s, ok := b.(*shown); ok && s.isWhole {
			return s.request
		}
	}
	return nil
}

func (s *shown) Inputs() []tree.Bytes { return tree.AsInputs(s.File) }

func (s *shown) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if err := s.request.checkFields(ctx, s.File); err != nil {
		return 0, err
	}
	return s.File.ReadAt(ctx, p, off, plan)
}

// Totals checks the fields for a caller that waits, and before it says that the file
// is empty, since nobody reads an empty file. A join counts the lines of parts that it
// never reads, so that alone takes no check.
func (s *shown) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	onlyCountsPart := !wanted.Size() && s.request.corpus.size > 1
	if effort == tree.Wait && !onlyCountsPart {
		if err := s.request.checkFields(ctx, s.File); err != nil {
			return tree.NoTotals, err
		}
	}
	totals, err := s.File.Totals(ctx, effort, wanted)
	isEmpty := totals.Size == 0 || totals.Lines == 0
	if err != nil || !isEmpty || s.request.fieldsAreKnown(ctx, effort) {
		return totals, err
	}
	if effort != tree.Wait {
		return tree.NoTotals, nil
	}
	return totals, s.request.checkFields(ctx, s.File)
}

func (s *shown) Slice(first, end int64) tree.File {
	sliced := s.File.Slice(first, end)
	if sliced == nil {
		return nil
	}
	return &shown{File: sliced, request: s.request}
}

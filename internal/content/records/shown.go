package records

import (
	"context"

	"dsfs/internal/base/tree"
)

// shown is the result of a request, or a slice of it. It shows nothing until the
// named fields are known to exist, so that a reader that stops early, as head
// does, never takes the blanks of a misspelt field for data.
type shown struct {
	tree.File
	request *request
	// near is the part of the request's file that this one is made from.
	near tree.File
}

func (r *request) show() tree.File {
	return &shown{File: r.result, request: r, near: r.text()}
}

// shownOf gives the request that made f, or nil.
func shownOf(f tree.File) *request {
	for b := range tree.Closure(f) {
		if b.ID() != f.ID() {
			break
		}
		if s, ok := b.(*shown); ok {
			return s.request
		}
	}
	return nil
}

func (s *shown) Inputs() []tree.Bytes { return tree.AsInputs(s.File) }

func (s *shown) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if err := s.request.checkFields(ctx, s.near); err != nil {
		return 0, err
	}
	return s.File.ReadAt(ctx, p, off, plan)
}

// Totals checks the fields before a scan for the size. It also does before it
// says that the file is empty, since nobody reads an empty file.
func (s *shown) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if effort == tree.Wait && wanted.Size() {
		if err := s.request.checkFields(ctx, s.near); err != nil {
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
	return totals, s.request.checkFields(ctx, s.near)
}

func (s *shown) Slice(first, end int64) tree.File {
	sliced := s.File.Slice(first, end)
	if sliced == nil {
		return nil
	}
	return &shownSlice{shown{File: sliced, request: s.request, near: s.near}}
}

// shownSlice is not the result of its request, so shownOf passes it by.
type shownSlice struct{ shown }

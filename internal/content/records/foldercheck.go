package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
)

// A @where on the key of a folder goes by the folder's name alone, so that other
// folders need not be opened. That is wrong if the records have a field of the same
// name that means something else, such as a time beneath date=2024-01-31. So before a
// file is shown, its first records are held to the condition that its folder passed.

// columnGlance is how much of a column's text is looked at.
const columnGlance = 4 << 10

func (r *request) checkAgainstFolder(ctx context.Context) error {
	check := r.checkRecordsAgainstFolder
	if r.format.Columnar() {
		check = r.checkColumnAgainstFolder
	}
	err := check(ctx)
	r.checked.Store(err == nil)
	return err
}

func (r *request) errUnlikeFolder(own []byte) error {
	return fmt.Errorf("%w: a record's own %q is %.40q, which fails the condition that its folder passes; "+
		"to test the records, put @where beneath that folder, or after @join", fault.ErrUnsupported, r.condition.Field, own)
}

func (r *request) checkRecordsAgainstFolder(ctx context.Context) error {
	c := r.conversion()
	test := &tester{Condition: r.condition.OfFolders(), scratch: make([]byte, scratchSize)}
	return c.inspect(ctx, r.workspace, glanceSize, func(records source) error {
		for {
			rec, err := records.next()
			// A file that is shown as stored need not be well formed.
			if errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrUnsupported) {
				return nil
			}
			if err != nil {
				return err
			}
			own := rec.values[0]
			passes, err := test.passes(own)
			isBlank := own.isNull() || len(own.raw) == 0
			if err == nil && !passes && !isBlank {
				return r.errUnlikeFolder(bytes.Trim(own.raw, `"`))
			}
		}
	})
}

func (r *request) checkColumnAgainstFolder(ctx context.Context) error {
	stored := columnar.Open(r.workspace, r.File)
	fields, err := stored.Fields(ctx, tree.Wait)
	hasColumn := slices.ContainsFunc(fields, func(f columnar.Field) bool { return f.Name == r.condition.Field })
	if err != nil || !hasColumn {
		return err
	}
	head, err := io.ReadAll(tree.NewReader(ctx, stored.Field(r.condition.Field), 0, columnGlance))
	if err != nil {
		return err
	}
	condition := r.condition.OfFolders()
	for line := range bytes.Lines(head) {
		own, isWhole := bytes.CutSuffix(line, []byte{'\n'})
		if isWhole && len(own) > 0 && !condition.String(own) {
			return fmt.Errorf("%s: %w", r.File.Info().Source, r.errUnlikeFolder(own))
		}
	}
	return nil
}

package rows

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
)

const adviseTableFirst = "put @table,noheader before @join, which reads each file by itself " +
	"(in a manifest, give each input `view: \"@table,noheader\"`)"

// CheckAlike refuses a table that was put together from files with no header, if those
// would be split into fields in different ways. Their rows can stand in one file, but
// no header has shown that they have the same columns. It looks at the start of each.
func (s Source) CheckAlike(ctx context.Context) error {
	m := s.maker()
	if m == nil {
		return nil
	}
	t, err := m.open(ctx, tree.Wait, false)
	if err != nil || t.alike == nil {
		return err
	}
	return t.alike(ctx)
}

// matchFields refuses a table whose rows are not split as those under the head first are.
func (h Head) matchFields(first Head) error {
	areMeasured := h.Width != unknownWidth && first.Width != unknownWidth
	switch {
	case h.isEmpty() || first.isEmpty() || !areMeasured:
		return nil
	case h.Width != first.Width:
		return fmt.Errorf("%w: it has %d columns, and the first file has %d; %s", ErrMismatch, h.Width, first.Width, adviseTableFirst)
	case h.SkipSpace != first.SkipSpace:
		return fmt.Errorf("%w: of it and the first file, only one has a space after each delimiter; %s", ErrMismatch, adviseTableFirst)
	}
	return nil
}

func (j *join) checkAlike(ctx context.Context) error {
	top, err := j.findTop(ctx, tree.Wait)
	if err != nil || top.hasHeader || j.isAlike.Load() {
		return err
	}
	err = j.eachFile(ctx, tree.Wait, func(ctx context.Context, effort tree.Effort, s Source) error {
		head, err := s.Head(ctx, effort)
		if err != nil {
			return err
		}
		if err := head.matchFields(top.head); err != nil {
			return err
		}
		return s.CheckAlike(ctx)
	})
	j.isAlike.Store(err == nil)
	return err
}

// checkAllAlike is CheckAlike for the rows of several tables.
func checkAllAlike(ctx context.Context, splits []Split) error {
	for _, split := range splits {
		if split.HasHeader {
			return nil
		}
		t := split.table
		if err := t.Head.matchFields(splits[0].table.Head); err != nil {
			return fmt.Errorf("%s: %w", t.Lines.Info().Source, err)
		}
		if t.alike == nil {
			continue
		}
		if err := t.alike(ctx); err != nil {
			return err
		}
	}
	return nil
}

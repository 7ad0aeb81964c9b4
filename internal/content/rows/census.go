package rows

import (
	"context"
	"errors"
	"fmt"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// Census is what one pass over a file says about its rows. It is a stored fact, so
// a change to its fields needs a new revision in censusFact.
type Census struct {
	// Rows counts those below the header. A table is taken to have one unless its
	// first row is certainly data.
	Rows int64
	// Blank counts those of them that hold nothing, and so are no records.
	Blank int64
	// Odd says that some other row may not be exactly one record: in JSON, a line
	// that is not one object; in a table, a row of empty values, or a CR within a line.
	Odd bool
	// Escapes says that a table's escaped copy differs from the table.
	Escapes bool
	// EmptyRows is given for a stored table alone.
	EmptyRows EmptyRows
}

// Records gives the number of records, and false if only reading them can tell.
func (c Census) Records() (int64, bool) { return c.Rows - c.Blank, !c.Odd }

// IsRegular reports whether each row below the header is exactly one record.
func (c Census) IsRegular() bool { return c.Blank == 0 && !c.Odd }

func censusFact(s Source, head Head) engine.Fact[Census] {
	if !s.IsTable() {
		return "census/2"
	}
	return engine.Fact[Census](fmt.Sprintf("census/2 %s %t %d", dialectName(head.Dialect), head.BareCR, head.bodyLine()))
}

// Census gives the facts about all the rows of a table or of JSON Lines, or
// fault.ErrWouldWait. Where they are not stored, it takes a pass with tree.Wait.
func (s Source) Census(ctx context.Context, effort tree.Effort) (Census, error) {
	if m := s.maker(); m != nil {
		return m.census(ctx, effort)
	}
	var head Head
	if s.IsTable() {
		var err error
		if head, err = s.Head(ctx, effort); err != nil {
			return Census{}, err
		}
	} else if s.File.Info().Written {
		lines, _, err := tree.LinesOf(ctx, s.File, effort)
		return Census{Rows: lines}, err
	}
	return s.takeCensus(ctx, effort, head)
}

func (s Source) isRegular(ctx context.Context, effort tree.Effort) (bool, error) {
	census, err := s.Census(ctx, effort)
	return census.IsRegular(), err
}

// takeCensus is Census for a file that only its bytes can tell about.
func (s Source) takeCensus(ctx context.Context, effort tree.Effort, head Head) (Census, error) {
	fact := censusFact(s, head)
	if effort >= tree.Listing && s.isSmall(ctx, effort) {
		effort = tree.Wait
	}
	return fact.Learn(ctx, effort, s.Workspace, s.File.ID(), func() (Census, error) {
		if !s.IsTable() {
			return s.countJSONLines(ctx)
		}
		// A table that needs its escaped copy then has that indexed by the same pass.
		if _, err := tree.Size(ctx, s.escaped(head)); err != nil {
			return Census{}, err
		}
		if census, found := fact.Recall(ctx, tree.Instant, s.Workspace, s.File.ID()); found {
			return census, nil
		}
		// That index was begun by another process.
		discard := readers.Job{Out: io.Discard, Reserve: func(int64) error { return nil }}
		return escapeTable(ctx, discard, s.File, head)
	})
}

// isSmall reports whether a pass over the file costs no more than measuring it did.
func (s Source) isSmall(ctx context.Context, effort tree.Effort) bool {
	if effort == tree.Wait {
		return false // it does not matter
	}
	_, err := tree.SizeOf(ctx, s.File, effort)
	return err == nil && engine.IsSmall(s.File)
}

// Learn finds the facts that joins and views need of the file, for `dsfs index`.
// It gives a file that they need the index of, besides the file's own, or nil.
// A file that they would refuse is no error here.
func (s Source) Learn(ctx context.Context) (tree.File, error) {
	if IsJoin(s.File) {
		return nil, nil // its files are indexed one by one
	}
	needed, err := s.learn(ctx)
	if err != nil && ctx.Err() == nil && isRefusal(err) {
		return nil, nil
	}
	return needed, err
}

func (s Source) learn(ctx context.Context) (tree.File, error) {
	if err := s.checkText(ctx); err != nil {
		return nil, err
	}
	if !s.IsTable() {
		_, err := s.textStart(ctx, tree.Wait)
		if err == nil && s.isJSON() && s.maker() == nil {
			_, err = s.Census(ctx, tree.Wait)
		}
		return nil, err
	}
	if s.maker() == nil {
		if _, err := s.Census(ctx, tree.Wait); err != nil {
			return nil, err
		}
	}
	if _, err := s.Head(ctx, tree.Wait); err != nil {
		return nil, err
	}
	t, err := s.Open(ctx, tree.Wait, true)
	if err != nil || !t.Escaped {
		return nil, err
	}
	return t.Lines, nil
}

func isRefusal(err error) bool {
	return errors.Is(err, format.ErrBinary) || errors.Is(err, ErrAmbiguous) || errors.Is(err, errLongHeader) || errors.Is(err, errLongLead)
}

package rows

import (
	"context"
	"fmt"
	"sync"

	"dsfs/internal/base/tree"
)

// EmptyRows says which kinds of row with no values, such as ",,", a table has.
//
// Where the row stands in its stored file tells its kind. A join or a shuffle moves
// it, so those go by the kinds that their files have.
type EmptyRows struct {
	// Records says that some stand between rows that have values. That is how a
	// record of nulls is written.
	Records bool
	// Padding says that some stand before or after all those, where spreadsheets
	// add them. They are no records.
	Padding bool
}

func (e EmptyRows) and(other EmptyRows) EmptyRows {
	return EmptyRows{Records: e.Records || other.Records, Padding: e.Padding || other.Padding}
}

var errEmptyRows = fmt.Errorf("%w: a row with no values is a record in the middle of a table and padding at its end, "+
	"and these rows come from tables that have both; put @csv or @jsonl before the line views and @join "+
	"(in a manifest, give each input `view: \"@csv\"`)", ErrAmbiguous)

// KeepsEmptyRows reports whether the rows with no values are records, in a table that
// IsMade. Unless they are indexed, it takes a pass over the files that it was made of.
func (s Source) KeepsEmptyRows(ctx context.Context) (bool, error) {
	found, err := s.emptyRows(ctx)
	if err == nil && found.Records && found.Padding {
		return false, errEmptyRows
	}
	return !found.Padding, err
}

func (s Source) emptyRows(ctx context.Context) (EmptyRows, error) {
	if m := s.maker(); m != nil {
		t, err := m.open(ctx, tree.Wait, false)
		if err != nil {
			return EmptyRows{}, err
		}
		return t.emptyRows(ctx)
	}
	census, err := s.Census(ctx, tree.Wait)
	return census.EmptyRows, err
}

func (j *join) emptyRows(ctx context.Context) (EmptyRows, error) {
	if known := j.empty.Load(); known != nil {
		return *known, nil
	}
	var all EmptyRows
	var adding sync.Mutex
	err := j.eachFile(ctx, tree.Wait, func(ctx context.Context, _ tree.Effort, s Source) error {
		found, err := s.emptyRows(ctx)
		adding.Lock()
		defer adding.Unlock()
		all = all.and(found)
		return err
	})
	if err == nil {
		j.empty.Store(&all)
	}
	return all, err
}

func emptyRowsOfAll(ctx context.Context, tables []Table) (EmptyRows, error) {
	var all EmptyRows
	for _, t := range tables {
		found, err := t.emptyRows(ctx)
		if err != nil {
			return EmptyRows{}, err
		}
		all = all.and(found)
	}
	return all, nil
}

// emptyRows of a table that dsfs wrote are records. Only those that it has count,
// so that it can be joined with a spreadsheet.
func (w *written) emptyRows(ctx context.Context) (EmptyRows, error) {
	head, err := w.declared(ctx, tree.Wait)
	if err != nil {
		return EmptyRows{}, err
	}
	census, err := w.bytes.takeCensus(ctx, tree.Wait, head)
	return EmptyRows{Records: census.EmptyRows != EmptyRows{}}, err
}

package rows

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/readers/csv"
)

// Combination describes a file whose rows are chosen from those of one or more others.
type Combination struct {
	Sources []Source
	// Header is that of every source. GuessHeader takes the first row of a table
	// for one unless it is certainly data, as a join of one file does.
	Header Header
	// Choose makes the rows at no cost. It is given a file for each source, with one
	// line for each row of data and no byte order mark.
	Choose func(bodies []tree.File) tree.File
	// Step names Choose in an ID, and Others are the further files that it reads.
	Step   string
	Others []tree.File
}

// File gives the chosen rows under the sources' header, at no cost.
func (c Combination) File(ctx context.Context) (tree.File, error) {
	first := c.Sources[0]
	others := c.Others
	for _, s := range c.Sources[1:] {
		if s.IsTable() != first.IsTable() {
			return nil, fmt.Errorf("%s and %s: only one is a table, so their rows do not go together; give it `view: \"@jsonl\"`",
				first.File.Info().Source, s.File.Info().Source)
		}
		others = append(others, s.File)
	}
	if first.IsTable() {
		step := fmt.Sprintf("%s %v", c.Step, JoinOptions{Header: c.Header, Delimiter: first.delimiter()})
		return first.Derive(step, c.table, others...), nil
	}
	// Other text is opened with no facts.
	t, err := c.table(ctx, tree.Instant)
	if err != nil {
		return nil, err
	}
	return t.File(), nil
}

func (c Combination) table(ctx context.Context, effort tree.Effort) (Table, error) {
	tables := make([]Table, len(c.Sources))
	heads := make([]Head, len(c.Sources))
	err := concat.InParallel(ctx, len(tables), func(ctx context.Context, i int) (err error) {
		tables[i], err = c.Sources[i].Open(ctx, effort, true)
		heads[i] = tables[i].Head
		if err == nil && len(tables) > 1 && c.Sources[i].IsTable() {
			heads[i], err = c.Sources[i].comparableHead(ctx, effort, c.Header)
		}
		return err
	})
	if err != nil {
		return Table{}, err
	}
	splits, err := c.split(tables, heads)
	if err != nil {
		return Table{}, err
	}
	var bodies []tree.File
	for _, split := range splits {
		bodies = append(bodies, split.Body)
	}
	t := splits[0].With(c.Choose(bodies))
	t.check = func(ctx context.Context) error { return checkAll(ctx, tables) }
	t.regular = func(ctx context.Context, effort tree.Effort) (bool, error) { return areRegular(ctx, effort, splits) }
	t.emptyRows = func(ctx context.Context) (EmptyRows, error) { return emptyRowsOfAll(ctx, tables) }
	t.alike = func(ctx context.Context) error { return checkAllAlike(ctx, splits) }
	return t, nil
}

// split takes the tables apart, in such a way that their rows can be mixed.
func (c Combination) split(tables []Table, heads []Head) ([]Split, error) {
	first := tables[0]
	header := c.Header
	if header == GuessHeader && first.source.IsTable() && first.Head.FirstRow != csv.Data {
		header = WithHeader
	}
	top := joinTop{head: heads[0], hasHeader: header == WithHeader}
	anyEscaped := false
	for i, t := range tables {
		if err := top.admit(heads[i], c.Header); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Lines.Info().Source, err)
		}
		anyEscaped = anyEscaped || t.Escaped
	}
	if header == GuessHeader {
		header = NoHeader
	}
	var splits []Split
	for _, t := range tables {
		if anyEscaped {
			t = t.Escape()
		}
		split, err := t.WithoutBOM().Split(header)
		if err != nil {
			return nil, err
		}
		splits = append(splits, split)
	}
	return splits, nil
}

func checkAll(ctx context.Context, tables []Table) error {
	for _, t := range tables {
		if err := t.Check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// areRegular reports whether each row of every body is one record.
func areRegular(ctx context.Context, effort tree.Effort, splits []Split) (bool, error) {
	for _, split := range splits {
		if split.table.regular == nil {
			return false, nil
		}
		if regular, err := split.table.regular(ctx, effort); err != nil || !regular {
			return false, err
		}
	}
	return true, nil
}

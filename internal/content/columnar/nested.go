package columnar

import (
	"context"
	"maps"
	"slices"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/text"
)

// checkNested makes sure that some row has each field that lies inside a list,
// a map or a JSON value, unless an extra stands in for it. The schema cannot tell,
// and a misspelt name must not give blank lines.
func (s *source) checkNested(ctx context.Context, paths []column.Path, extras []Extra, scan column.Scan) error {
	for _, path := range paths {
		_, optional := findExtra(extras, path.Name)
		if path.Rest == "" || optional || s.mayLack {
			continue
		}
		if err := s.findNested(ctx, path.Name, scan); err != nil {
			return err
		}
	}
	return nil
}

// findNested starts with the rows that a scan is about to fetch anyway.
func (s *source) findNested(ctx context.Context, name string, later column.Scan) error {
	if _, found := s.nested.Load(name); found {
		return nil
	}
	search := search{source: s, name: name, met: map[string]bool{}}
	for _, rows := range []column.Range{{Start: later.First, End: tree.End}, {End: later.First}} {
		if search.found || rows.Size() == 0 {
			continue
		}
		scan := s.newScan(later.Memory)
		scan.First = rows.Start
		scan.End = rows.End
		if err := search.run(ctx, scan); err != nil {
			return err
		}
	}
	if !search.found && search.rows > 0 {
		return column.NoField(name, slices.Sorted(maps.Keys(search.met)))
	}
	s.nested.Store(name, true)
	return nil
}

// search looks for a row that has a field.
type search struct {
	source *source
	name   string

	found bool
	rows  int             // that were read
	met   map[string]bool // the names that they have instead
}

func (s *search) run(ctx context.Context, scan column.Scan) error {
	file, paths, err := s.source.openFields(ctx, tree.Wait, []string{s.name}, nil)
	if err != nil {
		return err
	}
	used := scan.Memory.Used()
	defer func() { scan.Memory.Free(scan.Memory.Used() - used) }()
	ctx, cancel := context.WithCancel(ctx)
	defer scan.Input.Wait()
	defer cancel()
	var batches column.Batches
	if batches.Scanner, _, err = s.source.scan(ctx, file, scan); err != nil {
		return err
	}
	for !s.found {
		if more, err := batches.Next(ctx); !more {
			return err
		}
		s.rows += batches.Batch.Rows
		s.found = text.Has(&batches.Batch, paths[0], s.meet)
	}
	return nil
}

func (s *search) meet(name string) {
	const longest = 200
	if len(s.met) <= column.MaxListed && len(name) <= len(s.name)+longest {
		s.met[name] = true
	}
}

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
// a map or a JSON value. The schema cannot tell, and a misspelt name must not
// give blank lines.
func (v *view) checkNested(ctx context.Context, paths []column.Path, scan column.Scan) error {
	if v.nestedChecked.Load() {
		return nil
	}
	first := scan.First
	for _, path := range paths {
		if path.Rest == "" {
			continue
		}
		s := search{table: v.table, name: path.Name, met: map[string]bool{}}
		// It starts with the rows that are about to be fetched anyway.
		for _, rows := range []column.Range{{Start: first, End: tree.End}, {End: first}} {
			if scan.First, scan.End = rows.Start, rows.End; !s.found && rows.Size() > 0 {
				if err := s.run(ctx, scan); err != nil {
					return err
				}
			}
		}
		if !s.found && s.rows > 0 {
			return column.NoField(path.Name, slices.Sorted(maps.Keys(s.met)))
		}
	}
	v.nestedChecked.Store(true)
	return nil
}

// search looks for a row that has a field.
type search struct {
	table *Table
	name  string

	found bool
	rows  int             // that were read
	met   map[string]bool // the names that they have instead
}

func (s *search) run(ctx context.Context, scan column.Scan) error {
	file, paths, err := s.table.openFields(ctx, tree.Wait, []string{s.name})
	if err != nil {
		return err
	}
	scan.Memory = &column.Memory{Reserve: scan.Memory.Reserve}
	ctx, cancel := context.WithCancel(ctx)
	defer scan.Input.Wait()
	defer cancel()
	scanner, _, err := s.table.scan(ctx, file, scan)
	if err != nil {
		return err
	}
	var batch column.Batch
	for !s.found {
		group, err := scanner.Next(ctx)
		if group == nil || err != nil {
			return err
		}
		for more := true; more && !s.found; {
			if more, err = group.Read(ctx, &batch); err != nil {
				return err
			} else if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			s.rows += batch.Rows
			s.found = text.Has(&batch, paths[0], s.meet)
		}
	}
	return nil
}

func (s *search) meet(name string) {
	const longest = 200
	if len(s.met) <= column.MaxListed && len(name) <= len(s.name)+longest {
		s.met[name] = true
	}
}

package columnar

import (
	"context"
	"maps"
	"slices"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/text"
)

// findNested makes sure that some row has a field that lies inside a list, a map or
// a JSON value. The schema cannot tell, and a misspelt name must not give blank lines.
func (s *source) findNested(ctx context.Context, name string) error {
	file, paths, err := s.openFields(ctx, tree.Wait, []string{name}, nil)
	if err != nil {
		return err
	}
	memory, release := s.memory(ctx)
	defer release()
	scan := s.newScan(memory)
	ctx, cancel := context.WithCancel(ctx)
	defer scan.Input.Wait()
	defer cancel()
	var batches column.Batches
	if batches.Scanner, _, err = s.scan(ctx, file, scan); err != nil {
		return err
	}

	// These are the names that the rows have instead, for the message.
	met := map[string]bool{}
	meet := func(other string) {
		const longest = 200
		if len(met) <= column.MaxListed && len(other) <= len(name)+longest {
			met[other] = true
		}
	}
	for empty := true; ; empty = false {
		more, err := batches.Next(ctx)
		switch {
		case err != nil:
			return err
		case !more && empty:
			return nil // with no rows, nothing is blank
		case !more:
			return column.NoField(name, slices.Sorted(maps.Keys(met)))
		case text.Has(&batches.Batch, paths[0], meet):
			return nil
		}
	}
}

package rows

import (
	"context"

	"dsfs/internal/base/tree"
)

// Trace says where a row of f, counted from 0, is stored. Unlike f.Trace, it is also
// right for a join or a view of tables whose rows take several lines.
func Trace(ctx context.Context, f tree.File, row int64) (tree.Origin, error) {
	m, ok := f.(*made)
	if !ok || !m.maker.isTable() {
		return f.Trace(ctx, row)
	}
	table, err := m.maker.open(ctx, tree.Wait, false)
	if err != nil {
		return tree.Origin{}, err
	}
	return table.Lines.Trace(ctx, row)
}

package dataset

import (
	"context"
	"encoding/binary"
	"fmt"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/dataset/manifest"
)

// templateDir is the folder of the names that one level of a manifest's path spells.
type templateDir struct {
	tableDir
	scope  *scope
	source *manifest.Entry
	by     string
	depth  int
	outer  pattern.Variables
	raw    bool
}

func (d templateDir) last() bool { return d.depth == len(d.source.Path)-1 }

func (d templateDir) withTable() templateDir {
	d.tableDir = tableDir{unlisted: d.last() && d.source.Unlisted, names: d.table, entry: d.child}
	return d
}

func (d templateDir) table(ctx context.Context) (*nameTable, error) {
	level := &d.source.Path[d.depth]
	// Shown names do not depend on outer variables, so sibling folders share them.
	key := fmt.Sprintf("level %p", level)
	name := func(i int) (string, error) { return level.Name(i), nil }
	if d.raw && d.last() {
		key = fmt.Sprintf("stored %s %q", key, d.outer)
		name = d.storedNames()
	}
	return d.scope.tables.Get(ctx, tree.Wait, key, func(ctx context.Context) (*nameTable, error) {
		return d.scope.newNameTable(ctx, func(add adder) error {
			for i := range level.Len() {
				name, err := name(i)
				switch {
				case err != nil:
					return err
				case name == "" && d.raw:
				case !naming.Showable(name):
					return fmt.Errorf("%s: the path spells %.40q, which cannot be a name", d.by, name)
				default:
					if err := add([]byte(name), binary.BigEndian.AppendUint32(nil, uint32(i))); err != nil {
						return err
					}
				}
			}
			return nil
		}, func(name, _, _ []byte) error { return fmt.Errorf("%s: the path spells %q twice", d.by, name) })
	})
}

// storedNames gives the name of the i-th path's stored object or folder, or "" if it has none.
func (d templateDir) storedNames() func(i int) (string, error) {
	level := &d.source.Path[d.depth]
	var uses map[string]int
	return func(i int) (string, error) {
		if uses == nil {
			uses = map[string]int{}
			for i := range level.Len() {
				if made, _ := d.item(i); made.raw != nil {
					uses[made.raw.Name]++
				}
			}
		}
		switch made, err := d.item(i); {
		case made.raw != nil:
			return rawName(level.Name(i), made.raw.Name, uses[made.raw.Name] > 1), nil
		case made.entry.Dir == nil:
			return "", err
		default:
			return level.Name(i), err
		}
	}
}

func (d templateDir) item(i int) (item, error) {
	level := &d.source.Path[d.depth]
	made, err := d.scope.item(d.source.Source, level.Name(i), level.Bind(i, d.outer))
	if err != nil {
		return item{}, fmt.Errorf("%s: %w", d.by, err)
	}
	return made, nil
}

func (d templateDir) child(_ *nameTable, value []byte) (tree.Entry, error) {
	entry, err := d.entryAt(int(binary.BigEndian.Uint32(value)))
	entry.Named = true
	return entry, err
}

// entryAt gives the entry of the i-th name that this level spells.
func (d templateDir) entryAt(i int) (tree.Entry, error) {
	if !d.last() {
		d.outer = d.source.Path[d.depth].Bind(i, d.outer)
		d.depth++
		return tree.Entry{Dir: d.withTable()}, nil
	}
	switch made, err := d.item(i); {
	case !d.raw || err != nil:
		return made.entry, err
	case made.raw != nil:
		return *made.raw, nil
	default:
		return tree.Entry{Dir: rawOf(made.entry.Dir)}, nil
	}
}

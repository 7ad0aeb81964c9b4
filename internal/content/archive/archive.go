// Package archive shows tar and zip archives as folders, and walks their
// members for the files that are derived from them.
//
// An Archive is a recipe, and so is each folder in it: they hold no version.
// Every use pins the archive anew, which is cheap, and gives its Contents.
// Contents can be walked in archive order from the first byte. Looking up a
// name needs the member table instead, since a later member can replace an
// earlier one. That table is built once, in bounded memory, and kept in the
// index. It is keyed by shown names and has every link resolved, so using it
// takes one search and no state.
package archive

import (
	"context"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// maxNesting is how many archives deep a member may lie. Without a limit, a
// walk of an archive that holds itself would never end.
const maxNesting = 8

// Archive is a stored archive, and the tree.Dir of its top folder.
type Archive struct {
	folder
	engine *engine.Engine
	kind   naming.Kind
	open   tree.Pinner
	depth  int // archives around it, and itself
}

// Open describes the archive that open pins. It reads nothing. The archive is
// a zip if its stored name says so, and otherwise a tar under any codec.
func Open(e *engine.Engine, name string, open tree.Pinner) *Archive {
	_, kind := naming.Split(name)
	a := &Archive{engine: e, kind: kind, open: open, depth: 1}
	a.folder = folder{archive: a}
	return a
}

// Shard is the entry for raw bytes that are stored under name: a folder if the
// name is an archive's, or else the decoded file. Its Name is the one that it
// wants, which a naming.Folder may have to overrule.
func Shard(e *engine.Engine, name string, open tree.Pinner) tree.Entry {
	wanted, kind := naming.Split(name)
	if kind.Archive() {
		return tree.Entry{Name: wanted, Dir: Open(e, name, open), Archive: true}
	}
	return tree.Entry{Name: wanted, Shard: true, Open: func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		raw, err := open(ctx, effort)
		if err != nil {
			return nil, err
		}
		return e.Decode(raw, kind == naming.Compressed), nil
	}}
}

// Contents is one version of an archive.
type Contents struct {
	engine *engine.Engine
	raw    tree.Bytes
	data   tree.Bytes // the zip, or the decoded tar
	zip    bool
}

// Pin gives the archive's current version, and reads none of it.
func (a *Archive) Pin(ctx context.Context, effort tree.Effort) (*Contents, error) {
	raw, err := a.open(ctx, effort)
	switch {
	case err != nil:
		return nil, err
	case a.depth > maxNesting:
		return nil, fmt.Errorf("%s: %w: archives may be nested %d deep", raw.Info().Source, fault.ErrLimit, maxNesting)
	case a.kind == naming.Zip:
		return &Contents{engine: a.engine, raw: raw, data: raw, zip: true}, nil
	}
	return &Contents{engine: a.engine, raw: raw, data: a.engine.Decode(raw, a.kind == naming.CompressedTar)}, nil
}

// ID identifies the archive's bytes and how they are read.
func (c *Contents) ID() tree.ID { return c.data.ID().Then(c.format()) }

// Info describes a file that the named step derives from the archive.
func (c *Contents) Info(step string) tree.Info {
	info := c.data.Info()
	return tree.Info{Source: info.Source, Codec: step, ModTime: info.ModTime}
}

// Extent is what Member.At approaches, or 0 if that is not known yet.
func (c *Contents) Extent() int64 {
	if c.zip {
		return 0 // its positions all lie in the directory, close to the end
	}
	return max(tree.Known(c.data).Size, 0)
}

// Inputs gives what a file that is derived from the archive reads.
func (c *Contents) Inputs() []tree.Bytes { return []tree.Bytes{c.data} }

func (c *Contents) format() string {
	if c.zip {
		return "zip"
	}
	return "tar"
}

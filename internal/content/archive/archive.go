// Package archive shows tar and zip archives as folders, and walks their
// members for the files that are derived from them.
//
// An Archive and the folders in it hold no version. Every use pins the archive
// anew, which is cheap, and gives its Contents. Contents can be walked in
// archive order from the first byte. Looking up a name needs the member table
// instead, since a later member can replace an earlier one. That table is built
// once, in bounded memory, and stored in the index. It is keyed by shown names
// and has every link resolved, so using it takes one search and no state.
//
// Suppose that a.tar.gz holds, in this order, d/x.txt.gz, d/x.txt.gz again, and a
// symbolic link l to it, and that a program opens a.tar/l.
//
//  1. The folder's Lookup (folder.go) pins the archive, and asks the engine for its
//     member table (table.go). No index holds one yet, so it is built (build.go).
//  2. A walk (walk.go) visits the three members, and each becomes a node (node.go):
//     its kind, its size and where its bytes are. The folder d/ gets one too.
//  3. The nodes are sorted by stored name. The two d/x.txt.gz are now neighbours,
//     and the later one wins, as it would if the archive were extracted.
//  4. Each node gets its shown name, here x.txt, and the link's target is spelled
//     in shown names, as d/x.txt (links.go). A second sort gives the table.
//  5. Lookup finds l, and then d and x.txt, with one search each. The node of x.txt
//     becomes a range of the decoded tar (content.go), which package format then
//     decodes like any stored object.
package archive

import (
	"context"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
)

// maxNesting is how many archives deep a member may lie. Without a limit, a
// walk of an archive that holds itself would never end.
const maxNesting = 8

// Archive is a stored archive, and the tree.RawDir of its top folder.
type Archive struct {
	folder
	engine *engine.Engine
	object format.Object
	depth  int // archives around it, and itself
}

// Open describes the archive that open pins. It reads nothing. The archive is
// a zip if its stored name says so, and otherwise a tar under any codec.
func Open(e *engine.Engine, name string, open tree.Pinner) *Archive {
	return newArchive(e, format.Object{Name: name, Pin: open}, 1)
}

// Folder is Open as a format.FolderFunc.
func Folder(e *engine.Engine, o format.Object) tree.Dir { return newArchive(e, o, 1) }

func newArchive(e *engine.Engine, o format.Object, depth int) *Archive {
	a := &Archive{engine: e, object: o, depth: depth}
	a.folder = folder{archive: a}
	return a
}

// Contents is one version of an archive.
type Contents struct {
	engine *engine.Engine
	object format.Object
	raw    tree.Bytes
	data   tree.Bytes // the zip, or the decoded tar
	zip    bool
}

// Pin gives the archive's current version, and reads none of it.
func (a *Archive) Pin(ctx context.Context, effort tree.Effort) (*Contents, error) {
	_, kind := naming.Split(a.object.Name)
	var raw tree.Bytes
	var err error
	if kind == naming.Zip {
		raw, err = tree.Pin(ctx, effort, a.object.Pin) // a zip is read from its end
	} else {
		raw, err = a.object.Pin(ctx, effort)
	}
	if err != nil {
		return nil, err
	}
	if a.depth > maxNesting {
		return nil, fmt.Errorf("%s: %w: archives may be nested %d deep", raw.Info().Source, fault.ErrLimit, maxNesting)
	}
	c := &Contents{engine: a.engine, object: a.object, raw: raw, data: raw, zip: kind == naming.Zip}
	if !c.zip {
		c.data = format.Open(a.engine, a.object, raw)
	}
	return c, nil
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

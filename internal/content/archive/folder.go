package archive

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"strings"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
)

// folder is a tree.RawDir in an archive.
type folder struct {
	archive *Archive
	path    string
	raw     bool
}

// Raw implements tree.RawDir.
func (f folder) Raw() tree.Dir {
	f.raw = true
	return f
}

// pinned is one version of the archive, with the table of the folder's names.
type pinned struct {
	*Contents
	members memberTable
}

func (f folder) table(ctx context.Context, effort tree.Effort, c *Contents) (memberTable, error) {
	if f.raw {
		return c.rawTable(ctx, effort)
	}
	return c.table(ctx, effort)
}

func (f folder) pin(ctx context.Context) (p pinned, err error) {
	if p.Contents, err = f.archive.Pin(ctx, tree.Wait); err == nil {
		p.members, err = f.table(ctx, tree.Wait, p.Contents)
	}
	return p, err
}

// Lookup implements tree.Dir.
func (f folder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	if !naming.Showable(name) {
		return tree.Entry{}, fs.ErrNotExist
	}
	p, err := f.pin(ctx)
	if err != nil {
		return tree.Entry{}, err
	}
	n, err := p.members.find(f.path, name)
	if err != nil {
		return tree.Entry{}, err
	}
	return f.entry(p, name, n)
}

// List implements tree.Dir.
func (f folder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		if err := f.list(ctx, yield); err != nil {
			yield(tree.Entry{}, err)
		}
	}
}

func (f folder) list(ctx context.Context, yield func(tree.Entry, error) bool) error {
	p, err := f.pin(ctx)
	if err != nil {
		return err
	}
	cursor, prefix := p.members, appendKey(nil, f.path, "")
	if _, ok := cursor.Get(prefix); !ok { // a folder of an earlier version
		return cmp.Or(cursor.Err(), fs.ErrNotExist)
	}
	for cursor.Next() {
		key, value := cursor.Record()
		name, inside := bytes.CutPrefix(key, prefix)
		if !inside {
			break
		}
		n, err := parseNode(value)
		if err != nil {
			return err
		}
		entry, err := f.entry(p, string(name), n)
		if err != nil {
			return err
		}
		if !n.unlisted && !yield(entry, nil) {
			return nil
		}
	}
	return cursor.Err()
}

// entry gives the entry for a name that has the node n in one version.
func (f folder) entry(p pinned, name string, n node) (tree.Entry, error) {
	switch stored := n.storedName(name); {
	case !naming.Showable(name):
	case n.kind == fileNode:
		return (&file{f, name, p.ID(), p.members.file, n}).entry(), nil
	case n.kind == folderNode && strings.HasSuffix(stored, "/") && len(f.path+stored) <= maxPath+1:
		return tree.Entry{Name: name, Dir: folder{f.archive, f.path + stored, f.raw}}, nil
	case n.kind == symlinkNode && staysInside(f.path, n.link):
		return tree.Entry{Name: name, Link: n.link}, nil
	}
	return tree.Entry{}, table.ErrDamaged
}

// staysInside holds a link that was read back from an index to the form that
// resolver.relative gives.
func staysInside(folder, target string) bool {
	levels, rising := strings.Count(folder, "/"), true
	for element := range strings.SplitSeq(target, "/") {
		if rising = rising && element == ".."; rising {
			levels--
		} else if element == ".." || element == "" || element == "." && target != "." {
			return false
		}
	}
	return levels >= 0
}

// file is a regular member, of whichever version the archive has when it is opened.
type file struct {
	folder folder
	name   string
	// While the archive is still this version, node spares a search of table.
	version tree.ID
	table   tree.File
	node    node
}

func (f *file) object() format.Object {
	return format.Object{Name: f.node.storedName(f.name), Member: true, Undecoded: f.node.unlisted, Pin: func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		raw, _, err := f.pin(ctx, effort)
		return raw, err
	}}
}

func (f *file) entry() (entry tree.Entry) {
	outer := f.folder.archive
	if f.folder.raw {
		entry = format.Raw(outer.engine, f.object())
	} else if entry = format.Entry(outer.engine, f.object(), outer.nested); entry.Dir == nil {
		entry.Open = f.open
	}
	entry.Name = f.name
	return entry
}

func (a *Archive) nested(e *engine.Engine, o format.Object) tree.Dir {
	return newArchive(e, o, a.depth+1)
}

// open spares a look at a member whose first bytes the table's builder saw.
func (f *file) open(ctx context.Context, effort tree.Effort) (tree.File, error) {
	raw, n, err := f.pin(ctx, effort)
	if err != nil {
		return nil, err
	}
	e, o := f.folder.archive.engine, f.object()
	o.Plain = n.passesThrough(o)
	return format.Open(e, o, raw), nil
}

// pin gives the member's bytes in the archive's current version.
func (f *file) pin(ctx context.Context, effort tree.Effort) (tree.Bytes, node, error) {
	c, err := f.folder.archive.Pin(ctx, effort)
	if err != nil {
		return nil, node{}, err
	}
	n, from, path := f.node, f.table, f.folder.path+f.node.storedName(f.name)
	if c.ID() != f.version {
		members, err := f.folder.table(ctx, effort, c)
		if err == nil {
			n, err = members.find(f.folder.path, f.name)
		}
		if err != nil {
			return nil, node{}, err
		}
		if from = members.file; n.kind != fileNode || n.name != f.node.name {
			return nil, node{}, fmt.Errorf("%s no longer holds %q: %w", c.data.Info().Source, path, fs.ErrNotExist)
		}
	}
	raw, err := c.member(path, n, from)
	return raw, n, err
}

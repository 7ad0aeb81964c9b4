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

func (f folder) pin(ctx context.Context) (pinned, error) {
	contents, err := f.archive.Pin(ctx, tree.Wait)
	if err != nil {
		return pinned{}, err
	}
	members, err := f.table(ctx, tree.Wait, contents)
	return pinned{contents, members}, err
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
	cursor := p.members
	prefix := appendKey(nil, f.path, "")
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
	stored := n.storedName(name)
	switch {
	case !naming.Showable(name):
	case n.kind == fileNode:
		member := &file{folder: f, name: name, version: p.ID(), table: p.members.file, node: n}
		return member.entry(), nil
	case n.kind == folderNode && strings.HasSuffix(stored, "/") && len(f.path+stored) <= maxPath+1:
		return tree.Entry{Name: name, Dir: folder{f.archive, f.path + stored, f.raw}}, nil
	case n.kind == symlinkNode && staysInside(f.path, n.link):
		return tree.Entry{Name: name, Link: n.link}, nil
	}
	return tree.Entry{}, table.ErrDamaged
}

// staysInside holds a link that was read back from an index to the form that
// resolver.relative gives: ".", or any number of ".." and then plain names.
func staysInside(folder, target string) bool {
	if target == "." {
		return true
	}
	elements := strings.Split(target, "/")
	up := 0
	for up < len(elements) && elements[up] == ".." {
		up++
	}
	for _, name := range elements[up:] {
		if name == "" || name == "." || name == ".." {
			return false
		}
	}
	return up <= strings.Count(folder, "/")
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
	pin := func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		raw, _, err := f.pin(ctx, effort)
		return raw, err
	}
	return format.Object{Name: f.node.storedName(f.name), Member: true, Undecoded: f.node.unlisted, Pin: pin}
}

func (f *file) entry() (entry tree.Entry) {
	outer := f.folder.archive
	if f.folder.raw {
		entry = format.Raw(outer.engine, f.object())
	} else {
		entry = format.Entry(outer.engine, f.object(), outer.nested)
		if entry.Dir == nil {
			entry.Open = f.open
		}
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
	o := f.object()
	o.Plain = n.passesThrough(o)
	return format.Open(f.folder.archive.engine, o, raw), nil
}

// pin gives the member's bytes in the archive's current version.
func (f *file) pin(ctx context.Context, effort tree.Effort) (tree.Bytes, node, error) {
	c, err := f.folder.archive.Pin(ctx, effort)
	if err != nil {
		return nil, node{}, err
	}
	path := f.folder.path + f.node.storedName(f.name)
	if c.ID() == f.version {
		raw, err := c.member(path, f.node, f.table)
		return raw, f.node, err
	}
	members, err := f.folder.table(ctx, effort, c)
	if err != nil {
		return nil, node{}, err
	}
	n, err := members.find(f.folder.path, f.name)
	if err != nil {
		return nil, node{}, err
	}
	if n.kind != fileNode || n.name != f.node.name {
		return nil, node{}, fmt.Errorf("%s no longer holds %q: %w", c.data.Info().Source, path, fs.ErrNotExist)
	}
	raw, err := c.member(path, n, members.file)
	return raw, n, err
}

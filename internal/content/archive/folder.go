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
)

// folder is a tree.Dir in an archive.
type folder struct {
	archive *Archive
	path    string
}

// Lookup implements tree.Dir.
func (f folder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	if !naming.Showable(name) {
		return tree.Entry{}, fs.ErrNotExist
	}
	c, err := f.archive.Pin(ctx, tree.Wait)
	if err != nil {
		return tree.Entry{}, err
	}
	n, err := f.find(ctx, tree.Wait, c, name)
	if err != nil {
		return tree.Entry{}, err
	}
	return f.entry(c.data.ID(), name, n)
}

func (f folder) find(ctx context.Context, effort tree.Effort, c *Contents, name string) (node, error) {
	cursor, err := c.table(ctx, effort)
	if err != nil {
		return node{}, err
	}
	value, ok := cursor.Get(appendKey(nil, f.path, name))
	if !ok {
		return node{}, cmp.Or(cursor.Err(), fs.ErrNotExist)
	}
	return parseNode(value)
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
	c, err := f.archive.Pin(ctx, tree.Wait)
	if err != nil {
		return err
	}
	cursor, err := c.table(ctx, tree.Wait)
	if err != nil {
		return err
	}
	if f.path == "" {
		// `dsfs index` publishes the indexes that come into use. The tar's own
		// must go with the table, even if no member is read.
		_, _ = c.data.Stat(ctx, tree.MetadataOnly)
	}
	version, prefix := c.data.ID(), appendKey(nil, f.path, "")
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
		entry, err := f.entry(version, string(name), n)
		if err != nil {
			return err
		}
		if !yield(entry, nil) {
			return nil
		}
	}
	return cursor.Err()
}

// entry is the recipe for a name that had the node n in one version.
func (f folder) entry(version tree.ID, name string, n node) (tree.Entry, error) {
	stored := name
	if n.name != "" {
		stored = n.name[1:]
	}
	switch {
	case !naming.Showable(name):
	case n.kind == fileNode:
		return (&file{f, name, stored, version, n}).entry(), nil
	case n.kind == folderNode && strings.HasSuffix(stored, "/") && len(f.path+stored) <= maxPath+1:
		return tree.Entry{Name: name, Dir: folder{f.archive, f.path + stored}}, nil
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

// file is the recipe for a regular member.
type file struct {
	folder       folder
	name, stored string
	// While the archive is still this version, node spares a search.
	version tree.ID
	node    node
}

func (f *file) entry() tree.Entry {
	if _, kind := naming.Split(f.stored); kind.Archive() {
		inner := Open(f.folder.archive.engine, f.stored, func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
			raw, _, err := f.pin(ctx, effort)
			return raw, err
		})
		inner.depth = f.folder.archive.depth + 1
		return tree.Entry{Name: f.name, Dir: inner, Archive: true}
	}
	return tree.Entry{Name: f.name, Open: f.open, Shard: true}
}

func (f *file) open(ctx context.Context, effort tree.Effort) (tree.File, error) {
	raw, n, err := f.pin(ctx, effort)
	if err != nil {
		return nil, err
	}
	_, kind := naming.Split(f.stored)
	if n.passesThrough(kind) {
		return f.folder.archive.engine.Plain(raw), nil
	}
	return f.folder.archive.engine.Decode(raw, kind == naming.Compressed), nil
}

// pin gives the member's bytes in the archive's current version.
func (f *file) pin(ctx context.Context, effort tree.Effort) (tree.Bytes, node, error) {
	c, err := f.folder.archive.Pin(ctx, effort)
	if err != nil {
		return nil, node{}, err
	}
	n := f.node
	if c.data.ID() != f.version {
		if n, err = f.folder.find(ctx, effort, c, f.name); err != nil {
			return nil, node{}, err
		}
		if n.kind != fileNode || n.name != f.node.name {
			return nil, node{}, fmt.Errorf("%s no longer holds %q: %w", c.data.Info().Source, f.folder.path+f.stored, fs.ErrNotExist)
		}
	}
	raw, err := c.member(f.folder.path+f.stored, n)
	return raw, n, err
}

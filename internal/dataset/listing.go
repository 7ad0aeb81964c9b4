package dataset

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/format"
	"dsfs/internal/store"
)

// child is an object or a folder, under its stored name.
type child struct {
	stored string // a folder's ends with a slash
	// written is how a pattern or a URL list spells it, where the name does not say.
	written string
	// rank is its place among the names that braces spell, from 1, or else 0.
	// It is unselected for a child that a pattern leaves out.
	rank   int64
	listed *store.Object // nil unless a store has listed it
}

// unselected is the rank of a child that is found by its name, but not listed.
const unselected = -1

func (c child) isFolder() bool { return strings.HasSuffix(c.stored, "/") }

// encode appends the child as a record's value. A listed object's URL is left
// out if it is urlPrefix and the name.
func (c child) encode(out []byte, urlPrefix string) []byte {
	record := recordWriter(out)
	record.text(c.stored)
	record.text(c.written)
	record.number(c.rank)
	if o := c.listed; o != nil {
		if o.URL == urlPrefix+c.stored {
			record.text("")
		} else {
			record.text(o.URL)
		}
		record.text(o.Version)
		record.number(o.Size)
		record.time(o.ModTime)
		if o.Local {
			record.number(1)
		}
	}
	return record
}

// decodeChild undoes encode.
func decodeChild(value []byte, urlPrefix string) child {
	record := recordReader(value)
	c := child{stored: record.text(), written: record.text(), rank: record.number()}
	if len(record) > 0 {
		url := cmp.Or(record.text(), urlPrefix+c.stored)
		c.listed = &store.Object{URL: url, Version: record.text(), Size: record.number(), ModTime: record.time()}
		c.listed.Local = len(record) > 0
	}
	return c
}

// rankOf gives the rank of an encoded child.
func rankOf(value []byte) int64 {
	record := recordReader(value)
	record.bytes()
	record.bytes()
	return record.number()
}

// contents is where the children of a folder come from.
type contents interface {
	// id is equal for contents that have the same children.
	id() string
	// children calls add for each child, in any order and perhaps more than once.
	children(ctx context.Context, add func(child) error) error
	subfolder(child) contents
	url(child) string
}

// storedDir shows stored objects and folders, under names that never merge.
type storedDir struct {
	tableDir
	scope    *scope
	contents contents
}

func (s *scope) storedDir(of contents) storedDir {
	dir := s.newStoredDir(of, false)
	s.locker.later(func(ctx context.Context) error { return s.locker.addFolder(ctx, dir) })
	return dir
}

func (s *scope) newStoredDir(of contents, raw bool) storedDir {
	return storedDir{scope: s, contents: of, tableDir: tableDir{
		names: func(ctx context.Context) (*nameTable, error) {
			shown, err := s.tables.Get(ctx, tree.Wait, fmt.Sprint(raw, of.id()), func(ctx context.Context) (*nameTable, error) { return s.shownNames(ctx, of, raw) })
			return shown, s.hinted(ctx, err)
		},
		hides: func(value []byte) bool { return rankOf(value) == unselected },
		entry: func(from *nameTable, value []byte) (tree.Entry, error) {
			c := decodeChild(value, from.common)
			var entry tree.Entry
			if c.isFolder() {
				entry.Dir = s.newStoredDir(of.subfolder(c), raw)
			} else {
				o := format.Object{Name: c.stored, Pin: s.object(of.url(c), c.listed)}
				entry = s.objectEntry(o, raw)
			}
			entry.Named = c.rank > 0
			return entry, nil
		},
	}}
}

func (s *scope) objectEntry(o format.Object, raw bool) tree.Entry {
	if raw {
		return format.Raw(s.engine, o)
	}
	return format.Entry(s.engine, o, archive.Folder)
}

// shownNames gives the children by shown name. That depends on their
// neighbours, so they are first sorted by stored name.
func (s *scope) shownNames(ctx context.Context, of contents, raw bool) (*nameTable, error) {
	var urlPrefix string
	var value []byte
	byStored, err := s.newNameTable(ctx, func(add adder) error {
		return of.children(ctx, func(c child) error {
			if c.listed != nil && urlPrefix == "" {
				urlPrefix = strings.TrimSuffix(c.listed.URL, c.stored)
			}
			value = c.encode(value[:0], urlPrefix)
			return add([]byte(c.stored), value)
		})
	}, func(name, first, other []byte) error {
		if decodeChild(first, "").written != decodeChild(other, "").written {
			return errTwoURLs(name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer byStored.spool.Close()
	each, err := byStored.cursor()
	if err != nil {
		return nil, err
	}
	search, err := byStored.cursor()
	if err != nil {
		return nil, err
	}
	neighbours := naming.Folder(func(from string) (string, bool) {
		if !search.Seek([]byte(from)) {
			return "", false
		}
		stored, _ := search.Record()
		return string(stored), true
	})
	shown, err := s.newNameTable(ctx, func(add adder) error {
		for more := each.Seek(nil); more; more = each.Next() {
			key, child := each.Record()
			if err := add([]byte(shownName(neighbours, string(key), raw)), child); err != nil {
				return err
			}
		}
		return cmp.Or(each.Err(), search.Err())
	}, func(name, _, _ []byte) error { return errTwoURLs(name) })
	if err != nil {
		return nil, err
	}
	shown.common = urlPrefix
	return shown, nil
}

func shownName(neighbours naming.Folder, stored string, raw bool) string {
	if raw {
		return neighbours.ShowRaw(stored)
	}
	if decoded, ok := neighbours.Decoded(stored); ok {
		return decoded
	}
	return neighbours.Show(stored)
}

func errTwoURLs(name []byte) error {
	return fmt.Errorf("two different URLs both claim %s", printable.String(string(name)))
}

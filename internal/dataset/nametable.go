package dataset

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"strings"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
)

// Limits on one listing or URL list.
const (
	MaxListed      = 20_000_000
	MaxListedBytes = 4 << 30
)

// nameTable is a sorted table of names, in memory or in a scratch file. It is never
// closed, since a reader may outlast its time in the memo: the collector
// closes the file.
type nameTable struct {
	spool    *table.Spool
	resident int64
	// common is what all the records have in common, and so leave out.
	common string
}

func (t *nameTable) weight() int64 { return t.resident }

func (t *nameTable) cursor() (*table.Cursor, error) { return table.Open(t.spool, t.spool.Size()) }

// each visits every record, in order.
func (t *nameTable) each(visit func(key, value []byte) error) error {
	cursor, err := t.cursor()
	if err != nil {
		return err
	}
	for more := cursor.Seek(nil); more; more = cursor.Next() {
		if err := visit(cursor.Record()); err != nil {
			return err
		}
	}
	return cursor.Err()
}

// eachChild takes the keys for paths, and visits what lies directly in the folder
// prefix. A subfolder's name ends with a slash, and it has no value.
func (t *nameTable) eachChild(prefix string, visit func(name string, value []byte) error) error {
	cursor, err := t.cursor()
	if err != nil {
		return err
	}
	for more := cursor.Seek([]byte(prefix)); more; {
		path, value := cursor.Record()
		rest, ok := strings.CutPrefix(string(path), prefix)
		if !ok {
			break
		}
		name, _, deeper := strings.Cut(rest, "/")
		if deeper {
			err = visit(name+"/", nil)
			more = cursor.Seek([]byte(prefix + name + string('/'+1)))
		} else {
			err = visit(name, value)
			more = cursor.Next()
		}
		if err != nil {
			return err
		}
	}
	return cursor.Err()
}

// adder takes a copy of a record.
type adder func(key, value []byte) error

// newNameTable sorts the records that fill adds. Of those with one key it keeps the
// first, if clash has nothing against the others.
func (s *scope) newNameTable(ctx context.Context, fill func(adder) error, clash func(key, first, other []byte) error) (*nameTable, error) {
	sorter := table.NewSorter(table.Space{Memory: int(min(budget.Buffer.Of(s.engine.Memory()), 32<<20)), Scratch: s.engine.Scratch})
	defer sorter.Close()
	var count, size int64
	err := fill(func(key, value []byte) error {
		count++
		size += int64(len(key) + len(value))
		if count > MaxListed || size > MaxListedBytes {
			return fmt.Errorf("%w: a folder or a URL list may have at most %d entries, in %d GiB", fault.ErrLimit, MaxListed, MaxListedBytes>>30)
		}
		return sorter.Add(key, value)
	})
	if err != nil {
		return nil, err
	}
	// Spilling early leaves the memo room for many large folders at once.
	space := table.Space{Memory: int(budget.SmallBuffer.Of(s.engine.Memory())), Scratch: s.engine.Scratch}
	result := &nameTable{spool: table.NewSpool(space)}
	writer := table.NewWriter(result.spool)
	var lastKey, lastValue []byte
	begun := false
	err = sorter.Drain(ctx, func(key, value []byte) error {
		if begun && bytes.Equal(key, lastKey) {
			return clash(key, lastValue, value)
		}
		begun = true
		lastKey = append(lastKey[:0], key...)
		lastValue = append(lastValue[:0], value...)
		return writer.Add(key, value)
	})
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		result.spool.Close()
		return nil, err
	}
	result.resident = min(result.spool.Size(), int64(space.Memory)) * 5 / 4
	return result, nil
}

// tableDir is a folder whose names are the keys of a name table.
type tableDir struct {
	names func(context.Context) (*nameTable, error)
	// entry makes the entry for a record. It need not set the Name.
	entry    func(from *nameTable, value []byte) (tree.Entry, error)
	unlisted bool
	// hides, if not nil, picks the records that are found but not listed.
	hides func(value []byte) bool
}

func (d tableDir) open(ctx context.Context) (*nameTable, *table.Cursor, error) {
	from, err := d.names(ctx)
	if err != nil {
		return nil, nil, err
	}
	cursor, err := from.cursor()
	return from, cursor, err
}

// Lookup implements tree.Dir.
func (d tableDir) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	from, cursor, err := d.open(ctx)
	if err != nil {
		return tree.Entry{}, err
	}
	value, ok := cursor.Get([]byte(name))
	if !ok {
		return tree.Entry{}, cmp.Or(cursor.Err(), fs.ErrNotExist)
	}
	entry, err := d.entry(from, value)
	entry.Name = name
	return entry, err
}

// List implements tree.Dir.
func (d tableDir) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		if d.unlisted {
			return
		}
		from, cursor, err := d.open(ctx)
		if err != nil {
			yield(tree.Entry{}, err)
			return
		}
		for more := cursor.Seek(nil); more; more = cursor.Next() {
			name, value := cursor.Record()
			if d.hides != nil && d.hides(value) {
				continue
			}
			entry, err := d.entry(from, value)
			entry.Name = string(name)
			if !yield(entry, err) || err != nil {
				return
			}
		}
		if err := cursor.Err(); err != nil {
			yield(tree.Entry{}, err)
		}
	}
}

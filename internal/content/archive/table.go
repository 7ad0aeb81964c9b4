package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// The steps that name the tables' formats (docs/formats/members.md). They cover
// the naming rule and the set of codecs too, as both shape a table.
const (
	tableStep    = "members/2"
	rawTableStep = "stored members/1"
)

// memberTable is an open table of members.
type memberTable struct {
	*table.Cursor
	file tree.File
}

func (t memberTable) find(folder, name string) (node, error) {
	value, ok := t.Get(appendKey(nil, folder, name))
	if !ok {
		return node{}, cmp.Or(t.Err(), fs.ErrNotExist)
	}
	return parseNode(value)
}

// each visits the nodes in order. Where a folder starts, the name is empty.
func (t memberTable) each(ctx context.Context, visit func(folder, name string, n node) error) error {
	for more := t.Seek(nil); more && ctx.Err() == nil; more = t.Next() {
		key, value := t.Record()
		if !bytes.Contains(key, []byte("//")) {
			return table.ErrDamaged
		}
		folder, name := splitKey(key)
		var n node
		var err error
		if name != "" {
			n, err = parseNode(value)
		}
		if err == nil {
			err = visit(folder, name, n)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(t.Err(), ctx.Err())
}

// table opens the member table, and builds it if the index has none.
func (c *Contents) table(ctx context.Context, effort tree.Effort) (memberTable, error) {
	return c.materialize(ctx, effort, tableStep, c.Inputs(), func(ctx context.Context, out io.Writer) error {
		old, usable := c.usableFirstTable(ctx)
		if usable {
			return copyFirstTable(ctx, old, out)
		}
		return c.buildTable(ctx, out)
	})
}

func (c *Contents) materialize(ctx context.Context, effort tree.Effort, step string, inputs []tree.Bytes, build func(context.Context, io.Writer) error) (memberTable, error) {
	file, err := c.engine.Materialize(ctx, effort, engine.Materialized{ID: c.ID().Then(step), Info: c.Info("members"), Inputs: inputs, Build: build})
	if err != nil {
		return memberTable{}, err
	}
	size, err := tree.Size(ctx, file)
	if err != nil {
		return memberTable{}, err
	}
	cursor, err := table.Open(tree.ReaderAt(ctx, file, tree.Plan{}), size)
	return memberTable{cursor, file}, err
}

// writeTable writes the records that fill adds, which come in order.
func writeTable(out io.Writer, fill func(add func(key, value []byte) error) error) error {
	buffered := bufio.NewWriterSize(out, 128<<10)
	writer := table.NewWriter(buffered)
	if err := fill(writer.Add); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// rawTable opens the table of stored names, which is made from the member table.
func (c *Contents) rawTable(ctx context.Context, effort tree.Effort) (memberTable, error) {
	members, err := c.table(ctx, effort)
	if err != nil {
		return memberTable{}, err
	}
	return c.materialize(ctx, effort, rawTableStep, []tree.Bytes{members.file}, c.buildRawTable)
}

func (c *Contents) buildRawTable(ctx context.Context, out io.Writer) error {
	space, release, err := c.sortSpace(ctx)
	if err != nil {
		return err
	}
	defer release()
	sorter := table.NewSorter(space)
	defer sorter.Close()
	all, err := c.table(ctx, tree.Wait)
	if err != nil {
		return err
	}
	search, err := c.table(ctx, tree.Wait)
	if err != nil {
		return err
	}
	err = all.each(ctx, func(folder, name string, n node) (err error) {
		if n.unlisted {
			return nil
		}
		if n.kind == symlinkNode {
			if n.link, err = search.rawTarget(folder, n.link); err != nil {
				return err
			}
		}
		raw, err := search.rawName(folder, name, n)
		if err != nil {
			return err
		}
		n.name = "/" + n.storedName(name)
		return sorter.Add(appendKey(nil, folder, raw), n.value(raw))
	})
	if err != nil {
		return err
	}
	return writeTable(out, func(add func(key, value []byte) error) error { return sorter.Drain(ctx, add) })
}

// rawName is naming.Folder's ShowRaw for a node with the given shown name.
func (t memberTable) rawName(folder, shown string, n node) (string, error) {
	stored := n.storedName(shown)
	if stored == shown || !naming.Showable(stored) {
		return shown, nil
	}
	other, err := t.find(folder, stored)
	switch {
	case err == nil && other.kind == folderNode:
		return shown, nil
	case err == nil || errors.Is(err, fs.ErrNotExist):
		return stored, nil
	}
	return "", err
}

// rawTarget respells a link's target in stored names. Only its last element can differ.
func (t memberTable) rawTarget(folder, target string) (string, error) {
	way, name := path.Split(target)
	for element := range strings.SplitSeq(strings.TrimSuffix(way, "/"), "/") {
		switch {
		case element == "":
		case element == ".." && folder != "":
			folder, _ = splitFolder(folder)
		default:
			n, err := t.find(folder, element)
			if err != nil {
				return "", err
			}
			folder += n.storedName(element)
		}
	}
	n, err := t.find(folder, name)
	if errors.Is(err, fs.ErrNotExist) {
		return target, nil
	}
	if err != nil {
		return "", err
	}
	name, err = t.rawName(folder, name, n)
	return way + name, err
}

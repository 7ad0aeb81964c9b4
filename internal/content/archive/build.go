package archive

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
)

// maxMembers counts folders too, whether the archive has entries for them or not.
const maxMembers = 100_000_000

// sortSpace reserves the memory for two sorts at once.
func (c *Contents) sortSpace(ctx context.Context) (space table.Space, release func(), err error) {
	memory := min(budget.Buffer.Of(c.engine.Memory()), 8<<20)
	release, err = c.engine.Reserve(ctx, 2*memory)
	return table.Space{Memory: int(memory), Scratch: c.engine.Scratch}, release, err
}

// buildTable sorts the members twice. Once they are in order of stored name,
// repeats can be dropped, and the neighbours that decide a shown name and the
// targets of links can be searched for. Then they are sorted by shown name.
func (c *Contents) buildTable(ctx context.Context, out io.Writer) error {
	space, release, err := c.sortSpace(ctx)
	if err != nil {
		return err
	}
	defer release()
	byStored := table.NewSorter(space)
	defer byStored.Close()
	byShown := table.NewSorter(space)
	defer byShown.Close()
	space.Memory /= 2
	latest := table.NewSpool(space)
	replaced := table.NewSpool(space)
	defer latest.Close()
	defer replaced.Close()

	if err := c.collect(ctx, &collector{sorter: byStored, room: maxMembers}); err != nil {
		return err
	}
	if err := dropRepeats(ctx, byStored, latest, replaced); err != nil {
		return err
	}
	if err := show(ctx, latest, replaced, byShown); err != nil {
		return err
	}
	return writeTable(out, func(add func(key, value []byte) error) error { return byShown.Drain(ctx, add) })
}

func (c *Contents) collect(ctx context.Context, into *collector) error {
	return c.walk(ctx, 0, true, func(path string, n node) error {
		if c.zip && n.kind == symlinkNode {
			if err := c.readZipLink(ctx, path, &n); err != nil {
				return err
			}
		}
		return into.add(path, n)
	})
}

// readZipLink reads the target that a link holds as its content. One that
// cannot be read becomes a file, whose readers then learn why.
func (c *Contents) readZipLink(ctx context.Context, path string, n *node) error {
	if _, err := n.zip.Codec(); err != nil || n.size < 0 || n.size > maxPath {
		n.kind = fileNode
		return nil
	}
	content, err := c.member(path, *n, nil)
	if err != nil {
		return err
	}
	target, err := io.ReadAll(tree.NewReader(ctx, content, 0, tree.End))
	n.link = string(target)
	return err
}

// collector enters members, and the folders above them, under their stored names.
type collector struct {
	sorter     *table.Sorter
	room       int
	entered    string // the last folder entered, along with those above it
	key, value []byte
}

func (c *collector) add(path string, n node) error {
	folder, name := splitPath(path)
	if err := checkPath(folder, name); err != nil {
		return err
	}
	if n.kind == folderNode && name != "" {
		folder += name + "/"
	}
	for above := folder; !strings.HasPrefix(c.entered, above); {
		var name string
		above, name = splitFolder(above)
		if err := c.put(above, name, &node{kind: folderNode}); err != nil {
			return err
		}
	}
	c.entered = folder
	if n.kind == folderNode {
		return nil
	}
	if len(n.link) > maxPath {
		n.link = ""
	}
	return c.put(folder, name, &n)
}

func (c *collector) put(folder, name string, n *node) error {
	if c.room == 0 {
		return fmt.Errorf("%w: an archive may have %d members", fault.ErrLimit, maxMembers)
	}
	c.room--
	c.key = appendKey(c.key[:0], folder, name)
	c.value = n.appendTo(c.value[:0])
	return c.sorter.Add(c.key, c.value)
}

// dropRepeats makes a table of the last member of each name, and one of the
// earlier ones, which hard links may still mean.
func dropRepeats(ctx context.Context, sorted *table.Sorter, latest, replaced io.Writer) error {
	latestTable := table.NewWriter(latest)
	replacedTable := table.NewWriter(replaced)
	var lastKey, lastValue []byte
	// fileLast puts the last record in its table, now that the next is known.
	fileLast := func(key, value []byte) error {
		if lastKey == nil {
			return nil
		}
		if !bytes.Equal(key, lastKey) {
			return latestTable.Add(lastKey, lastValue)
		}
		n, err := parseNode(value)
		if err != nil {
			return err
		}
		inZip := value[0]&zipBit != 0
		if n.kind == folderNode || inZip {
			return nil // folders have no versions, and a zip has no hard links
		}
		return replacedTable.Add(replacedKey(lastKey, n.at), lastValue)
	}
	err := sorted.Drain(ctx, func(key, value []byte) error {
		if err := fileLast(key, value); err != nil {
			return err
		}
		lastKey = append(lastKey[:0], key...)
		lastValue = append(lastValue[:0], value...)
		return nil
	})
	if err == nil && lastKey != nil {
		err = latestTable.Add(lastKey, lastValue)
	}
	if err != nil {
		return err
	}
	if err := latestTable.Close(); err != nil {
		return err
	}
	return replacedTable.Close()
}

// replacedKey files a member under the position of the one that replaced it.
func replacedKey(key []byte, by int64) []byte {
	return binary.BigEndian.AppendUint64(append(key[:len(key):len(key)], 0), uint64(by))
}

// show gives every member its shown name and, if it is a link, its target.
// Each folder also gets a key with no name, which tells empty from missing.
func show(ctx context.Context, latest, replaced *table.Spool, out *table.Sorter) error {
	all, err := table.Open(latest, latest.Size())
	if err != nil {
		return err
	}
	r, err := newResolver(latest, replaced)
	if err != nil {
		return err
	}
	if err := out.Add(appendKey(nil, "", ""), nil); err != nil {
		return err
	}
	var key, value []byte
	add := func(folder, shown, stored string, n node) error {
		if shown != stored {
			n.name = "/" + stored
		}
		key = appendKey(key[:0], folder, shown)
		value = n.appendTo(value[:0])
		return cmp.Or(r.err(), out.Add(key, value))
	}
	for more := all.Seek(nil); more && ctx.Err() == nil; more = all.Next() {
		storedKey, storedValue := all.Record()
		n, err := parseNode(storedValue)
		if err != nil {
			return err
		}
		folder, name := splitKey(storedKey)
		switch n.kind {
		case folderNode:
			if err := out.Add(appendKey(key[:0], folder+name, ""), nil); err != nil {
				return err
			}
		case symlinkNode, hardLinkNode:
			n = r.resolve(folder, n)
		}
		neighbours := r.folder(folder)
		if decoded, ok := neighbours.Decoded(name); ok && n.kind == fileNode {
			if err := add(folder, decoded, name, n); err != nil {
				return err
			}
			n.unlisted = true
		}
		if err := add(folder, neighbours.Show(name), name, n); err != nil {
			return err
		}
	}
	if err := all.Err(); err != nil {
		return err
	}
	return ctx.Err()
}

package archive

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/readers/tar"
	"dsfs/readers/zip"
)

// This file decides what the first revision stored that is still right.

// firstTable opens the stored table of the first revision, and builds none.
func (c *Contents) firstTable(ctx context.Context) (memberTable, error) {
	return c.materialize(ctx, tree.Wait, firstTableStep, c.Inputs(), func(context.Context, io.Writer) error { return fs.ErrNotExist })
}

// Doubtful reports whether to check all of a file that the first revision derived
// from the members. That revision took in litter, binary members and stand-ins,
// and decoded by other rules. Only a stored table can show that the archive has
// no such member.
func (c *Contents) Doubtful(ctx context.Context) bool {
	first, err := c.firstTable(ctx)
	if err != nil {
		return true
	}
	err = first.each(ctx, func(folder, name string, n node) error {
		if n.kind == fileNode && name != "" && (readDifferently(folder+n.storedName(name)) || !n.plain || format.MayBePointer(n.size)) {
			return fault.ErrUnsupported
		}
		return nil
	})
	return err != nil
}

// Refuses reports whether err refuses a binary member, which the first revision took in.
func (c *Contents) Refuses(err error) bool { return errors.Is(err, format.ErrBinary) }

func readDifferently(path string) bool {
	_, name := splitPath(path)
	if strings.HasPrefix(name, ".") {
		return false // both revisions skip it
	}
	return format.TextByName(name) != nil || IsLitter(path)
}

// stillValid reports whether a table of the first revision is what a walk would
// give now. That revision stopped at a tar's first end marker, knew no rare
// suffixes, trusted a zip's wrapped sizes, and took its wrapped offsets for bytes
// in front of it.
func (c *Contents) stillValid(ctx context.Context, first memberTable) bool {
	last, lowest := node{}, int64(tree.End)
	err := first.each(ctx, func(_, name string, n node) error {
		if n.kind == fileNode && name != "" {
			if naming.Rare(n.storedName(name)) || n.zip.Stored >= zip.DoubtfulStored {
				return fault.ErrUnsupported
			}
			if lowest = min(lowest, n.zip.Header); n.at >= last.at {
				last = n
			}
		}
		return nil
	})
	if err != nil || c.zip {
		return err == nil && (lowest < 1<<32 || lowest == tree.End)
	}
	// Writers follow the last member with a marker of 1 KiB, and GNU tar fills up
	// to a multiple of 10 KiB. If that explains the size, nothing need be read.
	const marker, record = 1 << 10, 10 << 10
	end := (last.data+last.size+511)/512*512 + marker
	totals, err := c.data.Totals(ctx, tree.PerFile, tree.WantAll)
	if size := totals.Size; err == nil && !last.sparse && (size == end || size > 100*record && size == (end+record-1)/record*record) {
		return true
	}
	appended, err := c.Appended(ctx, last.at)
	return err == nil && !appended
}

// Appended reports whether members follow the first end marker after a position.
func (c *Contents) Appended(ctx context.Context, at int64) (bool, error) {
	for in := tree.ReaderAt(ctx, c.data, tree.Plan{}); !c.zip; {
		m, err := tar.Read(in, at)
		if err == io.EOF {
			if _, err = tar.Appended(in, at); err == io.EOF {
				break
			}
			return true, err
		} else if err != nil {
			return false, err
		}
		at = m.Next
	}
	return false, nil
}

// upgrade copies a table of the first revision, which did not look for pointer files.
func upgrade(ctx context.Context, first memberTable, out io.Writer) error {
	return writeTable(out, func(add func(key, value []byte) error) error {
		return first.each(ctx, func(folder, name string, n node) error {
			n.plain = n.plain && !format.MayBePointer(n.size)
			return add(appendKey(nil, folder, name), n.value(name))
		})
	})
}

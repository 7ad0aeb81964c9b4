package archive

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/content/upgrade"
)

// This file shows package upgrade what release 0.1.0 stored of an archive. It holds
// only what needs the layout of a member table or package format, since both lie
// above that package.

// firstTable opens the table that release 0.1.0 stored, and builds none.
func (c *Contents) firstTable(ctx context.Context) (memberTable, error) {
	buildNone := func(context.Context, io.Writer) error { return fs.ErrNotExist }
	return c.materialize(ctx, tree.Wait, upgrade.FirstTableStep, c.Inputs(), buildNone)
}

// errMisread ends the search of a table at a member that release 0.1.0 may have misread.
var errMisread = errors.New("a member may have been misread")

// eachFile visits the regular files of a table, until sound is false of one.
func (t memberTable) eachFile(ctx context.Context, sound func(folder, stored string, n node) bool) error {
	return t.each(ctx, func(folder, name string, n node) error {
		isFile := n.kind == fileNode && name != ""
		if isFile && !sound(folder, n.storedName(name), n) {
			return errMisread
		}
		return nil
	})
}

// usableFirstTable opens the table that release 0.1.0 stored, if it is still right.
func (c *Contents) usableFirstTable(ctx context.Context) (_ memberTable, usable bool) {
	old, err := c.firstTable(ctx)
	if err != nil {
		return memberTable{}, false
	}
	var check upgrade.TableCheck
	err = old.eachFile(ctx, func(_, stored string, n node) bool {
		return check.Add(upgrade.Member{Name: stored, At: n.at, Data: n.data, Size: n.size, Sparse: n.sparse, Zip: n.zip})
	})
	return old, err == nil && check.StillRight(ctx, c.Tar())
}

// copyFirstTable writes an old table as a new one. Release 0.1.0 did not look for
// pointer files.
func copyFirstTable(ctx context.Context, old memberTable, out io.Writer) error {
	return writeTable(out, func(add func(key, value []byte) error) error {
		return old.each(ctx, func(folder, name string, n node) error {
			if format.MayBePointer(n.size) {
				n.plain = false
			}
			return add(appendKey(nil, folder, name), n.value(name))
		})
	})
}

// Tar implements upgrade.Archive.
func (c *Contents) Tar() tree.Bytes {
	if c.zip {
		return nil
	}
	return c.data
}

// Doubtful implements upgrade.Archive. Release 0.1.0 took in ignored names, binary
// members and error pages, and decoded by other rules. Only a stored table can show
// that the archive has no such member.
func (c *Contents) Doubtful(ctx context.Context) bool {
	old, err := c.firstTable(ctx)
	if err != nil {
		return true
	}
	err = old.eachFile(ctx, func(folder, stored string, n node) bool {
		return n.plain && !format.MayBePointer(n.size) && !readDifferently(folder+stored)
	})
	return err != nil
}

// Refuses implements upgrade.Archive. Release 0.1.0 took in binary members.
func (c *Contents) Refuses(err error) bool { return errors.Is(err, format.ErrBinary) }

func readDifferently(path string) bool {
	_, name := splitPath(path)
	if strings.HasPrefix(name, ".") {
		return false // every release skips it
	}
	return format.TextByName(name) != nil || IsIgnored(path)
}

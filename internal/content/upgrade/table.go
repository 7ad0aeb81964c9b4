package upgrade

import (
	"context"
	"io"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/readers/tar"
	"dsfs/readers/zip"
)

// FirstTableStep ends the ID of the member table that release 0.1.0 made of an archive.
const FirstTableStep = "members/1"

// Member is what such a table says of a regular file.
type Member struct {
	Name   string // as it is stored, without its folder
	At     int64  // its position in the archive
	Data   int64  // in a tar, the offset of its bytes
	Size   int64
	Sparse bool
	Zip    zip.Content
}

// TableCheck decides whether a member table of release 0.1.0 is what a walk of the
// archive would give now. That release stopped at a tar's first end marker, knew no
// rare suffixes, trusted a zip's wrapped sizes, and took its wrapped offsets for
// bytes in front of it. The zero value is ready.
type TableCheck struct {
	last        Member // in archive order
	hasMembers  bool
	misread     bool // some member's name or size was
	startsEarly bool // some member of a zip lies in its first 4 GiB
}

// Add takes the table's next regular file, in any order. It reports whether the
// table may still be right.
func (c *TableCheck) Add(m Member) bool {
	c.hasMembers = true
	if naming.Rare(m.Name) || m.Zip.Stored >= zip.DoubtfulStored {
		c.misread = true
	}
	if m.Zip.Header < 1<<32 {
		c.startsEarly = true
	}
	if m.At >= c.last.At {
		c.last = m
	}
	return !c.misread
}

// StillRight gives the verdict. decodedTar is nil if the archive is a zip.
func (c *TableCheck) StillRight(ctx context.Context, decodedTar tree.Bytes) bool {
	if c.misread {
		return false
	}
	if decodedTar == nil {
		return c.startsEarly || !c.hasMembers
	}
	totals, err := decodedTar.Totals(ctx, tree.PerFile, tree.WantAll)
	if err == nil && explainsSize(c.last, totals.Size) {
		return true
	}
	appended, err := hasAppended(ctx, decodedTar, c.last.At)
	return err == nil && !appended
}

// explainsSize reports whether a tar of this size has no room for members after
// last. Writers follow the last member with a marker of 1 KiB, and GNU tar fills up
// to a multiple of 10 KiB.
func explainsSize(last Member, size int64) bool {
	const (
		block  = 512
		marker = 1 << 10
		record = 10 << 10
	)
	if last.Sparse {
		return false
	}
	end := roundUp(last.Data+last.Size, block) + marker
	filledUp := size > 100*record && size == roundUp(end, record)
	return size == end || filledUp
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// hasAppended reports whether members follow the first end marker after a position.
func hasAppended(ctx context.Context, decodedTar tree.Bytes, at int64) (bool, error) {
	in := tree.ReaderAt(ctx, decodedTar, tree.Plan{})
	for {
		m, err := tar.Read(in, at)
		if err == io.EOF {
			break
		}
		if err != nil {
			return false, err
		}
		at = m.Next
	}
	_, err := tar.Appended(in, at)
	if err == io.EOF {
		return false, nil
	}
	return true, err
}

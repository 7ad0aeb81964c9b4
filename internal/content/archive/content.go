package archive

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/readers/tar"
)

// smallMember is the size up to which readahead may run on into the members
// that follow. That wastes little, and spares a reader of many small members a
// request for each.
const smallMember = 256 << 10

var errCutShort = fmt.Errorf("%w: archive cut short", fault.ErrCorrupt)

// member gives a member's bytes as extracting it would, which may themselves be compressed.
// table is where n was found, or nil.
func (c *Contents) member(path string, n node, table tree.File) (tree.Bytes, error) {
	s := &stored{contents: c, path: path, node: n, table: table}
	if !n.isZip() {
		return s, nil
	}
	codec, err := n.zip.Codec()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Info().Source, err)
	}
	return c.engine.DecodeAs(s, codec, n.size), nil
}

// stored is the bytes that an archive holds for one member, holes filled in.
// Making one reads nothing; headers that it needs are read on first use.
type stored struct {
	contents *Contents
	path     string
	node     node
	table    tree.File

	zipData atomic.Int64
	sparse  atomic.Pointer[tar.Member]
}

func (s *stored) ID() tree.ID {
	return s.contents.data.ID().Then(s.contents.format() + " member " + strconv.FormatInt(s.node.at, 10))
}

func (s *stored) Info() tree.Info {
	return tree.Info{
		Source: s.contents.data.Info().Source + "/" + printable.String(s.path),
		Stored: s.size(), ModTime: time.Unix(s.node.modTime, 0), State: tree.Cold,
	}
}

func (s *stored) Totals(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return tree.OnlySize(s.size()), nil
}

func (s *stored) Inputs() []tree.Bytes {
	if s.table == nil {
		return s.contents.Inputs()
	}
	return append(s.contents.Inputs(), s.table)
}

func (s *stored) size() int64 {
	if s.node.isZip() {
		return s.node.zip.Stored
	}
	return s.node.size
}

func (s *stored) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	size := s.size()
	if off >= size {
		return 0, io.EOF
	}
	if s.node.sparse {
		return s.readSparse(ctx, p, off)
	}
	start, err := s.start(ctx)
	if err != nil {
		return 0, err
	}
	want := int(min(int64(len(p)), size-off))
	n, err := s.contents.data.ReadAt(ctx, p[:want], start+off, s.outerPlan(plan, start))
	switch {
	case n == len(p):
		return n, nil
	case n == want:
		return n, io.EOF
	case err == io.EOF: // a wrapped EOF is a failure, not the end
		return n, errCutShort
	default:
		return n, err
	}
}

// start is the offset of the member's bytes in the archive.
func (s *stored) start(ctx context.Context) (int64, error) {
	if !s.node.isZip() {
		return s.node.data, nil
	}
	if start := s.zipData.Load(); start != 0 {
		return start, nil
	}
	in := tree.ReaderAt(ctx, s.contents.data, s.outerPlan(tree.Plan{}, s.node.zip.Header))
	start, err := s.node.zip.Data(in)
	s.zipData.Store(start)
	return start, err
}

// outerPlan turns a plan for the member into one for the archive. In a
// compressed tar, stopping at a member's end would only stall the decoder that
// the next member needs.
func (s *stored) outerPlan(plan tree.Plan, start int64) (outer tree.Plan) {
	size := s.size()
	if plan.Sure > 0 {
		outer.Sure = start + min(plan.Sure, size)
	}
	switch {
	case 0 < plan.Limit && plan.Limit < size:
		outer.Limit = start + plan.Limit
	case size > smallMember && !s.node.inStream:
		outer.Limit = start + size
	}
	return outer
}

func (s *stored) readSparse(ctx context.Context, p []byte, off int64) (int, error) {
	m := s.sparse.Load()
	if m == nil {
		read, err := tar.Read(tree.ReaderAt(ctx, s.contents.data, tree.Plan{Limit: s.node.data}), s.node.at)
		ended := err == io.EOF // a wrapped EOF is a failure, not the end
		if err != nil && !ended {
			return 0, err
		}
		if ended || read.Size != s.node.size {
			return 0, fmt.Errorf("%w: the member table does not match the archive", fault.ErrCorrupt)
		}
		m = &read
		s.sparse.Store(m)
	}
	return m.ReadSparse(tree.ReaderAt(ctx, s.contents.data, tree.Plan{Limit: m.Next}), p, off)
}

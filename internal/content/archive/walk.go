package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/tar"
	"dsfs/readers/zip"
)

const (
	// hopSize is the size of member that is quicker to hop over, at the cost
	// of one more request, than to download: 30 ms at 40 MB/s.
	hopSize = 1 << 20
	// headerReach covers a member's headers, as a rule, and its first bytes.
	headerReach = 4 << 10
)

// Member is a regular file in an archive.
type Member struct {
	// Path is its name, exactly as the archive has it.
	Path string
	// At is its position, at which a walk can resume.
	At int64

	contents *Contents
	node     node
}

// Files walks the regular files in archive order, from position 0 or a
// Member's At. Links and folders are left out, and a name that recurs is met
// each time. A walk that ends without an error has checked the whole archive.
func (c *Contents) Files(ctx context.Context, from int64) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		stop := errors.New("enough")
		err := c.walk(ctx, from, false, func(path string, n node) error {
			if n.kind == fileNode && !yield(Member{Path: path, At: n.at, contents: c, node: n}, nil) {
				return stop
			}
			return nil
		})
		if err != nil && !errors.Is(err, stop) {
			yield(Member{}, err)
		}
	}
}

// Open gives the member's content, decoded if it is compressed.
func (m Member) Open(ctx context.Context) (tree.Bytes, error) {
	o := format.Object{Name: path.Base(m.Path), Member: true}
	if !o.NeedsLook() {
		small, err := m.unpack(ctx)
		if err == nil {
			return small, nil
		}
		// The engine meets any fault again and reports it, but would wait out an outage twice.
		if errors.Is(err, fault.ErrUnavailable) {
			return nil, err
		}
	}
	raw, err := m.contents.member(m.Path, m.node, nil)
	if err != nil || m.node.passesThrough(o) {
		return raw, err
	}
	return format.Open(m.contents.engine, o, raw), nil
}

// Fail adds the archive and the member's name to an error.
func (m Member) Fail(err error) error {
	return fmt.Errorf("%s: member %q: %w", m.contents.data.Info().Source, m.Path, err)
}

// walk visits every member from a position on. whole promises that the visitor
// will go on to the end, so that readahead need not wait for proof.
func (c *Contents) walk(ctx context.Context, from int64, whole bool, visit func(path string, n node) error) error {
	walk := c.walkTar
	if c.zip {
		walk = c.walkZip
	}
	visited := false
	err := walk(ctx, from, whole, func(path string, n node) error {
		visited = true
		return visit(path, n)
	})
	badFromTheStart := errors.Is(err, fault.ErrCorrupt) && !visited && from == 0
	if badFromTheStart && !errors.As(err, new(readError)) {
		err = c.walkOther(ctx, err, visit)
	}
	if errors.Is(err, fault.ErrCorrupt) {
		engine.Forget(c.raw)
	}
	if err != nil && !errors.As(err, new(readError)) {
		err = fmt.Errorf("%s: %w", c.data.Info().Source, err)
	}
	return err
}

// walkOther visits content that is no archive, despite its name, as its own only
// member. Unless it is recognisably something else, the result is failure.
func (c *Contents) walkOther(ctx context.Context, failure error, visit func(string, node) error) error {
	name, ok, err := format.Contained(ctx, c.object.Name, format.Open(c.engine, c.object, c.raw))
	if err != nil || !ok {
		return cmp.Or(readFailure(err), failure)
	}
	size, err := tree.Size(ctx, c.data)
	if err != nil {
		return readFailure(err)
	}
	return visit(name, node{kind: fileNode, size: size, modTime: max(c.raw.Info().ModTime.Unix(), 0)})
}

// readError is a failure to get the archive's bytes, which names the archive itself.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func readFailure(err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	return readError{err}
}

// reader reads the archive for a parser.
type reader struct{ io.ReaderAt }

func (r reader) ReadAt(p []byte, off int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, off)
	return n, readFailure(err)
}

func (c *Contents) reader(ctx context.Context, plan tree.Plan) io.ReaderAt {
	return reader{tree.ReaderAt(ctx, c.data, plan)}
}

func (c *Contents) walkTar(ctx context.Context, at int64, whole bool, visit func(string, node) error) error {
	head := make([]byte, readers.HeadSize)
	var compressed bool
	first := at
	landed := at // where the last hop over a large member ended
	for ctx.Err() == nil {
		var plan tree.Plan
		switch {
		case !compressed:
			// Look ahead only as far as small members have gone on.
			reach := at + max(headerReach, (at-landed)/2)
			plan = tree.Plan{Sure: reach, Limit: reach}
		case whole:
			plan.Sure = tree.End
		}
		in := c.reader(ctx, plan)
		m, err := tar.Read(in, at)
		if err == io.EOF { // a wrapped EOF is a failure, not the end
			at, err = tar.Appended(in, at)
			if err == nil {
				continue
			}
		}
		if err == io.EOF {
			// Only the true end of a compressed tar has its checksum.
			_, err = tree.Size(ctx, c.data)
			return readFailure(err)
		}
		if err != nil {
			return err
		}
		if at == first {
			compressed = c.data.Info().Codec != "plain"
		}
		n := node{kind: tarKinds[m.Kind], link: m.Link, at: at, data: m.Data, size: m.Size, modTime: m.ModTime.Unix()}
		if m.Kind == tar.File {
			start := head[:min(m.Size, readers.HeadSize)]
			if err := readHead(in, &m, start); err != nil {
				return fmt.Errorf("member %q: %w", m.Name, err)
			}
			n.sparse = m.Sparse != nil
			n.inStream = compressed
			n.plain = format.PassesThrough(start)
		}
		if m.Kind != tar.Other {
			if err := visit(m.Name, n); err != nil {
				return err
			}
		}
		if m.Next-at >= hopSize {
			landed = m.Next
		}
		at = m.Next
	}
	return ctx.Err()
}

var tarKinds = [...]nodeKind{tar.File: fileNode, tar.Directory: folderNode, tar.Symlink: symlinkNode, tar.HardLink: hardLinkNode}

// readHead fills head from the start of a member that is at least as long.
func readHead(in io.ReaderAt, m *tar.Member, head []byte) (err error) {
	var n int
	if m.Sparse != nil {
		n, err = m.ReadSparse(in, head, 0)
	} else if len(head) > 0 {
		n, err = in.ReadAt(head, m.Data)
	}
	switch {
	case n == len(head):
		return nil
	case err == io.EOF:
		return errCutShort
	default:
		return err
	}
}

func (c *Contents) walkZip(ctx context.Context, from int64, whole bool, visit func(string, node) error) error {
	size, err := tree.Size(ctx, c.data)
	if err != nil {
		return readFailure(err)
	}
	directory, err := zip.Find(c.reader(ctx, tree.Plan{}), size)
	if err != nil {
		return err
	}
	plan := tree.Plan{Limit: directory.End}
	if whole {
		plan.Sure = directory.End
	}
	for m, err := range directory.Members(c.reader(ctx, plan), from) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		n := node{kind: fileNode, at: m.At, size: m.Size, modTime: m.ModTime.Unix(), zip: m.Content}
		switch {
		case strings.HasSuffix(m.Name, "/") && m.Size == 0:
			n.kind = folderNode
		case m.Symlink:
			n.kind = symlinkNode
		}
		if err := visit(m.Name, n); err != nil {
			return err
		}
	}
	return nil
}

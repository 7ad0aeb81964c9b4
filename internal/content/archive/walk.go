package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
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
func (m Member) Open() (tree.Bytes, error) {
	raw, err := m.contents.member(m.Path, m.node)
	if err != nil {
		return nil, err
	}
	_, kind := naming.Split(path.Base(m.Path))
	if m.node.passesThrough(kind) {
		return raw, nil
	}
	return m.contents.engine.Decode(raw, kind == naming.Compressed), nil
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
	err := walk(ctx, from, whole, visit)
	if errors.Is(err, fault.ErrCorrupt) {
		engine.Forget(c.raw)
	}
	return c.named(err)
}

// named makes sure that an error says which archive it is about.
func (c *Contents) named(err error) error {
	if source := c.data.Info().Source; err != nil && !strings.Contains(err.Error(), source) {
		return fmt.Errorf("%s: %w", source, err)
	}
	return err
}

func (c *Contents) walkTar(ctx context.Context, at int64, whole bool, visit func(string, node) error) error {
	known, head := c.engine.Codecs(), make([]byte, readers.HeadSize)
	var compressed bool
	for first, landed := at, at; ctx.Err() == nil; {
		// In a plain tar, look ahead only as far as small members have gone on.
		reach := at + max(headerReach, (at-landed)/2)
		plan := tree.Plan{Sure: reach, Limit: reach}
		if compressed {
			plan = tree.Plan{}
			if whole {
				plan.Sure = tree.End
			}
		}
		in := tree.ReaderAt(ctx, c.data, plan)
		m, err := tar.Read(in, at)
		if err == io.EOF { // a wrapped EOF is a failure, not the end
			// Only the true end of a compressed tar has its checksum.
			_, err = c.data.Size(ctx)
			return err
		} else if err != nil {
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
			n.sparse, n.inStream = m.Sparse != nil, compressed
			n.plain = !slices.ContainsFunc(known, func(codec readers.Codec) bool { return codec.Match(start) })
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
	size, err := c.data.Size(ctx)
	if err != nil {
		return err
	}
	directory, err := zip.Find(tree.ReaderAt(ctx, c.data, tree.Plan{}), size)
	if err != nil {
		return err
	}
	if from != 0 && (from < directory.Start || from > directory.End) {
		return fmt.Errorf("%w: position %d is outside the zip directory", fault.ErrCorrupt, from)
	}
	plan := tree.Plan{Limit: directory.End}
	if whole {
		plan.Sure = directory.End
	}
	in := tree.ReaderAt(ctx, c.data, plan)
	for at, count := max(from, directory.Start), int64(0); ctx.Err() == nil; count++ {
		m, err := directory.Read(in, at)
		switch {
		case err == io.EOF && from == 0:
			return directory.CheckCount(count)
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
		n := node{kind: fileNode, at: at, size: m.Size, modTime: m.ModTime.Unix(), zip: m.Content}
		if strings.HasSuffix(m.Name, "/") && m.Size == 0 {
			n.kind = folderNode
		} else if m.Symlink {
			n.kind = symlinkNode
		}
		if err := visit(m.Name, n); err != nil {
			return err
		}
		at = m.Next
	}
	return ctx.Err()
}

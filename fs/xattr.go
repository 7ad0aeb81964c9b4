//go:build linux

package fs

import (
	"context"
	"strconv"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

const (
	attrSource = "user.dsfs.source"
	attrCodec  = "user.dsfs.codec"
	attrState  = "user.dsfs.state"
	attrLines  = "user.dsfs.lines"
	attrError  = "user.dsfs.error"
	// attrID is not listed, since tools that copy all attributes would wait for it.
	attrID = "user.dsfs.id"
)

func (fs *fileSystem) GetXAttr(interrupt <-chan struct{}, in *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return 0, errStale
	}
	if n.Entry.Open != nil {
		switch name {
		case attrLines:
			c := fs.begin(interrupt, in, n, vfs.NeedScan)
			defer c.end()
			if n.State().Death != nil {
				return 0, errStale
			}
			lines, err := n.Newlines(c)
			if err != nil {
				return 0, fs.status(c, err)
			}
			return reply(dest, strconv.FormatInt(lines, 10))
		case attrID:
			return fs.corpusID(interrupt, in, n, dest)
		case attrSource, attrCodec, attrState:
			fs.inspect(interrupt, in, n)
		}
	}
	if value := n.knownAttr(name); value != "" {
		return reply(dest, printable.String(value))
	}
	return 0, fuse.ENOATTR
}

func (fs *fileSystem) corpusID(interrupt <-chan struct{}, in *fuse.InHeader, n *node, dest []byte) (uint32, fuse.Status) {
	c := fs.begin(interrupt, in, n, vfs.NeedLookup)
	defer c.end()
	if n.State().Death != nil {
		return 0, errStale
	}
	id, err := n.CorpusID(c)
	if err != nil {
		return 0, fs.status(c, err)
	}
	if id == "" {
		return 0, fuse.ENOATTR
	}
	return reply(dest, id)
}

func (fs *fileSystem) ListXAttr(interrupt <-chan struct{}, in *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return 0, errStale
	}
	// `ls -l` lists every file's attributes, and must not cost a request each.
	cold := n.Entry.Open != nil && n.State().Size == tree.Unknown
	if cold && fs.process(in.Pid).systemProgram() != "ls" {
		fs.inspect(interrupt, in, n)
	}
	names := ""
	for _, name := range []string{attrSource, attrCodec, attrState, attrLines, attrError} {
		if n.knownAttr(name) != "" {
			names += name + "\x00"
		}
	}
	return reply(dest, names)
}

// inspect opens a file and looks for its index, if that can be done briefly.
func (fs *fileSystem) inspect(interrupt <-chan struct{}, in *fuse.InHeader, n *node) {
	c := fs.begin(interrupt, in, n, vfs.NeedLookup)
	defer c.end()
	pinned := fs.briefly(c, tree.Wait, func(ctx context.Context, effort tree.Effort) error {
		_, err := n.Pin(ctx, effort)
		return err
	})
	if pinned {
		fs.measureCheaply(c)
	}
}

// knownAttr gives an attribute's value without any request, or nothing.
func (n *node) knownAttr(name string) string {
	if name == attrError {
		return n.Cause()
	}
	file := n.State().File
	if file == nil {
		if name == attrState && n.Entry.Open != nil {
			return string(tree.Cold)
		}
		return ""
	}
	switch name {
	case attrSource:
		return file.Info().Source
	case attrCodec:
		return file.Info().Codec
	case attrState:
		return string(file.Info().State)
	case attrLines:
		if lines := tree.Known(file).Newlines; lines != tree.Unknown {
			return strconv.FormatInt(lines, 10)
		}
	}
	return ""
}

func reply(dest []byte, value string) (uint32, fuse.Status) {
	if copy(dest, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}

//go:build linux

package fs

import (
	"context"
	"strconv"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
)

const (
	attrSource = "user.dsfs.source"
	attrCodec  = "user.dsfs.codec"
	attrState  = "user.dsfs.state"
	attrLines  = "user.dsfs.lines"
	attrError  = "user.dsfs.error"
)

func (fs *fileSystem) GetXAttr(interrupt <-chan struct{}, in *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return 0, errStale
	}
	if n.entry.Open != nil {
		switch name {
		case attrLines:
			c := fs.begin(interrupt, in, n, NeedScan)
			defer c.end()
			lines, status := fs.waitForLines(c)
			if status != fuse.OK {
				return 0, status
			}
			return reply(dest, strconv.FormatInt(lines, 10))
		case attrSource, attrCodec, attrState:
			fs.acquaint(interrupt, in, n)
		}
	}
	if value := fs.knownAttr(n, name); value != "" {
		return reply(dest, printable.String(value))
	}
	return 0, fuse.ENOATTR
}

func (fs *fileSystem) ListXAttr(interrupt <-chan struct{}, in *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return 0, errStale
	}
	// `ls -l` lists every file's attributes, and must not cost a request each.
	if n.entry.Open != nil && n.state().size == unknown && process(in.Pid).systemProgram() != "ls" {
		fs.acquaint(interrupt, in, n)
	}
	names := ""
	for _, name := range []string{attrSource, attrCodec, attrState, attrLines, attrError} {
		if fs.knownAttr(n, name) != "" {
			names += name + "\x00"
		}
	}
	return reply(dest, names)
}

// acquaint opens a file and looks for its index, if that can be done briefly.
func (fs *fileSystem) acquaint(interrupt <-chan struct{}, in *fuse.InHeader, n *node) {
	c := fs.begin(interrupt, in, n, NeedLookup)
	defer c.end()
	err := fs.briefly(c, tree.Wait, func(ctx context.Context, effort tree.Effort) error {
		_, err := n.pin(ctx, effort)
		return err
	})
	if err != nil {
		fs.fail(c, err, anywhere)
		return
	}
	fs.glance(c)
}

// knownAttr gives an attribute's value without any request, or nothing.
func (fs *fileSystem) knownAttr(n *node, name string) string {
	if name == attrError {
		return fs.failures.cause(n)
	}
	file := n.state().file
	if file == nil {
		if name == attrState && n.entry.Open != nil {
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

func (fs *fileSystem) waitForLines(c *call) (int64, fuse.Status) {
	if c.node.state().death != nil {
		return 0, errStale
	}
	file, err := c.node.pin(c, tree.Wait)
	if err != nil {
		return 0, fs.fail(c, err, anywhere)
	}
	if file.Info().State != tree.Indexed {
		fs.announce(c)
	}
	lines, err := file.Newlines(c, tree.End)
	if err != nil {
		return 0, fs.fail(c, err, tree.End)
	}
	fs.failures.succeeded(c.node, tree.End, tree.End)
	return lines, fuse.OK
}

func reply(dest []byte, value string) (uint32, fuse.Status) {
	if copy(dest, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}

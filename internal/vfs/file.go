package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
)

// Reader tells one program, thread or client from another, so that each one's
// way through a folder can be followed. Zero stands for any.
type Reader uint64

// Open counts the file as being read, until Release. It makes no request.
func (n *Node) Open() {
	n.fs.openFiles.Add(1)
	n.fs.ahead.opened(n)
}

// Release undoes one Open.
func (n *Node) Release() {
	n.fs.openFiles.Add(-1)
	n.fs.ahead.closed(n)
}

// Pin gives the node's file, opening it the first time.
func (n *Node) Pin(ctx context.Context, effort tree.Effort) (file tree.File, err error) {
	defer n.report(ctx, &err, anywhere)
	defer fault.Recover(&err)
	return n.pin(ctx, effort)
}

func (n *Node) pin(ctx context.Context, effort tree.Effort) (tree.File, error) {
	if state := n.State(); state.File != nil || state.Death != nil {
		return state.File, state.Death
	}
	file, err := n.Entry.Open(ctx, effort)
	if err != nil {
		return nil, err
	}
	if n.Entry.Shard {
		n.stored.Store(tree.ShardInfo(file).Stored)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state.File == nil {
		n.state.File = file
	}
	return n.state.File, n.state.Death
}

// KnownSize gives the size if it costs nothing, or else tree.Unknown. An error
// or a panic is left for whoever uses the file to meet.
func (n *Node) KnownSize() (size int64) {
	size = tree.Unknown
	defer fault.Recover(new(error))
	size, _ = n.size(context.Background(), tree.Instant)
	return size
}

// Size gives the size, or fault.ErrWouldWait if that costs more than effort.
func (n *Node) Size(ctx context.Context, effort tree.Effort) (size int64, err error) {
	defer n.report(ctx, &err, tree.End)
	defer fault.Recover(&err)
	return n.size(ctx, effort)
}

func (n *Node) size(ctx context.Context, effort tree.Effort) (int64, error) {
	file, err := n.pin(ctx, effort)
	if err != nil {
		return tree.Unknown, err
	}
	if size := n.State().Size; size != tree.Unknown {
		return size, nil
	}
	size, err := tree.SizeOf(ctx, file, effort)
	if err != nil {
		return tree.Unknown, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.state.Size = size
	return size, nil
}

// WaitForSize gives the size to a program that has asked for it, whatever that
// takes. Unlike Size, it is a reason to read ahead.
func (n *Node) WaitForSize(ctx context.Context, reader Reader) (int64, error) {
	if size := n.KnownSize(); size != tree.Unknown && !n.Expected() {
		return size, nil
	}
	use := prefetch.Metadata
	size, err := n.Size(ctx, tree.PerFile)
	if errors.Is(err, fault.ErrWouldWait) {
		if file := n.State().File; file == nil || tree.ShardInfo(file).State != tree.Indexed {
			use = prefetch.Scan
			n.sizeTookScan.Store(true)
		}
		size, err = n.Size(ctx, tree.Wait)
	}
	if err == nil {
		n.fs.failures.succeeded(n, tree.End, tree.End)
		n.fs.ahead.note(n, reader, use)
	}
	return size, err
}

// PinForTime pins the file for a program that acts on its modification time.
// One that is costly to open stays unpinned, with no error.
func (n *Node) PinForTime(ctx context.Context, reader Reader) error {
	if n.State().File != nil && !n.Expected() {
		return nil
	}
	_, err := n.Pin(ctx, tree.PerFile)
	if errors.Is(err, fault.ErrWouldWait) {
		return nil
	}
	if err != nil {
		return err
	}
	n.fs.ahead.note(n, reader, prefetch.Metadata)
	return nil
}

// Expected reports whether the file is one of those being read ahead. A stat of
// it shows that the guess was right, so it should not be answered from a cache.
func (n *Node) Expected() bool { return n.fs.ahead.expects(n) }

// Newlines gives what `wc -l` does.
func (n *Node) Newlines(ctx context.Context) (newlines int64, err error) {
	defer n.report(ctx, &err, tree.End)
	defer fault.Recover(&err)
	file, err := n.pin(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	newlines, err = file.Newlines(ctx, tree.End)
	if err == nil {
		n.fs.failures.succeeded(n, tree.End, tree.End)
	}
	return newlines, err
}

// Read fills p from off. It gives less only at the true end of the file, whose
// size is then in State, and never gives io.EOF.
func (n *Node) Read(ctx context.Context, reader Reader, p []byte, off int64, plan tree.Plan) (got int, err error) {
	defer n.report(ctx, &err, off+int64(len(p))-1) // the fault may lie as late as that
	defer fault.Recover(&err)
	file, err := n.pin(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	got, err = file.ReadAt(ctx, p, off, plan)
	if err != nil && err != io.EOF {
		return 0, err
	}
	end := off + int64(got)
	size := n.State().Size
	if got < len(p) {
		if size, err = n.size(ctx, tree.Wait); err != nil {
			return 0, err
		}
		if end != max(size, off) {
			return 0, fmt.Errorf("%w: the content ends at %d, but its size is %d", fault.ErrCorrupt, end, size)
		}
	}
	n.fs.reads.Add(1)
	n.fs.served.Add(int64(got))
	if size != tree.Unknown && end >= size {
		end = tree.End
	}
	n.fs.failures.succeeded(n, off, end)
	n.countServed(reader, int64(got), size)
	return got, nil
}

// countServed tells the reading ahead when as many bytes have been read as the file
// has. Reaching the end is not enough, since tail does that.
func (n *Node) countServed(reader Reader, bytes, size int64) {
	served := n.served.Add(bytes)
	if size == tree.Unknown || served < size {
		return
	}
	first := n.served.CompareAndSwap(served, 0)
	if first {
		n.fs.ahead.note(n, reader, prefetch.Content)
	}
}

// OpenSequential opens the file to be read once, from its start. Close it after use.
func (n *Node) OpenSequential(ctx context.Context) io.ReadCloser {
	n.Open()
	return &sequential{ctx: ctx, node: n}
}

type sequential struct {
	ctx  context.Context
	node *Node
	off  int64
}

func (s *sequential) Read(p []byte) (int, error) {
	got, err := s.node.Read(s.ctx, 0, p, s.off, tree.Plan{Once: true})
	s.off += int64(got)
	if err == nil && got < len(p) {
		err = io.EOF
	}
	return got, err
}

func (s *sequential) Close() error {
	s.node.Release()
	return nil
}

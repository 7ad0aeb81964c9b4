//go:build linux

package fs

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
)

// Settling replaces the kernel's coldSize with the true size. A reply that
// merely carries the size is not enough: the kernel discards it if the inode
// was touched while the request was out, and then lseek lands at coldSize and
// a read runs on into zeros. Nor can a daemon lower a size by notification. So:
//
//  1. publishSize ends all placeholders and invalidates the inode one last time.
//     From then on the kernel can adopt nothing but the true size.
//  2. The daemon looks the inode up through the mount, under a name of its own.
//     When that returns, its reply or a later one has been adopted.
//
// Whichever lookup lowers the size goes on to truncate the page cache, and so
// waits for any read of the last page. A read that is itself waiting to settle
// therefore asks for two lookups: the other one returns.

// settling is one attempt to settle a node.
type settling struct {
	lookups int
	done    chan struct{}
	err     error
}

// publishSize takes that first step, if the size has become known.
func (fs *fileSystem) publishSize(n *node) {
	size := n.State().Size
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.size == tree.Unknown && size != tree.Unknown {
		n.size = size
		fs.invalidate(n)
	}
}

// settle waits until the kernel has adopted the size of c's node.
func (fs *fileSystem) settle(c *call, lookups int) error {
	n := c.node
	n.mu.Lock()
	if n.settled {
		n.mu.Unlock()
		return nil
	}
	if n.settling == nil {
		n.settling = &settling{done: make(chan struct{})}
	}
	attempt := n.settling
	for ; attempt.lookups < lookups; attempt.lookups++ {
		name := fs.newAlias(n)
		size := n.size
		fs.threads.run(func() { n.finishSettling(attempt, fs.lookUpAlias(name, size)) })
	}
	n.mu.Unlock()
	select {
	case <-attempt.done:
	case <-c.Done():
		return c.Err()
	}
	if death := n.State().Death; death != nil {
		return death
	}
	n.Fail(c, attempt.err)
	return attempt.err
}

func (n *node) finishSettling(attempt *settling, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.settling == attempt {
		n.settling = nil
		n.settled = err == nil
		attempt.err = err
		close(attempt.done)
	}
}

// lookUpAlias looks up an alias and checks the size that the kernel holds.
func (fs *fileSystem) lookUpAlias(name string, size int64) error {
	var stat unix.Statx_t
	look := func(dir string) error {
		return unix.Statx(unix.AT_FDCWD, filepath.Join(dir, name), unix.AT_STATX_DONT_SYNC, unix.STATX_SIZE, &stat)
	}
	err := look(fs.point.dir)
	if err != nil {
		// Package os assumes the process's descriptors, which this thread lacks.
		var dir string
		var other errgroup.Group
		other.Go(func() (err error) {
			dir, err = fs.point.locate()
			return err
		})
		err = other.Wait()
		if err == nil {
			err = look(dir)
		}
	}
	if err != nil {
		// Not wrapped: an ENOENT here says nothing about the file.
		return fmt.Errorf("cannot tell the kernel the file's size: %s", err.Error())
	}
	if stat.Size != uint64(size) {
		return fmt.Errorf("the kernel kept the size %d in place of %d", stat.Size, size)
	}
	return nil
}

// newAlias gives a name in the root for n. Each is new, so the kernel has to
// ask about it.
func (fs *fileSystem) newAlias(n *node) string {
	return fmt.Sprintf("%s%d-%d", fs.aliasPrefix, n.id, fs.lastHandle.Add(1))
}

// retainAliased retains the node that an alias stands for.
func (fs *fileSystem) retainAliased(name string) *node {
	rest, ok := strings.CutPrefix(name, fs.aliasPrefix)
	if !ok {
		return nil
	}
	number, _, _ := strings.Cut(rest, "-")
	id, _ := strconv.ParseUint(number, 10, 64)
	return fs.nodes.retain(id)
}

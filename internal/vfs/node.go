package vfs

import (
	"context"
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// maxLinks is how many links one path may lead through, as in Linux.
const maxLinks = 40

// Node is a file, folder or link that has been looked up.
type Node struct {
	Entry  tree.Entry
	Parent *Node // nil at the root
	// Key is a hash of the path. It is the same in every process.
	Key uint64

	fs     *FS
	member bool         // it lies inside an archive
	served atomic.Int64 // bytes read since it was last read whole
	stored atomic.Int64 // the stored size of its shard, once pinned

	sizeTookScan atomic.Bool

	mu     sync.Mutex
	state  State
	logged int // one more than the last process whose wait was logged
}

// State is what is known of a file. Each field is set once.
type State struct {
	File  tree.File // nil until pinned
	Size  int64     // or tree.Unknown
	Death error     // the fault.Fatal error that ended the node
}

// State never waits.
func (n *Node) State() State {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.state
}

// Path is relative to the root, which is ".".
func (n *Node) Path() string {
	if n.Parent == nil {
		return "."
	}
	return path.Join(n.Parent.Path(), n.Entry.Name)
}

// ChildKey gives the Key of a name in this folder.
func (n *Node) ChildKey(name string) uint64 {
	var digest xxhash.Digest
	digest.ResetWithSeed(n.Key)
	_, _ = digest.WriteString(name)
	// As an inode number, it must fit a signed integer; 0 and 1 are taken.
	return max(digest.Sum64()>>1, rootKey+1)
}

// Child gives a new node for an entry of this folder.
func (n *Node) Child(entry tree.Entry) *Node {
	return &Node{
		Entry: entry, Parent: n, Key: n.ChildKey(entry.Name),
		fs: n.fs, member: n.member || n.Entry.Archive, state: State{Size: tree.Unknown},
	}
}

// Lookup gives a new node for a name in this folder.
func (n *Node) Lookup(ctx context.Context, name string) (child *Node, err error) {
	if n.Entry.Dir == nil {
		return nil, syscall.ENOTDIR
	}
	defer func() {
		// A miss that comes with a cause is kept: a whole archive may be gone.
		if err != fs.ErrNotExist {
			n.report(ctx, &err, anywhere)
		}
	}()
	defer fault.Recover(&err)
	entry, err := n.Entry.Dir.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	n.fs.failures.succeeded(n, anywhere, anywhere)
	entry.Name = name
	return n.Child(entry), nil
}

// Resolve looks up a relative path, following every link in it.
func (n *Node) Resolve(ctx context.Context, path string) (*Node, error) {
	rest := strings.Split(path, "/")
	links := 0
	for len(rest) > 0 {
		name := rest[0]
		rest = rest[1:]
		switch name {
		case "", ".":
			continue
		case "..":
			if n.Parent == nil {
				return nil, fs.ErrNotExist
			}
			n = n.Parent
			continue
		}
		child, err := n.Lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		if child.Entry.Link == "" {
			n = child
			continue
		}
		links++
		if links > maxLinks {
			return nil, syscall.ELOOP
		}
		rest = append(strings.Split(child.Entry.Link, "/"), rest...)
	}
	return n, nil
}

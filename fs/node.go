//go:build linux

package fs

import (
	"container/list"
	"context"
	"path"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
)

// unknown is the size of a cold node.
const unknown = -1

// node is one kernel inode.
type node struct {
	id     uint64 // the kernel's name for it, never reused
	ino    uint64 // st_ino
	parent *node
	entry  tree.Entry
	member bool // it lies inside an archive

	// Guarded by the table.
	lookups uint64
	age     *list.Element

	calls     atomic.Int32 // requests at work on it
	served    atomic.Int64 // bytes read from it
	slowUntil atomic.Int64 // for a folder: no glances before this Unix time

	mu sync.Mutex
	fileState
	settling *settling
	openers  []uint32 // the thread that opened each handle
	logged   uint32   // one more than the last thread whose wait was logged
	outages  []outage
}

// fileState only moves forward: each field is set once.
type fileState struct {
	file    tree.File
	size    int64
	settled bool  // the kernel has adopted size
	death   error // the fault.Fatal error that ended it
}

func newNode(parent *node, entry tree.Entry) *node {
	return &node{
		ino:       inoOf(parent, entry.Name),
		parent:    parent,
		entry:     entry,
		member:    parent.member || parent.entry.Archive,
		fileState: fileState{size: unknown},
	}
}

// inoOf hashes a path, so that readdir and stat agree, in this mount and the
// next, with nothing stored.
func inoOf(parent *node, name string) uint64 {
	var digest xxhash.Digest
	digest.ResetWithSeed(parent.ino)
	_, _ = digest.WriteString(name)
	// Some programs keep it in a signed integer; 0 and 1 are taken.
	return max(digest.Sum64()>>1, 2)
}

func modeOf(entry tree.Entry) uint32 {
	switch {
	case entry.Dir != nil:
		return unix.S_IFDIR | 0o555
	case entry.Open != nil:
		return unix.S_IFREG | 0o444
	}
	return unix.S_IFLNK | 0o777
}

// path is relative to the mount point.
func (n *node) path() string {
	if n.parent == nil {
		return "."
	}
	return path.Join(n.parent.path(), n.entry.Name)
}

func (n *node) state() fileState {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.fileState
}

// pin gives the node's file, opening it the first time.
func (n *node) pin(ctx context.Context, effort tree.Effort) (tree.File, error) {
	if state := n.state(); state.file != nil || state.death != nil {
		return state.file, state.death
	}
	file, err := n.entry.Open(ctx, effort)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.file == nil {
		n.file = file
	}
	return n.file, n.death
}

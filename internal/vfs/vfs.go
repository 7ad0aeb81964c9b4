// Package vfs lies between a tree.Dir and the ways that programs reach it: the
// mount, the library and the server. It holds what they have in common.
//
// A Node is one use of a path. It is pinned to one tree.File for good, so that
// its readers never see two versions. After a fault.Fatal error it is dead, and
// looking the name up again gives a new one. Nodes report to their FS, which
// keeps each path's latest error, lists who is waiting, counts what was served,
// and reads ahead of programs that go through a folder (readahead.go).
//
// No lock is held across a call into the tree that may wait.
package vfs

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
)

// rootKey is the Key of the root. FUSE gives its root the same inode number.
const rootKey = 1

// Options configure an FS.
type Options struct {
	// Planner reads ahead across files, unless it is nil.
	Planner *prefetch.Planner
	// Memory is the engine's.
	Memory int64
	// Log may be nil.
	Log *slog.Logger
}

// FS is a tree in use. It is safe for concurrent use.
type FS struct {
	root     *Node
	log      *slog.Logger
	failures *failures
	waiters  sync.Map // of *Node, by *Waiter
	ahead    *readAhead

	served, reads, openFiles atomic.Int64
}

// New returns the FS of root. It makes no request.
func New(root tree.Dir, options Options) *FS {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	f := &FS{log: options.Log, failures: newFailures(options.Log), ahead: newReadAhead(options)}
	f.root = &Node{Entry: tree.Entry{Dir: root}, Key: rootKey, fs: f}
	return f
}

// Root gives the top folder.
func (f *FS) Root() *Node { return f.root }

// Log is never nil.
func (f *FS) Log() *slog.Logger { return f.log }

// Memory gives Options.Memory.
func (f *FS) Memory() int64 { return f.ahead.Memory }

// Close ends the reading ahead, and waits until it has stopped.
func (f *FS) Close() { f.ahead.close() }

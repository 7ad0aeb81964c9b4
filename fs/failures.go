//go:build linux

package fs

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	errStale = fuse.Status(unix.ESTALE)
	// maxFailures is how many paths keep their latest error.
	maxFailures = 1024
	// maxCause keeps an error well within an extended attribute's 64 KiB.
	maxCause = 4096
	// anywhere is the place of a failure that any success disproves.
	anywhere = -1
)

func statusOf(err error) fuse.Status {
	switch {
	case errors.Is(err, fault.ErrChanged):
		return errStale
	case errors.Is(err, fault.ErrCorrupt):
		return fuse.EIO
	case errors.Is(err, os.ErrNotExist):
		return fuse.ENOENT
	case errors.Is(err, os.ErrPermission):
		return fuse.EACCES
	}
	return fuse.EIO
}

// fail turns an error, met at an offset of c's node, into an errno. It keeps
// the cause, and ends the node if the error is fatal.
func (fs *fileSystem) fail(c *call, err error, at int64) fuse.Status {
	if fs.ctx.Err() != nil {
		return fuse.Status(unix.ENOTCONN)
	}
	if c.Err() != nil && !fault.Fatal(err) {
		return fuse.EINTR
	}
	n := c.node
	if n.state().death == nil {
		fs.failures.record(n, err, at)
	}
	if fault.Fatal(err) && n.entry.Open != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.death == nil {
			n.death = err
			fs.invalidate(n) // so that the next stat is told, and looks up afresh
		}
	}
	return statusOf(err)
}

// failures keeps each path's latest error, for people to read. It never decides
// an answer. It is keyed by st_ino, which outlives a node.
type failures struct {
	log   *slog.Logger
	total atomic.Int64

	mu     sync.Mutex
	byPath *simplelru.LRU[uint64, failure]
}

type failure struct {
	Failure
	content tree.ID
	at      int64
}

func newFailures(log *slog.Logger) *failures {
	byPath, _ := simplelru.NewLRU[uint64, failure](maxFailures, nil) // fails only for a size below 1
	return &failures{log: log, byPath: byPath}
}

func (n *node) content() tree.ID {
	if file := n.state().file; file != nil {
		return file.ID()
	}
	return tree.ID{}
}

func (f *failures) record(n *node, err error, at int64) {
	f.total.Add(1)
	cause := err.Error()
	cause = cause[:min(len(cause), maxCause)]
	latest := failure{Failure{Path: n.path(), Cause: cause, Time: time.Now(), Count: 1}, n.content(), at}
	f.mu.Lock()
	before, _ := f.byPath.Peek(n.ino)
	latest.Count += before.Count
	f.byPath.Add(n.ino, latest)
	f.mu.Unlock()
	if before.Cause != cause {
		f.log.Error("cannot read", "path", latest.Path, "cause", cause)
	}
}

// succeeded forgets n's error if success from one offset to another disproves
// it. That `head` works says nothing about a shard's damaged end.
func (f *failures) succeeded(n *node, from, to int64) {
	if f.total.Load() == 0 {
		return
	}
	f.mu.Lock()
	known, ok := f.byPath.Peek(n.ino)
	f.mu.Unlock()
	if !ok || n.state().death != nil {
		return
	}
	if known.at == anywhere || from <= known.at && (known.at < to || to == tree.End) || known.content != n.content() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.byPath.Remove(n.ino)
	}
}

func (f *failures) cause(n *node) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	known, _ := f.byPath.Peek(n.ino)
	return known.Cause
}

func (f *failures) list() []Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	var list []Failure
	for _, known := range slices.Backward(f.byPath.Values()) {
		list = append(list, known.Failure)
	}
	return list
}

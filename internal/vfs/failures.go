package vfs

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// maxFailures is how many paths keep their latest error.
	maxFailures = 1024
	// maxCause keeps an error well within an extended attribute's 64 KiB.
	maxCause = 4096
	// anywhere is the place of a failure that any success disproves.
	anywhere = -1
)

// report keeps an error that was met at an offset of n, and ends n if the error
// is fatal. A caller that gave up, or would not wait, has met none.
func (n *Node) report(ctx context.Context, result *error, at int64) {
	err := *result
	if err == nil || errors.Is(err, fault.ErrWouldWait) {
		return
	}
	if ctx.Err() != nil && !fault.Fatal(err) {
		return
	}
	n.mu.Lock()
	before := n.state
	if n.Entry.Open != nil && before.Death == nil && fault.Fatal(err) {
		n.state.Death = err
	}
	n.mu.Unlock()
	if n.Entry.Open != nil && before.File == nil {
		at = anywhere
	}
	if before.Death == nil {
		n.fs.failures.record(n, err, at)
	}
}

// Fail keeps an error that the caller has met in using n.
func (n *Node) Fail(ctx context.Context, err error) { n.report(ctx, &err, tree.End) }

// Cause gives the latest error on n's path, or "" if what failed has succeeded since.
func (n *Node) Cause() string {
	f := n.fs.failures
	f.mu.Lock()
	defer f.mu.Unlock()
	known, _ := f.byPath.Peek(n.Key)
	return known.Cause
}

// failures keeps each path's latest error, for people to read. It never decides
// an answer. It is keyed by Node.Key, which outlives a node.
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

func (n *Node) content() tree.ID {
	if file := n.State().File; file != nil {
		return file.ID()
	}
	return tree.ID{}
}

func (f *failures) record(n *Node, err error, at int64) {
	f.total.Add(1)
	cause := err.Error()
	cause = cause[:min(len(cause), maxCause)]
	latest := failure{Failure{Path: n.Path(), Cause: cause, Time: time.Now(), Count: 1}, n.content(), at}
	f.mu.Lock()
	before, _ := f.byPath.Peek(n.Key)
	latest.Count += before.Count
	f.byPath.Add(n.Key, latest)
	f.mu.Unlock()
	if before.Cause != cause {
		f.log.Error("cannot read", "path", latest.Path, "cause", cause)
		fault.LogPanic(f.log, err)
	}
}

// succeeded forgets n's error if success from one offset to another disproves
// it. That `head` works says nothing about a shard's damaged end.
func (f *failures) succeeded(n *Node, from, to int64) {
	if f.total.Load() == 0 {
		return
	}
	f.mu.Lock()
	known, ok := f.byPath.Peek(n.Key)
	f.mu.Unlock()
	if !ok || n.State().Death != nil {
		return
	}
	beforeEnd := known.at < to || to == tree.End
	covered := from <= known.at && beforeEnd
	replaced := known.content != n.content()
	if known.at == anywhere || covered || replaced {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.byPath.Remove(n.Key)
	}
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

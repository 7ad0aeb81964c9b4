package vfs

import (
	"context"
	"slices"
	"time"

	"dsfs/internal/base/tree"
)

// WatchInterval is how long a request runs before it counts as waiting, and how
// often it is looked at from then on.
const WatchInterval = 100 * time.Millisecond

// Watch lists w as waiting for n until ctx ends, or until giveUp says so.
func (n *Node) Watch(ctx context.Context, w Waiter, giveUp func() bool) {
	n.fs.waiters.Store(&w, n)
	defer n.fs.waiters.Delete(&w)
	ticker := time.NewTicker(WatchInterval)
	defer ticker.Stop()
	for explained := w.Need != NeedScan; !giveUp(); {
		if !explained && n.scanning() {
			explained = true
			n.explainWait(w)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// scanning reports whether a stored shard behind n is being scanned. If none is,
// a wait for its size is only a wait for an index or a seek.
func (n *Node) scanning() bool {
	if file := n.State().File; file != nil {
		for input := range tree.Closure(file) {
			if info := input.Info(); info.Stored > 0 && info.State == tree.Scanning {
				return true
			}
		}
	}
	return false
}

// explainWait logs a wait for a scan, once for each program and file.
func (n *Node) explainWait(w Waiter) {
	n.mu.Lock()
	repeated := n.logged == w.PID+1
	n.logged = w.PID + 1
	n.mu.Unlock()
	if !repeated {
		n.fs.log.Info("a program is waiting for a scan; `dsfs index` does that ahead of time", "program", w.Program, "pid", w.PID, "file", w.Path)
	}
}

func (f *FS) listWaiters() []Waiter {
	var list []Waiter
	for waiter, n := range f.waiters.Range {
		w := *waiter.(*Waiter)
		if w.Need == NeedScan && !n.(*Node).scanning() {
			w.Need = NeedData
		}
		list = append(list, w)
	}
	slices.SortFunc(list, func(a, b Waiter) int { return a.Since.Compare(b.Since) })
	// One read of a program's can be several requests.
	seen := map[Waiter]bool{}
	return slices.DeleteFunc(list, func(w Waiter) bool {
		w.Since = time.Time{}
		repeated := seen[w]
		seen[w] = true
		return repeated
	})
}

// Client is someone whom the library serves on behalf of `dsfs serve`.
type Client struct {
	Name   string // for status and the log
	Reader Reader
}

type clientKey struct{}

// WithClient marks the calls that are made in ctx as the client's.
func WithClient(ctx context.Context, client Client) context.Context {
	return context.WithValue(ctx, clientKey{}, client)
}

// ClientOf gives the zero Client if ctx has none.
func ClientOf(ctx context.Context) Client {
	client, _ := ctx.Value(clientKey{}).(Client)
	return client
}

// Watch lists the client as waiting for a path at n, from WatchInterval on and
// until done is called. The zero Client is never listed.
func (c Client) Watch(n *Node, path string, need Need) (done func()) {
	if c.Name == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := Waiter{Program: c.Name, Path: path, Need: need, Since: time.Now()}
	timer := time.AfterFunc(WatchInterval, func() { n.Watch(ctx, w, func() bool { return false }) })
	return func() {
		timer.Stop()
		cancel()
	}
}

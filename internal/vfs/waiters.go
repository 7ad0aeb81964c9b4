package vfs

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"dsfs/internal/base/naming"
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
	explained := w.Need != NeedScan
	for !giveUp() {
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
		n.fs.log.Info("a program is waiting for a scan", "program", w.Program, "pid", w.PID, "file", w.Path, "advice", w.Advice())
	}
}

// SizeTookScan reports whether WaitForSize has had to wait for a scan.
func (n *Node) SizeTookScan() bool { return n.sizeTookScan.Load() }

// Advice says how a wait for a scan could have been avoided. It is empty for any other wait.
func (w Waiter) Advice() string {
	if w.Need != NeedScan {
		return ""
	}
	const index = "`dsfs index` scans ahead of time."
	folder, name := path.Split(w.Path)
	inView := strings.Contains("/"+folder, "/@")
	switch {
	case w.EveryFile && !inView && naming.Text(name):
		// A join of one file is that file, in a folder of its own.
		alone := folder + "@join_" + viewValue.Replace(name) + "/all" + path.Ext(name)
		return "It asks for the size of every file in the folder, and each takes a scan. " + index +
			" If it needs only one file, give it a path such as " + alone + ", which has no neighbours."
	case w.EveryFile:
		return "It asks for the size of every file in the folder, and each takes a scan. " + index +
			" If it needs only one file, give it a link to that file in an empty folder."
	case !inView && naming.Text(name):
		return "A size takes a whole scan. " + index + " To look at the start only, read " + folder + "@lines=1-1000/" + name + "."
	}
	return "A size takes a whole scan. " + index + " To look at the start of a text shard, put @lines=1-1000/ before its name."
}

// viewValue escapes text for the value of a view.
var viewValue = strings.NewReplacer("%", "%25", ",", "%2C", "+", "%2B")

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

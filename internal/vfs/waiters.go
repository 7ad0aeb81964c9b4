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
	explained := false
	for !giveUp() {
		if !explained && n.trueNeed(w) == NeedScan {
			explained = true
			n.explainWait(n.diagnose(w))
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// diagnose gives w with the need that it proves to have.
func (n *Node) diagnose(w Waiter) Waiter {
	need := n.trueNeed(w)
	w.Counting = w.Need == NeedData && need == NeedScan
	w.Need = need
	return w
}

// trueNeed goes by the shards behind n. If none is being scanned, a wait for a size
// is only a wait for an index or a seek. The first read of a view such as @part
// waits for its shards' line counts, and so for their whole scans.
func (n *Node) trueNeed(w Waiter) Need {
	isScanning := func(shard tree.Info) bool { return shard.State == tree.Scanning }
	if w.Need == NeedScan && !n.hasShard(isScanning) {
		return NeedData
	}
	isFirstRead := w.Need == NeedData && n.served.Load() == 0
	isLongCount := func(shard tree.Info) bool { return shard.Measuring && shard.Stored > smallMember }
	if isFirstRead && inView(w.Path) && n.hasShard(isLongCount) {
		return NeedScan
	}
	return w.Need
}

func (n *Node) hasShard(which func(tree.Info) bool) bool {
	file := n.State().File
	if file == nil {
		return false
	}
	for input := range tree.Closure(file) {
		if info := input.Info(); info.Stored > 0 && which(info) {
			return true
		}
	}
	return false
}

func inView(path string) bool { return strings.Contains("/"+path, "/@") }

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
	isPlainText := !inView(folder) && naming.Text(name)
	switch {
	case w.Counting:
		return "This view needs the line count of each shard, which takes a whole scan. " + index
	case w.EveryFile && isPlainText:
		// A join of one file is that file, in a folder of its own.
		alone := folder + "@join_" + viewValue.Replace(name) + "/all" + path.Ext(name)
		return "It asks for the size of every file in the folder, and each takes a scan. " + index +
			" If it needs only one file, give it a path such as " + alone + ", which has no neighbours."
	case w.EveryFile:
		return "It asks for the size of every file in the folder, and each takes a scan. " + index +
			" If it needs only one file, give it a link to that file in an empty folder."
	case isPlainText:
		return "A size takes a whole scan. " + index + " To look at the start only, read " + folder + "@lines_1-1000/" + name + "."
	}
	return "A size takes a whole scan. " + index + " To look at the start of a text shard, put @lines_1-1000/ before its name."
}

// viewValue escapes text for the value of a view.
var viewValue = strings.NewReplacer("%", "%25", ",", "%2C", "+", "%2B")

func (f *FS) listWaiters() []Waiter {
	var list []Waiter
	for waiter, n := range f.waiters.Range {
		list = append(list, n.(*Node).diagnose(*waiter.(*Waiter)))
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

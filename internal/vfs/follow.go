package vfs

import (
	"slices"

	"dsfs/internal/base/prefetch"
)

const (
	// maxWalks is how many readers of one folder are told apart.
	maxWalks = 256
	// maxRecent is how many of a folder's latest files a new one may follow on
	// from. Threads that share a list finish its files out of order.
	maxRecent = 8
)

// gait is a way to go through a folder: every stride-th file, in one order.
type gait struct {
	order  order
	stride int
}

// walk is one passage through a folder, by one reader or by several together.
type walk struct {
	*prefetch.Sequence
	gait
	furthest string // of the files that were used
}

// visit is a reader's use of one file.
type visit struct {
	name  string
	steps [orders]int // places from that reader's file before
	walk  *walk       // the last that its reader followed, if any
}

// follow gives the walk that a use continues or starts, or nil.
func (f *folder) follow(u use) *walk {
	f.walks = slices.DeleteFunc(f.walks, (*walk).Ended)
	latest := &visit{}
	if len(f.recent) > 0 {
		latest = f.recent[len(f.recent)-1]
	}
	// A shell's loop is a new process for each file.
	before, isKnownReader := f.readers.Get(u.reader)
	if !isKnownReader {
		before = latest
	}
	if before.name == u.name && slices.Contains(f.walks, before.walk) {
		before.walk.UseAgain(u.Use)
		return before.walk
	}
	now := &visit{name: u.name}
	for o := range orders {
		now.steps[o] = f.names.distance(o, before.name, u.name)
	}
	proven, isProven := provenGait(now, before, latest)
	w := f.expecting(u.name, before.walk)
	if w != nil && isProven && w.gait != proven && f.skipped(w, u.name) > 1 {
		// That walk was a wrong guess about this reader, and is replaced.
		before.walk = w
		isKnownReader = true
		w = nil
	}
	if w == nil {
		var replaced *walk
		if isKnownReader {
			replaced = before.walk
		}
		w = f.start(u, proven, isProven, replaced)
	}
	now.walk = w
	if w != nil {
		f.advance(w, u)
	} else if isKnownReader {
		now.walk = before.walk
	}
	f.remember(u.reader, now)
	return w
}

// provenGait gives one that has been taken twice, by this reader or by two.
func provenGait(now, before, latest *visit) (gait, bool) {
	for o, step := range now.steps {
		isRepeated := step == before.steps[o] || step == latest.steps[o]
		if step > 0 && isRepeated {
			return gait{order(o), step}, true
		}
	}
	return gait{}, false
}

// start begins a walk at a use, in place of another, or gives nil if there is no
// sign of an order.
func (f *folder) start(u use, g gait, isProven bool, replaced *walk) *walk {
	followsAnother := isProven
	if !followsAnother {
		g, followsAnother = f.followsRecent(u.name)
	}
	if !followsAnother {
		if !f.isFirstRead(u) {
			return nil
		}
		g = gait{byName, 1}
	}
	isFull := len(f.walks) == maxWalks
	f.end(func(old *walk) bool { return old == replaced || (isFull && old == f.walks[0]) })
	w := &walk{Sequence: f.planner.Start(), gait: g}
	if followsAnother {
		w.CountEarlierFile()
	}
	f.walks = append(f.walks, w)
	return w
}

// followsRecent reports whether a file comes straight after a recent one, and in
// which order. That is seldom so for a program that takes files at random.
func (f *folder) followsRecent(name string) (gait, bool) {
	for _, v := range slices.Backward(f.recent) {
		for o := range orders {
			if f.names.distance(o, v.name, name) == 1 {
				return gait{o, 1}, true
			}
		}
	}
	return gait{}, false
}

// isFirstRead reports whether a use is the first to read or scan in its folder.
func (f *folder) isFirstRead(u use) bool {
	isOther := func(v *visit) bool { return v.name != u.name || v.walk != nil }
	return u.Access != prefetch.Metadata && !slices.ContainsFunc(f.recent, isOther)
}

func (f *folder) advance(w *walk, u use) {
	if w.furthest == "" || f.names.distance(w.order, w.furthest, u.name) > 0 {
		w.furthest = u.name
	}
	w.Advance(u.Use, func(name string) bool {
		return f.names.distance(w.order, name, w.furthest) > prefetch.MaxWindow*w.stride
	})
}

func (f *folder) remember(reader Reader, v *visit) {
	f.readers.Add(reader, v)
	if len(f.recent) == maxRecent {
		f.recent = slices.Delete(f.recent, 0, 1)
	}
	f.recent = append(f.recent, v)
}

// skipped counts the files before name in a walk's window that nobody has open.
func (f *folder) skipped(w *walk, name string) int {
	count := 0
	for _, earlier := range w.Window() {
		if earlier == name {
			break
		}
		if !f.planner.IsOpen(f.key(earlier)) {
			count++
		}
	}
	return count
}

// expecting gives a walk whose window holds the name: own, if that does.
func (f *folder) expecting(name string, own *walk) *walk {
	key := f.key(name)
	if own != nil && own.Expects(key) {
		return own
	}
	for _, w := range slices.Backward(f.walks) {
		if w.Expects(key) {
			return w
		}
	}
	return nil
}

// end drops some walks, and stops the work on their windows.
func (f *folder) end(which func(*walk) bool) {
	var left []*walk
	for _, w := range f.walks {
		if which(w) {
			w.End()
		} else {
			left = append(left, w)
		}
	}
	f.walks = left
}

package vfs

import (
	"slices"
	"time"

	"dsfs/internal/base/tree"
)

const (
	// maxSequences is how many readers of one folder are told apart.
	maxSequences = 256
	// maxRecent is how many of a folder's latest files a new one may follow on
	// from. Threads that share a list finish its files out of order.
	maxRecent = 8
)

// sequence is one walk through a folder, by one reader or by several together.
type sequence struct {
	order  order
	stride int
	head   string // the furthest file that was used
	use    use    // all that was done with its files
	files  int    // how many were used
	last   evidence
	lastAt time.Time
	// expansion is the size over the stored bytes of the last file whose size was known.
	expansion float64
	// earned is the stored bytes of the files that were read or scanned, after
	// the first. largest is those of the largest file.
	earned, largest int64
	window          []*slot // files that have not been used yet, in order
}

// visit is a reader's use of one file.
type visit struct {
	name     string
	steps    [orders]int // places from that reader's file before
	sequence *sequence   // the last that its reader followed, if any
}

// follow gives the sequence that e continues or starts, or nil.
func (a *readAhead) follow(f *folder, e evidence) *sequence {
	latest := &visit{}
	if len(f.recent) > 0 {
		latest = f.recent[len(f.recent)-1]
	}
	// A shell's loop is a new process for each file.
	before, known := f.readers.Get(e.reader)
	if !known {
		before = latest
	}
	if s := before.sequence; before.name == e.name && f.has(s) {
		s.use |= e.use // Python waits for the size, and then reads
		s.measure(e)
		return s
	}
	v := &visit{name: e.name}
	var proven *sequence // a stride that has been taken twice, by this reader or by two
	for o := range orders {
		step := f.names.distance(o, before.name, e.name)
		if v.steps[o] = step; proven == nil && step > 0 && (step == before.steps[o] || step == latest.steps[o]) {
			proven = &sequence{order: o, stride: step, files: 1}
		}
	}
	s := f.expecting(e.name, before.sequence)
	if s != nil && proven != nil && (s.stride != proven.stride || s.order != proven.order) && a.skipped(f, s, e.name) > 1 {
		before.sequence, known, s = s, true, nil
	}
	if s == nil {
		if s = proven; s == nil {
			s = f.guess(e)
		}
		if s != nil {
			f.end(func(old *sequence) bool {
				return known && old == before.sequence || len(f.sequences) == maxSequences && old == f.sequences[0]
			})
			f.sequences = append(f.sequences, s)
		}
	}
	if v.sequence = s; s != nil {
		s.advance(f.names, e)
	} else if known {
		v.sequence = before.sequence
	}
	f.readers.Add(e.reader, v)
	f.recent = append(f.recent[max(len(f.recent)-maxRecent+1, 0):], v)
	return s
}

// guess starts a sequence of stride 1 at a file that comes straight after a recent
// one, or is the first to be read in its folder. A program that takes files at
// random gets none.
func (f *folder) guess(e evidence) *sequence {
	first := e.use != usedMetadata
	for _, v := range slices.Backward(f.recent) {
		for o := range orders {
			if f.names.distance(o, v.name, e.name) == 1 {
				return &sequence{order: o, stride: 1, files: 1}
			}
		}
		first = first && v.name == e.name && v.sequence == nil
	}
	if first {
		return &sequence{stride: 1}
	}
	return nil
}

// advance counts a file as used, and takes it out of the window.
func (s *sequence) advance(names *shardNames, e evidence) {
	i := s.find(e.name)
	if s.files > 0 && (e.use != usedMetadata || i >= 0 && s.window[i].loaded && s.use != usedMetadata) {
		s.earned += e.stored
	}
	if s.head == "" || names.distance(s.order, s.head, e.name) > 0 {
		s.head = e.name
	}
	s.files, s.use, s.largest = s.files+1, s.use|e.use, max(s.largest, e.stored)
	s.last, s.lastAt = e, time.Now()
	s.measure(e)
	s.window = slices.DeleteFunc(s.window, func(slot *slot) bool {
		done := slot.name == e.name || names.distance(s.order, slot.name, s.head) > maxWindow*s.stride
		if done {
			slot.cancel()
		}
		return done
	})
}

func (s *sequence) measure(e evidence) {
	if e.size != tree.Unknown {
		s.expansion = float64(e.size) / float64(max(e.stored, 1))
	}
}

func (s *sequence) find(name string) int {
	return slices.IndexFunc(s.window, func(slot *slot) bool { return slot.name == name })
}

// skipped counts the files before name in the window that nobody has open.
func (a *readAhead) skipped(f *folder, s *sequence, name string) (count int) {
	for _, slot := range s.window[:s.find(name)] {
		if !a.isOpen(f, slot.name) {
			count++
		}
	}
	return count
}

func (a *readAhead) isOpen(f *folder, name string) bool {
	return a.open[f.node.ChildKey(name)].count > 0
}

func (f *folder) has(s *sequence) bool { return slices.Contains(f.sequences, s) }

// expecting gives a sequence whose window holds the name: own, if that does.
func (f *folder) expecting(name string, own *sequence) *sequence {
	if own != nil && own.find(name) >= 0 {
		return own
	}
	for _, s := range slices.Backward(f.sequences) {
		if s.find(name) >= 0 {
			return s
		}
	}
	return nil
}

// end drops some sequences, and stops the work on their windows.
func (f *folder) end(which func(*sequence) bool) {
	var left []*sequence
	for _, s := range f.sequences {
		if !which(s) {
			left = append(left, s)
			continue
		}
		for _, slot := range s.window {
			slot.cancel()
		}
		s.window = nil
	}
	f.sequences = left
}

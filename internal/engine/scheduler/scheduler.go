// Package scheduler shares working memory and cores among jobs, so that every
// job ends however many there are, and little of their work is lost.
//
// Suppose that there is memory for three decoders, and ten programs each read a
// shard. If the first three kept their memory, the others would wait for hours.
// If a decoder were ended to make room, it would have to start again at its last
// checkpoint, again and again. So the decoders take turns. When one has had its
// time slice, it writes its window to a scratch file and joins the back of the
// queue. Later it reads the window back, and goes on from where it was.
//
// Each job has a Task, which is in one of five states: queued for memory,
// running, fetching from a store, nested (waiting for another task), or paused
// because nobody wants more of its output. A task's memory has two parts. Its
// window is pageable, as above. The rest is fixed, and comes back only when the
// task ends. The limit on fixed memory also bounds the scratch files, since each
// task that holds some has at most one.
//
// Requests for memory are served in the order of asking, in two steps (round.go).
//
//  1. Admission looks at fixed memory. If there is no room, tasks are ended:
//     those that have been paused or stalled for longer than their work would
//     take to do again, and those that have just passed a checkpoint. Part
//     of the room is kept for tasks that other tasks wait for, and those go
//     first. If every holder waits for a request in the queue, that request is
//     granted beyond the limit, so nested jobs cannot deadlock.
//  2. Residence looks at all memory. If there is no room, windows are paged out:
//     those that have been idle for as long as paging takes, and those that have
//     had their time slice. A task that does not answer in time is passed over.
//
// policy.go says when a task has to give way. memory.go, waiting.go and paging.go
// are what a job calls.
//
// One mutex guards a Scheduler and all its tasks. It is never held across I/O,
// and under it the scheduler only cancels contexts and calls Options.Changed.
package scheduler

import (
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure a Scheduler. Sizes are in bytes.
type Options struct {
	// Usual is the memory that tasks share, and Stretch what they may take before
	// any work is thrown away.
	Usual, Stretch int64
	// Huge, if it is more than Stretch, is shared apart by tasks that each need
	// more than Stretch.
	Huge  int64
	Cores int
	// Scratch makes a file for a window that is paged out.
	Scratch func() (*os.File, error)
	// Changed is told of each new Usage.
	Changed func(Usage)
	Log     *slog.Logger
}

// Usage says how far tasks are beyond Options.Usual.
type Usage struct {
	Overdrawn int64 // resident, and within Stretch unless that would deadlock
	Huge      int64 // resident, and from Options.Huge
	PagedOut  int64 // allocated, but not resident
}

// Scheduler is safe for concurrent use.
type Scheduler struct {
	options   Options
	cores     chan struct{} // holds a value for each decode slot that is taken
	contended atomic.Bool   // a request is queued
	warning   sync.Once     // that paging has failed

	mu             sync.Mutex
	ordinary, huge pool
	usage          Usage       // as Options.Changed last heard it
	timer          *time.Timer // starts the next round
}

// New returns a Scheduler. It runs no goroutine of its own.
func New(options Options) *Scheduler {
	s := &Scheduler{options: options, cores: make(chan struct{}, options.Cores)}
	s.ordinary = pool{usual: options.Usual, stretch: options.Stretch}
	s.huge = pool{usual: options.Huge, stretch: options.Huge}
	s.timer = time.AfterFunc(time.Hour, s.reconsider)
	s.timer.Stop()
	return s
}

func (s *Scheduler) pools() [2]*pool { return [2]*pool{&s.ordinary, &s.huge} }

func (s *Scheduler) hasQueue() bool { return len(s.ordinary.queue)+len(s.huge.queue) > 0 }

// update makes a change under the lock, and then serves the queues.
func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.hasQueue() {
		s.runRound()
	}
	s.contended.Store(s.hasQueue())
	usage := Usage{
		Overdrawn: max(s.ordinary.resident-s.options.Usual, 0),
		Huge:      s.huge.resident,
		PagedOut:  s.ordinary.onDisk + s.huge.onDisk,
	}
	if usage != s.usage {
		s.usage = usage
		s.options.Changed(usage)
	}
}

// reconsider serves the queues because time has passed, or a task has made progress.
func (s *Scheduler) reconsider() { s.update(func() {}) }

func (s *Scheduler) runRound() {
	r := round{now: time.Now()}
	for _, p := range s.pools() {
		r.serve(p)
	}
	if !r.next.IsZero() {
		s.timer.Reset(r.next.Sub(r.now))
	}
}

// Resident returns the bytes that tasks hold in memory.
func (s *Scheduler) Resident() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ordinary.resident + s.huge.resident
}

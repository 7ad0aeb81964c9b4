package scheduler

import (
	"slices"
	"time"
)

const (
	// pagingRate, in bytes a second, is about how fast a window goes to a scratch
	// file and back, and redoRate how fast lost output is made again.
	pagingRate = 400 << 20
	redoRate   = 200 << 20

	// A window keeps its memory until its task has waited for input for
	// inputWaits times what paging would take, or has had a time slice: sliceOutput
	// times its size in output, or sliceTimes what paging would take.
	inputWaits  = 10
	sliceOutput = 4
	sliceTimes  = 50

	// pausePatience and stallPatience are the least that a task is paused, or
	// waits for a store, before it is ended for its pinned memory.
	pausePatience = 100 * time.Millisecond
	stallPatience = 2 * time.Second
	// minRun is the least that a busy task runs before it is ended at a
	// checkpoint, which may lose one part in maxLoss of its output.
	minRun  = time.Second
	maxLoss = 4
	// answerPatience is how long others wait for a task to page out or to end.
	answerPatience = time.Second
)

func timeFor(bytes, rate int64) time.Duration {
	return time.Duration(float64(bytes) / float64(rate) * float64(time.Second))
}

// round is one pass over the queues.
type round struct {
	now  time.Time
	next time.Time // when a task that was spared may be taken from; zero if never
}

// A deadline gives the time from which a task may be taken from, or false.
type deadline func(*Task) (time.Time, bool)

func (r *round) serve(p *pool) {
	for {
		request := r.admit(p)
		if request == nil || !r.makeResident(p, request) {
			return
		}
		t := request.task
		p.queue = remove(p.queue, request)
		p.alter(t, func() { t.size, t.pagedOut = t.size+request.more, false })
		t.queued--
		t.scheduler.pagedOut, t.onDisk, t.savedAt = t.scheduler.pagedOut-t.onDisk, 0, t.savedAt.Add(r.now.Sub(t.since))
		t.since, t.grantedAt, t.outputAtGrant = r.now, r.now, t.output.Load()
		close(request.granted)
	}
}

// admit returns the request to serve next, if any, and makes room for the first
// that has to wait.
func (r *round) admit(p *pool) *request {
	var refused *request
	for _, request := range p.queue {
		t := request.task
		if t.asked {
			continue // until it has paged out
		}
		if p.unadmitted(request) == 0 {
			// Only a task that others depend on may pass one that was refused.
			if refused == nil || t.depth > 0 || t.size > 0 {
				return request
			}
			continue
		}
		if refused == nil {
			r.reclaim(p, t, p.unadmitted(request), r.endDeadline, func(t *Task) int64 { return t.pinnedOf(t.size) }, (*Task).stop)
		}
		if refused == nil || rank(t) > rank(refused.task) {
			refused = request
		}
	}
	if refused != nil && p.deadlocked(r.active) {
		return refused
	}
	return nil
}

// rank orders the requests that could end a deadlock. The deepest is nearest to
// giving output, and a new task that nothing waits for cannot end one.
func rank(t *Task) int { return 2*t.depth + int(min(t.size, 1)) }

// makeResident reports whether the request fits now, and makes room if not.
func (r *round) makeResident(p *pool, request *request) bool {
	t := request.task
	if r.reclaim(p, t, p.excess(request, p.usual), expendable, (*Task).resident, (*Task).stop) {
		return false
	}
	excess := p.excess(request, p.pagingLimit())
	if excess <= 0 || !slices.ContainsFunc(p.holders, func(other *Task) bool { return other != t && other.pageable() > 0 && !r.overdue(other) }) {
		return true
	}
	r.reclaim(p, t, excess, pageDeadline, (*Task).pageable, (*Task).askToPageOut)
	return false
}

// reclaim takes from the holders that are due soonest until the bytes that are
// on their way back cover the need. It reports whether it has to wait for any.
func (r *round) reclaim(p *pool, asker *Task, need int64, due deadline, worth func(*Task) int64, take func(*Task)) (coming bool) {
	if need <= 0 {
		return false
	}
	for _, t := range p.holders {
		switch {
		case r.overdue(t):
		case t.stopping:
			need, coming = need-worth(t), true
		case t.asked:
			need -= min(worth(t), t.pageable())
		}
	}
	for need > 0 {
		var victim *Task
		var soonest time.Time
		for _, t := range p.holders {
			if t == asker || t.stopping || t.asked || worth(t) == 0 {
				continue
			}
			if at, ok := due(t); ok && (victim == nil || at.Before(soonest)) {
				victim, soonest = t, at
			}
		}
		if victim == nil || !r.reached(soonest) {
			break
		}
		take(victim)
		r.reached(victim.takenAt.Add(answerPatience))
		need, coming = need-worth(victim), true
	}
	return coming
}

// overdue reports whether t should have given memory back by now.
func (r *round) overdue(t *Task) bool {
	return (t.asked || t.stopping) && r.reached(t.takenAt.Add(answerPatience))
}

// reached reports whether a time has come. If not, there is another round then.
func (r *round) reached(at time.Time) bool {
	if at.After(r.now) && (r.next.IsZero() || at.Before(r.next)) {
		r.next = at
	}
	return !at.After(r.now)
}

// expendable chooses the paused tasks that are cheaper to end than to keep.
func expendable(t *Task) (time.Time, bool) {
	output := t.output.Load()
	return t.since.Add(timeFor(output-t.saved.Load(), redoRate) + timeFor(t.size, pagingRate)/2), t.state() == paused && (t.stray || output <= t.size/16)
}

func pageDeadline(t *Task) (time.Time, bool) {
	cost := timeFor(t.pageable(), pagingRate)
	at := t.grantedAt.Add(sliceTimes * cost)
	if t.output.Load()-t.outputAtGrant >= sliceOutput*t.size {
		at = t.grantedAt
	}
	idle := at
	switch state := t.state(); {
	case state == paused && t.lastPause > inputWaits*cost:
		idle = t.since // its reader is slow, or takes turns over many files
	case state == paused:
		idle = t.since.Add(cost)
	case state != running:
		idle = t.since.Add(inputWaits * cost)
	}
	if idle.Before(at) {
		at = idle
	}
	return at, true
}

func (r *round) endDeadline(t *Task) (time.Time, bool) {
	if at, ok := expendable(t); ok {
		return at, true
	}
	output, saved := t.output.Load(), t.saved.Load()
	if t.state() == paused {
		return t.since.Add(pausePatience + timeFor(output-saved, redoRate)), true
	}
	if since, ok := t.stalledSince(); ok && t.cancel != nil && (saved == 0 || output-saved > saved/maxLoss) {
		return since.Add(stallPatience + max(since.Sub(t.savedAt), 0)), true
	}
	return t.began.Add(minRun), saved > 0 && output-saved <= saved/maxLoss
}

// active reports whether t can go on, or be ended, with no more memory granted.
func (r *round) active(t *Task) bool {
	switch t.state() {
	case queued:
		return t.stopping || t.asked
	case nested:
		return t.stopping || slices.ContainsFunc(t.awaited, r.active)
	}
	// Work that is no job does not say what it waits for, and may wait for the queue.
	return t.cancel != nil || !r.reached(t.since.Add(minRun))
}

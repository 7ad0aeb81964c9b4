package scheduler

import (
	"slices"
	"time"
)

// round is one pass over the queues. The scheduler's lock is held throughout.
type round struct {
	now  time.Time
	next time.Time // when a task that was spared may have to give way; zero if never
}

// serve grants requests until one has to wait.
func (r *round) serve(p *pool) {
	for {
		request := r.admit(p)
		if request == nil || !r.makeResident(p, request) {
			return
		}
		request.task.grant(request, r.now)
	}
}

// admit returns the request to serve next, if any, and makes room for the first
// that has to wait.
func (r *round) admit(p *pool) *request {
	var refused *request // the one that is most likely to end a deadlock
	for _, request := range p.queue {
		t := request.task
		if t.askedToPage {
			continue // until it has paged out
		}
		excess := p.fixedExcess(request)
		mayPassOthers := t.depth > 0 || t.size > 0
		switch {
		case excess == 0:
			if refused == nil || mayPassOthers {
				return request
			}
		case refused == nil:
			r.reclaim(p, t, excess, endTasks)
			refused = request
		case rank(t) > rank(refused.task):
			refused = request
		}
	}
	if refused == nil || slices.ContainsFunc(p.holders, r.canGoOn) {
		return nil
	}
	return refused // nothing else can end the deadlock
}

// rank orders the requests that could end a deadlock. The deepest is nearest to
// giving output, and a new task that nothing waits for cannot end one.
func rank(t *Task) int {
	if t.size > 0 {
		return 2*t.depth + 1
	}
	return 2 * t.depth
}

// canGoOn reports whether t can work, or end, with no more memory granted.
func (r *round) canGoOn(t *Task) bool {
	switch t.state() {
	case queued:
		return t.givingWay()
	case nested:
		return t.stopping || slices.ContainsFunc(t.awaited, r.canGoOn)
	}
	// Work that is no job does not say what it waits for, and may wait for the queue.
	return t.isJob() || !r.reached(t.since.Add(minRun))
}

// makeResident reports whether the request fits now, and makes room if not.
func (r *round) makeResident(p *pool, request *request) bool {
	t := request.task
	coming := r.reclaim(p, t, p.residentExcess(request, p.usual), dropTasks)
	if coming {
		return false
	}
	excess := p.residentExcess(request, p.pagingLimit())
	if excess <= 0 {
		return true
	}
	canPage := func(other *Task) bool { return other != t && other.pageable() > 0 && !r.overdue(other) }
	if !slices.ContainsFunc(p.holders, canPage) {
		return true // admission has found room for what remains
	}
	r.reclaim(p, t, excess, pageTasks)
	return false
}

// reclaim applies a remedy to the holders that are due soonest, until the bytes
// that are on their way back cover the need. It reports whether a task has been
// made to give way, and should be waited for.
func (r *round) reclaim(p *pool, asker *Task, need int64, by remedy) (coming bool) {
	if need <= 0 {
		return false
	}
	for _, t := range p.holders {
		switch {
		case r.overdue(t):
		case t.stopping:
			need -= by.frees(t)
			coming = true
		case t.askedToPage:
			need -= min(by.frees(t), t.pageable())
		}
	}
	for need > 0 {
		victim, due := soonest(p, asker, by)
		if victim == nil || !r.reached(due) {
			break
		}
		by.apply(victim)
		r.wakeAt(victim.demandedAt.Add(answerPatience))
		need -= by.frees(victim)
		coming = true
	}
	return coming
}

// soonest returns the holder to which a remedy may be applied first, and when.
func soonest(p *pool, asker *Task, by remedy) (victim *Task, due time.Time) {
	for _, t := range p.holders {
		if t == asker || t.givingWay() || by.frees(t) == 0 {
			continue
		}
		at, applies := by.due(t)
		if !applies {
			continue
		}
		if victim == nil || at.Before(due) {
			victim = t
			due = at
		}
	}
	return victim, due
}

// overdue reports whether t should have given memory back by now.
func (r *round) overdue(t *Task) bool {
	return t.givingWay() && r.reached(t.demandedAt.Add(answerPatience))
}

// reached reports whether a time has come. If not, there is another round then.
func (r *round) reached(at time.Time) bool {
	r.wakeAt(at)
	return !at.After(r.now)
}

func (r *round) wakeAt(at time.Time) {
	if !at.After(r.now) {
		return
	}
	if r.next.IsZero() || at.Before(r.next) {
		r.next = at
	}
}

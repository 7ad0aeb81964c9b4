package scheduler

import "slices"

// pool is an amount of memory, with the tasks that hold it and wait for it.
type pool struct {
	usual, stretch int64
	holders        []*Task
	queue          []*request

	// Sums over the holders.
	pinned, resident int64
}

// request asks that a task be resident, and hold more bytes than it does.
type request struct {
	task     *Task
	more     int64
	optional bool
	granted  chan struct{}
}

// alter changes what a task holds, and keeps the pool's sums right.
func (p *pool) alter(t *Task, change func()) {
	count := func(sign int64) {
		p.pinned += sign * t.pinnedOf(t.size)
		p.resident += sign * t.resident()
	}
	held := t.size > 0
	count(-1)
	change()
	count(1)
	switch holds := t.size > 0; {
	case holds && !held:
		p.holders = append(p.holders, t)
	case held && !holds:
		p.holders = remove(p.holders, t)
	}
}

// remove takes the first copy of item out of a list, if there is one.
func remove[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// unadmitted returns how much pinned memory must come back before r is admitted.
func (p *pool) unadmitted(r *request) int64 {
	if r.more == 0 || r.optional {
		return 0 // it only pages in, or was found room for when it was made
	}
	size := r.task.size + r.more
	others := p.pinned - r.task.pinnedOf(r.task.size)
	excess := others + size - p.stretch
	if r.task.depth == 0 {
		excess = max(excess, others+r.task.pinnedOf(size)-p.stretch*5/8)
	}
	return max(min(excess, others), 0)
}

// hasSpare reports whether r can be granted by paging alone, within the usual
// limit for that, or has the pool nearly to itself.
func (p *pool) hasSpare(r *request) bool {
	size, others := r.task.size+r.more, p.pinned-r.task.pinnedOf(r.task.size)
	return others+size <= p.pagingLimit() || others <= p.usual/4 && others+size <= p.stretch || others == 0
}

// excess returns how much of the other tasks' memory must stop being resident
// for r to fit a limit.
func (p *pool) excess(r *request, limit int64) int64 {
	return p.resident - r.task.resident() + r.task.size + r.more - limit
}

// pagingLimit is the resident memory above which windows are paged out. It
// leaves room for several windows even when pinned memory fills the usual share.
func (p *pool) pagingLimit() int64 {
	return max(p.usual, min(p.pinned+p.usual/3, p.stretch))
}

// deadlocked reports whether no holder can go on without more memory.
func (p *pool) deadlocked(active func(*Task) bool) bool {
	return !slices.ContainsFunc(p.holders, active)
}

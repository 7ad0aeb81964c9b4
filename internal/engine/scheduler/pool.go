package scheduler

import "slices"

// pool is an amount of memory, with the tasks that hold it and wait for it.
type pool struct {
	usual, stretch int64
	holders        []*Task
	queue          []*request

	// Sums over the holders.
	fixed, resident, onDisk int64
}

// alter changes what a task holds, and keeps the pool's sums right.
func (p *pool) alter(t *Task, change func()) {
	before := t.holding
	change()
	p.fixed += t.fixed() - before.fixed()
	p.resident += t.resident() - before.resident()
	p.onDisk += t.onDisk - before.onDisk
	switch {
	case before.size == 0 && t.size > 0:
		p.holders = append(p.holders, t)
	case before.size > 0 && t.size == 0:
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

// fixedExcess returns how much fixed memory must come back before r is admitted.
func (p *pool) fixedExcess(r *request) int64 {
	if r.more == 0 || r.optional {
		return 0 // it only pages in, or was found room for when it was made
	}
	t := r.task
	size := t.size + r.more
	others := p.fixed - t.fixed()
	// All of the task has to fit beside what the others cannot page out.
	excess := others + size - p.stretch
	if t.depth == 0 {
		// The other three eighths are kept for tasks that others wait for.
		excess = max(excess, others+t.fixedOf(size)-p.stretch*5/8)
	}
	// A task that has the pool to itself is always admitted.
	return max(min(excess, others), 0)
}

// hasSpare reports whether an optional request can be granted by paging alone.
func (p *pool) hasSpare(r *request) bool {
	others := p.fixed - r.task.fixed()
	total := others + r.task.size + r.more
	switch {
	case others == 0:
		return true
	case others <= p.usual/4: // it has the pool nearly to itself
		return total <= p.stretch
	}
	return total <= p.pagingLimit()
}

// residentExcess returns how much of the other tasks' memory must stop being
// resident for r to fit a limit.
func (p *pool) residentExcess(r *request, limit int64) int64 {
	others := p.resident - r.task.resident()
	return others + r.task.size + r.more - limit
}

// pagingLimit is the resident memory above which windows are paged out. It
// leaves room for several windows even when fixed memory fills the usual share.
func (p *pool) pagingLimit() int64 {
	withWindows := min(p.fixed+p.usual/3, p.stretch)
	return max(p.usual, withWindows)
}

package scheduler

import "time"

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
	// waits for a store, before it is ended for its fixed memory.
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

// A remedy is one way to get memory back from a task.
type remedy struct {
	// due gives the time from which it may be applied to a task, or false.
	due   func(*Task) (time.Time, bool)
	frees func(*Task) int64
	apply func(*Task)
}

var (
	// dropTasks ends those that are not worth paging out.
	dropTasks = remedy{due: dropTime, frees: (*Task).resident, apply: (*Task).stop}
	// pageTasks moves windows to disk, which loses no work.
	pageTasks = remedy{due: pageTime, frees: (*Task).pageable, apply: (*Task).askToPageOut}
	// endTasks is the only way to get fixed memory back.
	endTasks = remedy{due: endTime, frees: (*Task).fixed, apply: (*Task).stop}
)

// redoTime is how long it would take to make again what t has made since its last checkpoint.
func (t *Task) redoTime() time.Duration { return timeFor(t.output.Load()-t.saved.Load(), redoRate) }

// dropTime chooses the paused tasks that are cheaper to end than to keep: the
// expendable ones, and those that have made much less than paging would write.
func dropTime(t *Task) (time.Time, bool) {
	barelyBegun := t.output.Load() <= t.size/16
	cheap := t.expendable || barelyBegun
	restart := t.redoTime() + timeFor(t.size, pagingRate)/2
	return t.since.Add(restart), t.state() == paused && cheap
}

// pageTime is the end of a task's time slice, or sooner if it is idle.
func pageTime(t *Task) (time.Time, bool) {
	cost := timeFor(t.pageable(), pagingRate)
	sliceEnd := t.grantedAt.Add(sliceTimes * cost)
	if t.output.Load()-t.outputAtGrant >= sliceOutput*t.size {
		sliceEnd = t.grantedAt
	}
	var patience time.Duration
	switch state := t.state(); {
	case state == running:
		return sliceEnd, true
	case state != paused:
		patience = inputWaits * cost
	case t.lastPause > inputWaits*cost:
		patience = 0 // its reader is slow, or takes turns over many files
	default:
		patience = cost
	}
	if idleEnd := t.since.Add(patience); idleEnd.Before(sliceEnd) {
		return idleEnd, true
	}
	return sliceEnd, true
}

// endTime is when a task has been idle for longer than its work took, or has had
// its turn and would lose little.
func endTime(t *Task) (time.Time, bool) {
	if at, cheap := dropTime(t); cheap {
		return at, true
	}
	if t.state() == paused {
		return t.since.Add(pausePatience + t.redoTime()), true
	}
	saved := t.saved.Load()
	losesLittle := saved > 0 && t.output.Load()-saved <= saved/maxLoss
	since, stalled := t.stalledSince()
	if stalled && t.isJob() && !losesLittle {
		worked := max(since.Sub(t.savedAt), 0)
		return since.Add(stallPatience + worked), true
	}
	return t.began.Add(minRun), losesLittle
}

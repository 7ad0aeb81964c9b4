package engine

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	sweepEvery = 500 * time.Millisecond
	// idleLife is how long a paused job waits for its reader to come back.
	idleLife = time.Minute
	// A job that is dearRestart past its last checkpoint waits for dearLife, and
	// is the last to lose its memory.
	dearRestart = 64 << 20
	dearLife    = time.Hour
	// fruitlessLife is how long a job may work, with nobody waiting, and give no
	// block. A filter that matches nothing would otherwise read all its input.
	fruitlessLife = 5 * time.Second
	// maxStrays is how many paused jobs are kept for readers that have not
	// proved sequential. Random reads would otherwise leave one behind each.
	maxStrays = 4
)

// jobList runs all the engine's jobs, and ends those that are not worth keeping.
type jobList struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex // never held while taking a stream's
	jobs []*job
}

func newJobList() *jobList {
	l := &jobList{}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.running.Go(func() {
		for tick := time.Tick(sweepEvery); ; {
			select {
			case <-tick:
				l.sweep()
			case <-l.ctx.Done():
				return
			}
		}
	})
	return l
}

func (l *jobList) start(j *job) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.ctx.Err(); err != nil {
		return err
	}
	j.ctx, j.cancel = context.WithCancel(l.ctx)
	l.jobs = append(l.jobs, j)
	l.running.Go(func() {
		j.run()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.jobs = slices.DeleteFunc(l.jobs, func(other *job) bool { return other == j })
	})
	return nil
}

func (l *jobList) close() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.running.Wait()
}

// each visits the jobs that have not ended, oldest first, under their streams' locks.
func (l *jobList) each(visit func(*job)) {
	l.mu.Lock()
	jobs := slices.Clone(l.jobs)
	l.mu.Unlock()
	for _, j := range jobs {
		j.stream.mu.Lock()
		if !j.ended {
			visit(j)
		}
		j.stream.mu.Unlock()
	}
}

func (l *jobList) sweep() {
	l.each(func(j *job) {
		idle := time.Since(j.active)
		switch {
		case j.paused && (idle > dearLife || idle > idleLife && j.cheap()),
			!j.paused && !j.awaited() && (j.abandoned || idle > fruitlessLife):
			j.end(nil)
		case j.writer != nil && idle > sweepEvery:
			j.writer.Save() // a busy scan saves as it goes
		}
	})
}

// reclaim ends the job that has been paused for longest.
func (l *jobList) reclaim() {
	if !l.endOldest(0, (*job).cheap) {
		l.endOldest(0, func(*job) bool { return true })
	}
}

// cheap reports whether another job could soon get to where j is.
func (j *job) cheap() bool { return j.next*blockSize-j.marked.Load() < dearRestart }

func (l *jobList) trimStrays() {
	l.endOldest(maxStrays, func(j *job) bool { return !j.sequential && j.cheap() })
}

// endOldest ends one of the chosen paused jobs, if there are more than spared.
func (l *jobList) endOldest(spared int, chosen func(*job) bool) bool {
	var oldest *job
	var since time.Time
	l.each(func(j *job) {
		if j.paused && chosen(j) {
			if spared--; oldest == nil || j.active.Before(since) {
				oldest, since = j, j.active
			}
		}
	})
	if spared < 0 {
		oldest.stream.mu.Lock()
		defer oldest.stream.mu.Unlock()
		if oldest.paused {
			oldest.end(nil)
		}
	}
	return spared < 0
}

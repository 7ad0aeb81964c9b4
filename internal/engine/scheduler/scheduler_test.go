package scheduler

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// These tests run on synctest's clock. A job "works" by sleeping, and a
// deadlock fails the test at once.

const (
	mib     = 1 << 20
	usual   = 28 * mib
	stretch = 48 * mib
)

// rig is a Scheduler that records the most that was ever resident, and paged out.
type rig struct {
	*Scheduler
	t         *testing.T
	overdrawn atomic.Int64
	pagedOut  atomic.Int64
	pagings   atomic.Int64
	diskFull  atomic.Bool
}

func run(t *testing.T, test func(*testing.T, *rig)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Scheduler = New(Options{
			Usual: usual, Stretch: stretch, Huge: 1000 * mib, Cores: 2, Log: slog.New(slog.DiscardHandler),
			Changed: func(usage Usage) {
				r.overdrawn.Store(max(r.overdrawn.Load(), usage.Overdrawn))
				r.pagedOut.Store(max(r.pagedOut.Load(), usage.PagedOut))
			},
			Scratch: func() (*os.File, error) {
				if r.diskFull.Load() {
					return nil, errors.New("no space")
				}
				r.pagings.Add(1)
				return os.CreateTemp(dir, "")
			},
		})
		test(t, r)
		if left := r.Resident(); left != 0 {
			t.Errorf("%d bytes were not given back", left)
		}
	})
}

func (r *rig) wantWithin(limit int64) {
	r.t.Helper()
	if peak := usual + r.overdrawn.Load(); peak > limit {
		r.t.Errorf("%d MiB were resident", peak/mib)
	}
}

// decoder is a job with a window, of which a few pages really exist.
type decoder struct {
	*Task
	window, want []byte
	output       int64
}

func (r *rig) decoder(caller context.Context, size int64) (*decoder, error) {
	d := &decoder{Task: r.Start(r.t.Context(), caller), window: make([]byte, 3*os.Getpagesize())}
	for i := range d.window {
		d.window[i] = byte(rand.N(255) + 1)
	}
	d.want = bytes.Clone(d.window)
	d.Pageable(mib/4, func() (offer readers.Offer) {
		offer.Add(d.reserved-mib/4, d.window)
		return offer
	})
	return d, d.Reserve(size)
}

// decode makes so many MiB, and never passes a checkpoint.
func (d *decoder) decode(mibs int) error {
	for range mibs {
		if !bytes.Equal(d.window, d.want) {
			return errors.New("the window has changed")
		}
		time.Sleep(2 * time.Millisecond)
		d.output += mib
		if err := d.Progress(d.output, 0); err != nil {
			return err
		}
	}
	return nil
}

func TestManyDecodersAllEndAndNoneStartsOver(t *testing.T) {
	for _, jobs := range []int{2, 32, 300} {
		run(t, func(t *testing.T, r *rig) {
			var all sync.WaitGroup
			for range jobs {
				all.Go(func() {
					d, err := r.decoder(t.Context(), 9*mib)
					defer d.Done()
					if err := errors.Join(err, d.decode(64)); err != nil {
						t.Error(err)
					}
				})
			}
			all.Wait()
			r.wantWithin(stretch)
			if pagings := r.pagings.Load(); pagings > int64(2*jobs) || jobs == 2 && pagings > 0 {
				t.Errorf("%d jobs were paged out %d times", jobs, pagings)
			}
			// Only the jobs whose fixed memory fits can have a window on disk.
			if windows := r.pagedOut.Load() / int64(3*os.Getpagesize()); windows > stretch*5/8/(mib/4) {
				t.Errorf("%d jobs had %d windows on disk at once", jobs, windows)
			}
		})
	}
}

func TestReaderThatTakesTurnsKeepsEveryPlace(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		const turns = 10
		var all sync.WaitGroup
		wakes, served := make([]chan struct{}, 20), make(chan error)
		for i := range wakes {
			wakes[i] = make(chan struct{}, 1)
			all.Go(func() {
				<-wakes[i]
				d, err := r.decoder(t.Context(), 9*mib)
				defer d.Done()
				for turn := range turns {
					if served <- errors.Join(err, d.decode(2)); turn < turns-1 {
						err = d.Pause(wakes[i], time.Hour, false)
					}
				}
			})
		}
		for range turns {
			for _, wake := range wakes {
				wake <- struct{}{}
				if err := <-served; err != nil {
					t.Error(err)
				}
			}
		}
		all.Wait()
		r.wantWithin(usual)
	})
}

// stall waits for a store until it is back or the task is ended.
func stall(ctx context.Context, back <-chan struct{}) error {
	defer Waiting(ctx, nil)()
	select {
	case <-back:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestStalledDecodersHoldUpNothingAndLoseNothing(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		var all sync.WaitGroup
		back := make(chan struct{})
		for range 16 {
			all.Go(func() {
				d, err := r.decoder(t.Context(), 9*mib)
				defer d.Done()
				err = errors.Join(err, d.decode(4), d.Idle(func(ctx context.Context, _ bool) error { return stall(ctx, back) }), d.decode(4))
				if err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(time.Minute)
		began := time.Now()
		local, err := r.decoder(t.Context(), 9*mib)
		if err := errors.Join(err, local.decode(10)); err != nil || time.Since(began) > time.Second {
			t.Errorf("another job took %v: %v", time.Since(began), err)
		}
		local.Done()
		close(back)
		all.Wait()
	})
}

func TestStalledTaskIsEndedForItsFixedMemory(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		stalled := r.Start(t.Context(), t.Context())
		if err := stalled.Reserve(30 * mib); err != nil {
			t.Fatal(err)
		}
		go func() {
			defer stalled.Done()
			_ = stall(stalled.Context(), nil)
		}()
		began := time.Now()
		release, err := r.Borrow(t.Context(), 30*mib)
		if waited := time.Since(began); err != nil || waited < stallPatience || waited > 2*stallPatience {
			t.Fatalf("waited %v: %v", waited, err)
		}
		release()
	})
}

func TestBusyTaskGivesWayOnlyAtACheckpoint(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		const length, span = 4000 * mib, 700 * mib
		var made atomic.Int64
		var all sync.WaitGroup
		for range 3 {
			all.Go(func() {
				for from := int64(0); from < length; {
					task, at := r.Start(t.Context(), t.Context()), from
					for err := task.Reserve(30 * mib); err == nil && at < length; err = errors.Join(task.Progress(at-from, at/span*span-from)) {
						time.Sleep(20 * time.Millisecond)
						at += 10 * mib
						made.Add(10 * mib)
					}
					if task.Done(); at < length {
						at = at / span * span
					}
					from = at
				}
			})
		}
		all.Wait()
		r.wantWithin(stretch)
		if made.Load() > 3*length*5/4 {
			t.Errorf("made %d MiB for %d", made.Load()/mib, 3*length/mib)
		}
	})
}

// nest holds memory while a task beneath it does the same.
func (r *rig) nest(caller context.Context, depth int, size int64) error {
	task := r.Start(r.t.Context(), caller)
	defer Waiting(caller, task)()
	defer task.Done()
	if err := task.Reserve(size); err != nil || depth == 1 {
		return err
	}
	time.Sleep(time.Millisecond)
	return r.nest(task.Context(), depth-1, size)
}

func TestNestedTasksNeverDeadlock(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		var all sync.WaitGroup
		for range 40 {
			all.Go(func() {
				if err := r.nest(t.Context(), 3, 10*mib); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		r.wantWithin(stretch + 10*mib)
	})
}

func TestTasksThatGrowNeverDeadlock(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				task := r.Start(t.Context(), t.Context())
				defer task.Done()
				for _, size := range []int64{mib, 4 * mib, 16 * mib} {
					if err := task.Reserve(size); err != nil {
						t.Error(err)
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
		all.Wait()
		r.wantWithin(stretch)
	})
}

func TestLoanDoesNotBlockTheJobThatItsHolderReads(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		release, err := r.Borrow(t.Context(), 20*mib)
		if err != nil {
			t.Fatal(err)
		}
		defer release()
		if err := r.nest(t.Context(), 1, 40*mib); err != nil {
			t.Error(err)
		}
	})
}

func TestFullDiskLeavesWindowsInMemory(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.diskFull.Store(true)
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				d, err := r.decoder(t.Context(), 9*mib)
				defer d.Done()
				if err := errors.Join(err, d.decode(100)); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
	})
}

// A library may rename the private field in which a codec looks for its window.
func TestWindowThatIsNotFoundIsNotCountedAsFreed(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		lost := r.Start(t.Context(), t.Context())
		lost.Pageable(mib/4, func() readers.Offer { return readers.Offer{} })
		if err := errors.Join(lost.Reserve(20*mib), lost.Progress(100*mib, 0)); err != nil {
			t.Fatal(err)
		}
		go func() {
			defer lost.Done()
			_ = lost.Pause(nil, time.Minute, false)
		}()
		other, err := r.decoder(t.Context(), 9*mib)
		if err != nil || r.pagings.Load() != 1 || r.Resident() != 29*mib {
			t.Errorf("%d MiB are resident after %d pagings: %v", r.Resident()/mib, r.pagings.Load(), err)
		}
		other.Done()
		time.Sleep(2 * time.Minute)
	})
}

func TestOnlyWhatWasOfferedCountsAsFreed(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		d, err := r.decoder(t.Context(), 9*mib)
		defer d.Done()
		release, borrowErr := r.Borrow(d.Context(), 5*mib)
		if err := errors.Join(err, borrowErr); err != nil {
			t.Fatal(err)
		}
		r.update(d.askToPageOut)
		d.pageOut()
		withLoan := r.Resident()
		release()
		if withLoan != 5*mib+mib/4 || r.Resident() != mib/4 {
			t.Errorf("%d bytes are resident with the loan, and %d without", withLoan, r.Resident())
		}
		if err := errors.Join(d.acquire(t.Context(), new(request)), d.decode(1)); err != nil || r.Resident() != 9*mib {
			t.Errorf("%d bytes are resident after paging in: %v", r.Resident(), err)
		}
	})
}

func TestTaskThatIsAskedAgainWhileOnDiskAnswers(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		d, err := r.decoder(t.Context(), 9*mib)
		defer d.Done()
		r.update(d.askToPageOut)
		d.pageOut()
		// It is granted its memory, and asked for it, before its goroutine runs again.
		granted := new(request)
		r.update(func() { err = errors.Join(err, d.enqueue(granted)) })
		r.update(d.askToPageOut)
		if err := errors.Join(err, d.acquire(t.Context(), new(request)), d.decode(1)); err != nil || !granted.isGranted() {
			t.Errorf("error is %v", err)
		}
	})
}

func TestDecodersThatKeepChangingSizeAllEnd(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		var all sync.WaitGroup
		for range 24 {
			all.Go(func() {
				d, err := r.decoder(t.Context(), 3*mib)
				defer d.Done()
				for range 10 {
					d.TryReserve(6 * mib)
					err = errors.Join(err, d.decode(1), d.Reserve(12*mib), d.Reserve(3*mib))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
	})
}

func TestCoresAreSpareOnlyWhileOthersRest(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		first, err1 := r.decoder(t.Context(), mib)
		defer first.Done()
		alone := first.SpareCores()
		second, err2 := r.decoder(t.Context(), mib)
		defer second.Done()
		together := first.SpareCores()
		done := Waiting(second.Context(), nil)
		defer done()
		time.Sleep(time.Second)
		if err := errors.Join(err1, err2); err != nil || alone != 1 || together != 0 || first.SpareCores() != 1 {
			t.Errorf("spare cores: %d alone, %d together, %d beside a stalled job: %v", alone, together, first.SpareCores(), err)
		}
	})
}

func TestHugeWindowHoldsUpNoOrdinaryJob(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		huge := r.Start(t.Context(), t.Context())
		defer huge.Done()
		if err := huge.Reserve(1001 * mib); !errors.Is(err, fault.ErrLimit) {
			t.Errorf("got %v", err)
		}
		began := time.Now()
		if err := errors.Join(huge.Reserve(900*mib), r.nest(t.Context(), 1, 20*mib)); err != nil || time.Since(began) > 0 {
			t.Errorf("waited %v: %v", time.Since(began), err)
		}
	})
}

func TestWaitForMemoryCanBeGivenUp(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		busy := r.Start(t.Context(), t.Context())
		defer busy.Done()
		if err := busy.Reserve(30 * mib); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := r.Borrow(ctx, 30*mib); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestStalledJobLosesItsDecodeSlot(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		began := time.Now()
		for range 3 {
			defer r.DecodeSlot(t.Context(), nil)()
		}
		if waited := time.Since(began); waited != slotLease {
			t.Errorf("the third slot took %v", waited)
		}
	})
}

func TestOptionalMemoryEndsNobody(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		asker, err := r.decoder(t.Context(), 9*mib)
		defer asker.Done()
		if err != nil || !asker.TryReserve(40*mib) || asker.Reserve(9*mib) != nil {
			t.Errorf("a task alone was refused: %v", err)
		}
		other := r.Start(t.Context(), t.Context())
		defer other.Done()
		if err := other.Reserve(12 * mib); err != nil || asker.TryReserve(40*mib) || other.Context().Err() != nil {
			t.Errorf("it was granted, or the other task was ended: %v", err)
		}
	})
}

func TestTaskThatDoesNotPageOutHoldsUpNoOther(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		for range 4 {
			began := time.Now()
			deaf, err := r.decoder(t.Context(), 9*mib)
			defer deaf.Done()
			if err != nil || time.Since(began) > 10*time.Second {
				t.Errorf("waited %v: %v", time.Since(began), err)
			}
		}
	})
}

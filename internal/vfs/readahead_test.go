package vfs

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
)

func TestTheWindowGrowsWithTheEvidence(t *testing.T) {
	for name, use := range map[string]func(*rig, Reader, ...int){"cat": (*rig).cat, "du": (*rig).stat, "python": (*rig).python} {
		t.Run(name, func(t *testing.T) {
			setup{}.run(t, func(r *rig) {
				use(r, 1, 0)
				r.expect("after one", fetched, span(0, 4, 1)...)
				use(r, 1, 1)
				r.expect("after two", fetched, span(0, 7, 1)...)
				use(r, 1, span(2, 50, 1)...)
				r.expect("after many", fetched, span(0, 50+prefetch.MaxWindow, 1)...)
			})
		})
	}
}

func TestAtMost16MiBAfterOneFile(t *testing.T) {
	for stored, want := range map[int64][]int{5 * mib: {0, 1, 2}, 12 * mib: {0, 1}, 13 * mib: {0}, 15 << 30: {0}} {
		setup{stored: stored}.run(t, func(r *rig) {
			r.python(1, 0)
			r.expect("fetched", fetched, want...)
			r.expect("pinned", pinned, span(0, 4, 1)...)
		})
	}
}

func TestHugeShardsAreScannedOnlyForThoseWhoWaitForScans(t *testing.T) {
	setup{stored: 15 << 30}.run(t, func(r *rig) {
		r.python(1, 0, 1)
		r.expect("after two", fetched, span(0, 3, 1)...)
		r.python(1, span(2, 9, 1)...)
		r.expect("after ten", fetched, span(0, 9+prefetch.SizeFactor, 1)...)
	})
	setup{stored: 15 << 30}.run(t, func(r *rig) {
		r.cat(1, 0, 1, 2)
		r.expect("for a reader that streams", fetched, 0, 1, 2)
	})
}

func TestAskingForTimesDoesNotMakeShardsSeemToFitInMemory(t *testing.T) {
	setup{stored: 11 * mib}.run(t, func(r *rig) {
		for i := range 20 {
			r.check(r.node(i).PinForTime(r.t.Context(), 1))
			synctest.Wait()
			r.cat(1, i)
		}
		r.expect("fetched", fetched, span(0, 19, 1)...)
	})
}

func TestWhatIsNoEvidence(t *testing.T) {
	setup{}.run(t, func(r *rig) {
		for i := range 5 {
			_, err := r.node(i).Read(r.t.Context(), 1, buffer[:4096], 0, tree.Plan{})
			r.check(err)
		}
		r.shards[9].indexed.Store(true)
		r.stat(1, 9)
		_, err := r.node(9).Read(r.t.Context(), 1, buffer, mib/2, tree.Plan{})
		r.check(err)
		synctest.Wait()
		r.expect("head and tail", pinned, 0, 1, 2, 3, 4, 9)
	})
	setup{off: true}.run(t, func(r *rig) {
		r.python(1, 0, 1)
		r.expect("switched off", pinned, 0, 1)
	})
	setup{}.run(t, func(r *rig) {
		r.Root().Entry.Archive = true
		r.cat(1, 0, 1)
		r.expect("small members", pinned, 0, 1)
	})
	setup{}.run(t, func(r *rig) {
		r.shards[0].stored = 100
		r.cat(1, 0)
		r.expect("a tiny file before large ones", fetched, 0)
	})
}

func TestOnlyShardsAreStarted(t *testing.T) {
	setup{count: 4}.run(t, func(r *rig) {
		r.shards[1].other = true
		r.cat(1, 0)
		r.expect("pinned", pinned, 0, 2, 3)
	})
}

func TestIndexedFilesAreFetchedOnlyForThoseWhoRead(t *testing.T) {
	setup{}.run(t, func(r *rig) {
		for _, s := range r.shards {
			s.indexed.Store(true)
		}
		r.stat(1, 0, 1)
		r.expect("pinned for du", pinned, span(0, 7, 1)...)
		r.expect("fetched for du", fetched)
		r.cat(2, 100, 101)
		r.expect("fetched for cat", fetched, span(100, 107, 1)...)
	})
}

func TestSeveralAreScannedAtOnceAndWrongGuessesStop(t *testing.T) {
	setup{}.run(t, func(r *rig) {
		for _, s := range r.shards[1:5] {
			s.gate = make(chan struct{})
		}
		r.cat(1, 0)
		r.expect("at once", scanning, 1, 2, 3, 4)
		r.cat(1, 50, 100)
		r.expect("once the reader has gone elsewhere", scanning)
	})
}

func TestStrides(t *testing.T) {
	for _, stride := range []int{2, 3, 4, 8, 64} {
		for name, reader := range map[string]func(int) Reader{"one process": func(int) Reader { return 1 }, "a loop": func(i int) Reader { return Reader(i + 1) }} {
			setup{count: 40 * stride}.run(t, func(r *rig) {
				for turn, i := range span(0, 39*stride, stride) {
					if turn > 2 && !fetched(r.shards[i]) {
						t.Errorf("%s, stride %d: %d was not read ahead", name, stride, i)
					}
					r.cat(reader(i), i)
				}
				if wasted := len(r.which(fetched)) - 40; wasted > 2*prefetch.FirstWindow {
					t.Errorf("%s, stride %d: %d files wasted", name, stride, wasted)
				}
			})
		}
	}
}

// Eight ranks share a mount, and go at different speeds.
func TestRanks(t *testing.T) {
	const ranks, rounds = 8, 30
	for _, world := range []int{ranks, 2 * ranks, 64} {
		setup{count: world * rounds}.run(t, func(r *rig) {
			random := rand.New(rand.NewPCG(uint64(world), 0))
			var done [ranks]int
			missed := 0
			for slices.Min(done[:]) < rounds {
				if rank := random.IntN(ranks); done[rank] < rounds {
					i := done[rank]*world + rank
					if done[rank]++; !fetched(r.shards[i]) {
						missed++
					}
					r.python(Reader(rank+1), i)
				}
			}
			if wasted := len(r.which(fetched)) - ranks*rounds; missed > 3*ranks || wasted > prefetch.MaxWindow {
				t.Errorf("%d of %d ranks: %d files missed, %d wasted", ranks, world, missed, wasted)
			}
		})
	}
}

func TestThreadsThatShareAList(t *testing.T) {
	setup{}.run(t, func(r *rig) {
		random, missed := rand.New(rand.NewPCG(1, 0)), 0
		for batch := range slices.Chunk(span(0, 199, 1), 4) {
			for _, j := range random.Perm(4) {
				if !fetched(r.shards[batch[j]]) {
					missed++
				}
				r.cat(Reader(1+random.IntN(4)), batch[j])
			}
		}
		if missed > 10 {
			t.Errorf("%d files were not read ahead", missed)
		}
	})
}

func TestAReaderThatCounts(t *testing.T) {
	setup{names: "part-%d.txt"}.run(t, func(r *rig) {
		r.cat(1, 7, 8, 9, 10)
		for _, i := range span(11, 14, 1) {
			if !fetched(r.shards[i]) {
				t.Errorf("%d was not read ahead", i)
			}
		}
	})
}

func TestRandomOrderWastesLittle(t *testing.T) {
	const count, used = 2 * maxNames, 200
	setup{count: count}.run(t, func(r *rig) {
		r.cat(1, rand.New(rand.NewPCG(1, 1)).Perm(count)[:used]...)
		if wasted := len(r.which(pinned)) - used; wasted > 2*prefetch.FirstWindow {
			t.Errorf("%d files wasted", wasted)
		}
		if listed := r.listed.Load(); listed > count+used*listingCredit {
			t.Errorf("%d entries listed", listed)
		}
	})
}

func TestAFolderTooLongToHold(t *testing.T) {
	setup{count: maxNames + 100, stored: 100}.run(t, func(r *rig) {
		r.cat(1, 0)
		r.cat(1, span(maxNames-100, maxNames+1, 1)...)
		if !fetched(r.shards[maxNames+5]) {
			t.Error("reading ahead stopped at the end of the names that were held")
		}
	})
}

func TestWhatIsBeingReadIsNotEvicted(t *testing.T) {
	const stored = 100 * mib
	for disk, last := range map[int64]int{stored * 13 / 10: 5, 3 * stored: 6, 5 * stored: 7} {
		setup{stored: stored, disk: disk}.run(t, func(r *rig) {
			r.python(1, span(0, 5, 1)...)
			r.expect("within the disk", fetched, span(0, last, 1)...)
		})
	}
	setup{stored: stored, disk: 3 * stored}.run(t, func(r *rig) {
		other := r.node(100)
		other.Open()
		_, err := other.Read(r.t.Context(), 2, buffer[:1], 0, tree.Plan{})
		r.check(err)
		r.python(1, 0, 1, 2)
		r.expect("beside another reader", fetched, 0, 1, 2)
	})
	setup{stored: 2 * mib, disk: 1}.run(t, func(r *rig) {
		r.cat(1, span(0, 30, 1)...)
		r.expect("within 80 MiB of memory, at 8 MiB each", fetched, span(0, 40, 1)...)
	})
}

func TestAnAbandonedWindowGivesUpItsRoom(t *testing.T) {
	setup{stored: 2 * mib}.run(t, func(r *rig) {
		r.cat(1, span(0, 20, 1)...)
		r.cat(2, 100, 101)
		r.expect("while the first may go on", fetched, append(span(0, 30, 1), 100, 101, 102)...)
		time.Sleep(2 * prefetch.IdleTime) // of the bubble's clock
		r.cat(2, 102)
		r.expect("later", fetched, append(span(0, 30, 1), span(100, 110, 1)...)...)
	})
}

func TestAWindowThatNobodyComesToIsGivenBack(t *testing.T) {
	setup{stored: 2 * mib}.run(t, func(r *rig) {
		r.cat(1, 0, 1, 2)
		before := r.ahead.Planner.Held()
		time.Sleep(2 * time.Minute) // of the bubble's clock
		if after := r.ahead.Planner.Held(); before == 0 || after != 0 {
			t.Errorf("it held %d bytes, and then %d", before, after)
		}
	})
}

func TestAPanicAheadIsLogged(t *testing.T) {
	setup{}.run(t, func(r *rig) {
		r.shards[1].panics = true
		r.cat(1, 0)
		r.expect("the others", fetched, 0, 2, 3, 4)
		if !strings.Contains(r.log.String(), "fake_test.go") {
			t.Errorf("no stack in %q", r.log.String())
		}
	})
}

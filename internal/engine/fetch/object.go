package fetch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/store"
)

// A connection to a distant store gives about 40 MB/s after 30 ms, so 4 MiB
// requests keep it three quarters busy, and sixteen of them outrun a decoder.
// A larger cache allows more, for a machine that can read faster.
const (
	minRequest = 2 << 20
	maxRequest = 4 << 20
	minReach   = 16 * maxRequest
	// An object's readahead may reach over one part in reachShare of the memory cache.
	reachShare = 3
	// The kernel reads ahead in a local file too.
	localReach = 4 * maxRequest

	// Flights pile up on a store that does not answer. An object with maxFlights
	// gets no more readahead. Once all objects together have that many, a reader
	// who gives up ends those of its object that nobody waits for.
	maxFlights = 128
)

// errFlightCancelled tells a reader to start another flight.
var errFlightCancelled = errors.New("the flight was cancelled")

// reach is the furthest that an object is fetched ahead of one reader.
func (f *Fetcher) reach(stored store.Object) int64 {
	if stored.Local {
		return localReach
	}
	_, limit := f.Memory.Usage()
	return max(minReach, limit/reachShare)
}

// Object is one version of a stored object. It implements tree.Bytes.
type Object struct {
	fetcher *Fetcher
	stored  store.Object
	version version
	id      tree.ID
	owner   atomic.Uint64 // a cache.Owner
	disk    *cache.Disk   // nil for a local file
	name    cache.Name
	tracker readahead.Tracker
	stream  cache.Stream
	whole   wholeBody
	unsized *unsized // nil if the store gave the size

	mu      sync.Mutex
	flights []*flight
}

// ID implements tree.Bytes.
func (o *Object) ID() tree.ID { return o.id }

// Info implements tree.Bytes.
func (o *Object) Info() tree.Info {
	info := tree.Info{Source: o.id.Name, ModTime: o.stored.ModTime, State: tree.Cold}
	if size := o.size(); size != endless {
		info.Stored = size
	}
	return info
}

// Totals implements tree.Bytes. It waits or fails only if the store gave no size.
func (o *Object) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if effort == tree.Wait && wanted&tree.WantSize != 0 {
		if err := o.findSize(ctx); err != nil {
			return tree.NoTotals, err
		}
	}
	size := o.size()
	if size == endless {
		return tree.NoTotals, nil
	}
	return tree.OnlySize(size), nil
}

// Inputs implements tree.Bytes.
func (o *Object) Inputs() []tree.Bytes { return nil }

// Local reports whether reading the object needs no network.
func (o *Object) Local() bool { return o.stored.Local }

// Is reports whether what the store now says fits this version.
func (o *Object) Is(now store.Object) bool {
	return o.stored.Size == now.Size && o.stored.Version == now.Version
}

// Forget drops the cached bytes and the pin, for when the bytes turn out to be
// bad: they may have been damaged on the way, or been mended since.
func (o *Object) Forget() {
	// The lock keeps a new flight from finding the old blocks on disk.
	o.mu.Lock()
	defer o.mu.Unlock()
	o.owner.Store(uint64(cache.NewOwner()))
	for _, f := range o.flights {
		f.cancel()
	}
	o.disk.Remove(o.name)
	o.fetcher.unpin(o.version)
}

func (o *Object) key(n int64) cache.Key {
	return cache.Key{Owner: cache.Owner(o.owner.Load()), Block: n}
}

// ReadAt implements tree.Bytes.
func (o *Object) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	size := o.size()
	if off >= size {
		return 0, io.EOF
	}
	if end := min(off+int64(len(p)), size); off >= 0 && end > off {
		// The blocks wanted now share a request with the readahead behind them.
		plan.Limit = min(cmp.Or(plan.Limit, size), size)
		from, to := o.tracker.Read(off, end, plan)
		if from > end {
			o.prepare(from, to, to-end)
		}
		if from != end {
			to = end
		}
		o.prepare(off, to, to-off)
	}
	n, err := o.copyBlocks(ctx, p, off)
	o.leaveBehind(off, off+int64(n), plan)
	return n, err
}

// copyBlocks waits for the blocks that p covers, which have been asked for.
func (o *Object) copyBlocks(ctx context.Context, p []byte, off int64) (int, error) {
	return cache.ReadAt(p, off, func(n int64) (*cache.Block, error) {
		if n >= cache.Blocks(o.size()) {
			return nil, io.EOF
		}
		if b := o.fetcher.Memory.Get(o.key(n)); b != nil {
			return b, nil
		}
		o.tracker.Waited(off)
		var b *cache.Block
		err := o.fetcher.OutlastOutage(func() (err error) {
			for {
				b, err = o.await(ctx, n)
				if !errors.Is(err, errFlightCancelled) {
					return err
				}
			}
		})
		return b, err
	})
}

// prepare starts flights for the blocks of [from, to) that are neither in
// memory nor on their way. A wider window gets larger requests.
func (o *Object) prepare(from, to, window int64) {
	request := max(window/8, minRequest)
	most := min(request, maxRequest) / cache.BlockSize
	o.mu.Lock()
	defer o.mu.Unlock()
	wanted := func(n int64) bool { return o.flightFor(n) == nil && !o.fetcher.Memory.Expect(o.key(n)) }
	last := cache.Blocks(to)
	for n := from / cache.BlockSize; n < last && len(o.flights) < maxFlights; n++ {
		if !wanted(n) {
			continue
		}
		// A short remainder is not worth a request of its own.
		limit := last
		if last-n > most*3/2 {
			limit = n + most
		}
		end := n + 1
		for end < limit && wanted(end) {
			end++
		}
		if _, err := o.startFlight(n, end, nil); err != nil {
			return // await meets the same error
		}
		n = end - 1
	}
}

// await waits for block n, which is handed over directly, so that no amount
// of eviction can keep it from arriving. It may return errFlightCancelled.
func (o *Object) await(ctx context.Context, n int64) (*cache.Block, error) {
	o.mu.Lock()
	if b := o.fetcher.Memory.Get(o.key(n)); b != nil {
		o.mu.Unlock()
		return b, nil
	}
	f := o.flightFor(n)
	if f == nil {
		var err error
		if f, err = o.startFlight(n, n+1, nil); err != nil {
			o.mu.Unlock()
			return nil, err
		}
	}
	w := f.waiters.Add(n)
	o.mu.Unlock()
	b, err := f.waiters.Wait(ctx, w, &o.mu)
	if ctx.Err() != nil && o.fetcher.inFlight.Load() >= maxFlights {
		o.cancelUnawaited()
	}
	if b == nil && err == nil {
		return nil, errFlightCancelled
	}
	return b, err
}

func (o *Object) cancelUnawaited() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.flights {
		if len(f.waiters) == 0 {
			f.cancel()
		}
	}
}

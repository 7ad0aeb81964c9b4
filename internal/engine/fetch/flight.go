package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"dsfs/internal/base/fault"
	"dsfs/internal/engine/cache"
	"dsfs/internal/store"
)

// flight brings a run of blocks into memory, from the disk cache or the store.
// It belongs to no reader, and is short enough to be left to finish, unless
// flights pile up.
type flight struct {
	next, end int64 // next changes under the object's lock
	waiters   cache.Waiters

	// owner is the object's when the flight began. After Forget they differ, and
	// nothing that the flight brings is used.
	owner  cache.Owner
	ctx    context.Context
	cancel context.CancelFunc
	disk   *cache.Handle
}

func (f *flight) key(n int64) cache.Key { return cache.Key{Owner: f.owner, Block: n} }

func (o *Object) isStale(f *flight) bool { return f.key(0) != o.key(0) }

func (o *Object) flightFor(n int64) *flight {
	for _, f := range o.flights {
		if f.next <= n && n < f.end && f.ctx.Err() == nil {
			return f
		}
	}
	return nil
}

// startFlight fetches blocks [first, end), after running prelude unless that is
// nil. The lock is held.
func (o *Object) startFlight(first, end int64, prelude func(*flight) error) (*flight, error) {
	f := &flight{next: first, end: end, owner: o.key(0).Owner}
	f.ctx, f.cancel = context.WithCancel(o.fetcher.ctx)
	f.disk = o.disk.Open(o.name, func() bool { return o.isStale(f) })
	err := o.fetcher.spawn(func() {
		var err error
		if prelude != nil {
			err = prelude(f)
		}
		if err == nil {
			err = o.runFlight(f)
		}
		o.endFlight(f, err)
	})
	if err == nil {
		o.flights = append(o.flights, f)
		o.fetcher.inFlight.Add(1)
	}
	return f, err
}

func (o *Object) endFlight(f *flight, err error) {
	defer f.cancel()
	f.disk.Close()
	if errors.Is(err, fault.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		o.fetcher.unpin(o.version)
	}
	defer o.whole.moved()
	o.mu.Lock()
	defer o.mu.Unlock()
	if f.ctx.Err() != nil {
		err = nil // its waiters start another
	}
	o.fetcher.inFlight.Add(-1)
	o.flights = slices.DeleteFunc(o.flights, func(other *flight) bool { return other == f })
	f.waiters.Dismiss(err)
}

func (o *Object) runFlight(f *flight) error {
	for f.next < f.end {
		if err := o.advance(f); err != nil {
			return err
		}
		o.whole.moved()
	}
	return nil
}

// advance takes one step towards the flight's next block, by the cheapest way.
func (o *Object) advance(f *flight) error {
	if err := f.ctx.Err(); err != nil {
		return err
	}
	delivered := o.fromCache(f)
	if delivered {
		return nil
	}
	if o.whole.needed.Load() {
		return o.fromWholeBody(f)
	}
	err := o.fromStore(f)
	if errors.Is(err, store.ErrNoRanges) {
		o.whole.needed.Store(true)
		return nil
	}
	return err
}

// fromCache delivers the flight's next block if that needs no request.
func (o *Object) fromCache(f *flight) bool {
	b := o.fetcher.Memory.Get(f.key(f.next))
	if b == nil {
		if o.disk == nil || !f.disk.Has(f.next) {
			return false
		}
		b = o.fetcher.Memory.Take()
		data := f.disk.Get(f.next, b.Data)
		o.noteCachedBlock(f.next, data)
		if int64(len(data)) != o.extent(f.next, f.next+1) {
			b.Release()
			return false
		}
		b.Data = data
		o.fetcher.hits.Add(1)
	}
	o.fetcher.Memory.PutAhead(f.key(f.next), b)
	o.deliver(f, b)
	b.Release()
	return true
}

// fromStore makes one request, for as many of the next blocks as the disk lacks
// and no other process is fetching. If another has the very next, it only pauses.
func (o *Object) fromStore(f *flight) error {
	blocks, busy := f.disk.Claim(f.next, f.end)
	if busy {
		return cache.Pause(f.ctx)
	}
	if blocks == 0 {
		delivered := o.fromCache(f) // another process has just stored it
		if delivered {
			return nil
		}
	}
	end := f.next + max(blocks, 1)
	writer := o.startWriter(f, end)
	defer writer.close()
	size := o.extent(f.next, end)
	if !o.stored.Local {
		var err error
		if size, err = o.fetcher.reserve(size); err != nil {
			return fmt.Errorf("%s: %w", o.id.Name, err)
		}
	}
	body, err := o.open(f.ctx, f.next, size)
	if err != nil {
		o.unreserve(size)
		return err
	}
	return o.receiveAll(f, body, size, writer)
}

func (o *Object) unreserve(size int64) {
	if !o.stored.Local {
		o.fetcher.reserved.Add(-size)
	}
}

func (o *Object) open(ctx context.Context, first, size int64) (io.ReadCloser, error) {
	if !o.stored.Local {
		o.fetcher.requests.Add(1)
	}
	return o.fetcher.Store.Open(ctx, o.stored, first*cache.BlockSize, size)
}

// receiveAll takes in and closes a body of size bytes, which are reserved, and
// start at the flight's next block.
func (o *Object) receiveAll(f *flight, body io.ReadCloser, size int64, writer *diskWriter) error {
	defer body.Close()
	for size > 0 {
		b, err := o.receive(body, f.next, f)
		if err != nil {
			o.unreserve(size)
			return err
		}
		size -= int64(len(b.Data))
		writer.add(b)
	}
	return nil
}

// receive lends block n, which body is about to give. It puts it in memory, and
// delivers it if it is the flight's next.
func (o *Object) receive(body io.Reader, n int64, f *flight) (*cache.Block, error) {
	b := o.fetcher.Memory.Take()
	b.Data = b.Data[:o.extent(n, n+1)]
	// Not io.ReadFull, which drops an error that comes with the last bytes.
	for got := 0; got < len(b.Data); {
		more, err := body.Read(b.Data[got:])
		got += more
		if !o.stored.Local {
			o.fetcher.fetched.Add(int64(more))
		}
		if err == io.EOF && got < len(b.Data) {
			err = fmt.Errorf("%s: %w: the reply ended early", o.id.Name, fault.ErrUnavailable)
		}
		if err != nil && err != io.EOF {
			b.Release()
			return nil, err
		}
	}
	if !o.stored.Local {
		o.fetcher.misses.Add(1)
	}
	o.fetcher.Memory.PutAhead(f.key(n), b)
	if n == f.next {
		o.deliver(f, b)
	}
	return b, nil
}

func (o *Object) deliver(f *flight, b *cache.Block) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isStale(f) {
		f.waiters.Deliver(f.next, b)
	}
	f.next++
}

// extent returns the bytes in blocks [first, end).
func (o *Object) extent(first, end int64) int64 {
	return min(end*cache.BlockSize, o.size()) - first*cache.BlockSize
}

package fetch

import (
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
// It belongs to no reader, and is short enough to be left to finish.
type flight struct {
	next, end int64 // next changes under the object's lock
	waiters   cache.Waiters
}

func (o *Object) flightFor(n int64) *flight {
	for _, f := range o.flights {
		if f.next <= n && n < f.end {
			return f
		}
	}
	return nil
}

// launch is called with the lock held.
func (o *Object) launch(first, end int64) (*flight, error) {
	f := &flight{next: first, end: end}
	err := o.fetcher.spawn(func() {
		err := o.fly(f)
		if errors.Is(err, fault.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
			o.fetcher.unpin(o.version)
		}
		defer o.whole.moved()
		o.mu.Lock()
		defer o.mu.Unlock()
		o.flights = slices.DeleteFunc(o.flights, func(other *flight) bool { return other == f })
		f.waiters.Dismiss(err)
	})
	if err == nil {
		o.flights = append(o.flights, f)
	}
	return f, err
}

func (o *Object) fly(f *flight) error {
	for ; f.next < f.end; o.whole.moved() {
		if o.fromCache(f) {
			continue
		}
		var err error
		if o.whole.needed.Load() {
			err = o.fromWholeBody(f)
		} else if err = o.fromStore(f); errors.Is(err, store.ErrNoRanges) {
			o.whole.needed.Store(true)
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fromCache delivers the flight's next block if that needs no request.
func (o *Object) fromCache(f *flight) bool {
	b := o.fetcher.Memory.Get(o.key(f.next))
	if b == nil {
		b = o.fetcher.Memory.Take()
		data := o.disk.Get(o.name, f.next, b.Data)
		if int64(len(data)) != o.extent(f.next, f.next+1) {
			b.Release()
			return false
		}
		b.Data = data
		o.fetcher.hits.Add(1)
	}
	o.fetcher.Memory.PutAhead(o.key(f.next), b)
	o.deliver(f, b)
	b.Release()
	return true
}

// fromStore makes one request, for as many of the next blocks as the disk lacks.
func (o *Object) fromStore(f *flight) error {
	size := o.extent(f.next, f.next+1+o.disk.Missing(o.name, f.next+1, f.end))
	if !o.stored.Local {
		var err error
		if size, err = o.fetcher.claim(size); err != nil {
			return fmt.Errorf("%s: %w", o.id.Name, err)
		}
		defer func() { o.fetcher.claimed.Add(-size) }()
	}
	body, err := o.open(f.next, size)
	if err != nil {
		return err
	}
	defer body.Close()
	for size > 0 {
		n := f.next
		if err := o.receive(body, n, f); err != nil {
			return err
		}
		size -= o.extent(n, n+1)
	}
	return nil
}

func (o *Object) open(first, size int64) (io.ReadCloser, error) {
	if !o.stored.Local {
		o.fetcher.requests.Add(1)
	}
	return o.fetcher.Store.Open(o.fetcher.ctx, o.stored, first*cache.BlockSize, size)
}

// receive caches block n, which body is about to give, and delivers it if it is
// the flight's next.
func (o *Object) receive(body io.Reader, n int64, f *flight) error {
	key, b := o.key(n), o.fetcher.Memory.Take()
	defer b.Release()
	b.Data = b.Data[:o.extent(n, n+1)]
	// Not io.ReadFull, which drops an error that comes with the last bytes.
	for got := 0; got < len(b.Data); {
		more, err := body.Read(b.Data[got:])
		if got += more; !o.stored.Local {
			o.fetcher.fetched.Add(int64(more))
		}
		if err == io.EOF && got < len(b.Data) {
			return fmt.Errorf("%s: %w: the reply ended early", o.id.Name, fault.ErrUnavailable)
		} else if err != nil && err != io.EOF {
			return err
		}
	}
	if !o.stored.Local {
		o.fetcher.misses.Add(1)
	}
	o.fetcher.Memory.PutAhead(key, b)
	if n == f.next {
		o.deliver(f, b)
	}
	o.disk.Put(o.name, n, b.Data)
	if key != o.key(n) {
		o.disk.Remove(o.name) // Forget came in between
	}
	return nil
}

func (o *Object) deliver(f *flight, b *cache.Block) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f.waiters.Deliver(f.next, b)
	f.next++
}

// extent returns the bytes in blocks [first, end).
func (o *Object) extent(first, end int64) int64 {
	return min(end*cache.BlockSize, o.stored.Size) - first*cache.BlockSize
}

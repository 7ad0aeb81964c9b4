package fetch

import (
	"context"
	"errors"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/store"
)

// Pin asks the store for the current version, which Known then gives until the
// store says that it is gone. Concurrent calls for one object share a request.
func (f *Fetcher) Pin(ctx context.Context, url string) (*Object, error) { return f.pin(ctx, url, 0) }

// PinAndRead is Pin for a caller that will read the start of the object. The
// same request brings the first block, or as many as tree.Expected says, unless the
// disk cache may have them or the fetch limit has no room for them.
func (f *Fetcher) PinAndRead(ctx context.Context, url string) (*Object, error) {
	blocks := max(cache.Blocks(tree.Expected(ctx)), 1)
	return f.pin(ctx, url, blocks*cache.BlockSize)
}

// Current returns the version that the store has now, and pins nothing. It brings
// the first n bytes, which are whole blocks or none, as PinAndRead does.
func (f *Fetcher) Current(ctx context.Context, url string, n int64) (*Object, error) {
	key := f.Store.Key(url)
	if n == 0 || f.IsLocal(url) {
		return f.stat(ctx, url)
	}
	marker := cache.NameOf("seen", key)
	isFirst := f.Disk.Mark(marker)
	if !isFirst {
		defer f.Disk.AwaitMark(ctx, marker)
		return f.stat(ctx, url)
	}
	n, err := f.reserve(n)
	if err != nil {
		f.Disk.Settle(marker, false)
		return f.stat(ctx, url)
	}
	o, err := f.statAndRead(ctx, url, n, func() { f.Disk.Settle(marker, true) })
	if err != nil {
		f.Disk.Settle(marker, false)
	}
	if errors.Is(err, fault.ErrChanged) {
		return f.stat(ctx, url) // it was replaced between a store's two requests
	}
	return o, err
}

func (f *Fetcher) stat(ctx context.Context, url string) (*Object, error) {
	stored, err := f.Store.Stat(ctx, url)
	if err != nil {
		return nil, err
	}
	return f.object(newPin(f.Store.Key(url), stored)), nil
}

// statAndRead returns once the version is known, and leaves the first n bytes,
// which are reserved, to a flight. That calls claimed when it has claimed them.
func (f *Fetcher) statAndRead(ctx context.Context, url string, n int64, claimed func()) (*Object, error) {
	// The body outlives the caller's wait.
	request, cancel := context.WithCancel(f.ctx)
	detach := context.AfterFunc(ctx, cancel)
	stored, body, err := store.StatOpen(request, f.Store, url, n)
	gaveUp := !detach()
	if gaveUp && err == nil {
		body.Close()
		err = context.Cause(ctx)
	}
	if err != nil {
		cancel()
		f.reserved.Add(-n)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	o := f.object(newPin(f.Store.Key(url), stored))
	size := min(n, stored.Size)
	if stored.Size == store.UnknownSize {
		size = 0 // no bytes come with an unknown size
	}
	f.reserved.Add(size - n)
	f.requests.Add(1)
	o.mu.Lock()
	defer o.mu.Unlock()
	_, err = o.startFlight(0, cache.Blocks(size), func(first *flight) error {
		defer cancel()
		context.AfterFunc(first.ctx, cancel)
		first.disk.Claim(0, first.end)
		claimed()
		writer := o.startWriter(first, first.end)
		defer writer.close()
		return o.receiveAll(first, body, size, writer)
	})
	if err != nil {
		body.Close()
		return nil, err
	}
	return o, nil
}

// pin shares one request for a version, which ends early if all who wait for it give up.
func (f *Fetcher) pin(ctx context.Context, url string, n int64) (o *Object, err error) {
	request := func(ctx context.Context) (*Object, error) { return f.requestPin(ctx, url, n) }
	err = f.OutlastOutage(func() (err error) {
		o, err = f.pinning.Do(ctx, f.Store.Key(url), request)
		return err
	})
	return o, err
}

func (f *Fetcher) requestPin(ctx context.Context, url string, n int64) (*Object, error) {
	if f.pins.Contains(f.Store.Key(url)) {
		n = 0 // a request that has just ended may be bringing the block
	}
	o, err := f.Current(ctx, url, n)
	if err != nil {
		return nil, err
	}
	first, raced, _ := f.pins.PeekOrAdd(o.version.key, pin{o.stored, o.version})
	if raced {
		o = f.object(first)
	}
	return o, nil
}

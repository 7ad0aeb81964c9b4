package fetch

import (
	"bufio"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/store"
)

// endless is the size that an object counts as having until its end is found.
const endless = 1 << 62

// unsized is what is kept for an object whose server gives no length. Such an
// object is read through its wholeBody, which looks ahead for the end.
type unsized struct {
	size atomic.Int64 // endless until the end is found
	// sums has the checksum of each block that has been received, so that a later
	// reply cannot bring other bytes unnoticed. The wholeBody's lock guards it.
	sums    []uint32
	reached atomic.Int64 // len(sums), for those who do not hold that lock
}

func (o *Object) markUnsized() {
	o.unsized = &unsized{}
	o.unsized.size.Store(endless)
	o.whole.needed.Store(true)
}

// size is the object's size, or endless.
func (o *Object) size() int64 {
	if o.unsized != nil {
		return o.unsized.size.Load()
	}
	return o.stored.Size
}

// findSize reads on to the end of the object, unless its size is known.
func (o *Object) findSize(ctx context.Context) error {
	if o.unsized == nil {
		return nil
	}
	for n := o.unsized.reached.Load(); o.size() == endless; n++ {
		_, err := o.ReadAt(ctx, make([]byte, 1), n*cache.BlockSize, tree.Plan{Sure: tree.End})
		if err != nil && err != io.EOF {
			return err
		}
	}
	return nil
}

// noteCachedBlock learns the size from the disk cache. Only the last block is short.
func (o *Object) noteCachedBlock(n int64, data []byte) {
	if o.unsized != nil && len(data) > 0 && len(data) < cache.BlockSize {
		o.unsized.size.CompareAndSwap(endless, n*cache.BlockSize+int64(len(data)))
	}
}

// lookahead is the body of an unsized object.
type lookahead struct {
	*bufio.Reader
	io.Closer
}

// openWhole requests the whole object.
func (o *Object) openWhole() (io.ReadCloser, error) {
	body, err := o.open(o.fetcher.ctx, 0, o.stored.Size)
	if err != nil || o.stored.Size != store.UnknownSize {
		return body, err
	}
	return lookahead{bufio.NewReaderSize(body, cache.BlockSize+1), body}, nil
}

// inspectNext looks at block n, which body is about to give, and at the byte after
// it. So the size is known before the last block is taken in.
func (o *Object) inspectNext(body io.Reader, n int64) error {
	ahead, isUnsized := body.(lookahead)
	if !isUnsized {
		return nil
	}
	data, err := ahead.Peek(cache.BlockSize + 1)
	if err != nil && err != io.EOF {
		return err
	}
	u := o.unsized
	changed := fmt.Errorf("%s: %w", o.id.Name, fault.ErrChanged)
	sum := crc32.ChecksumIEEE(data)
	if n < int64(len(u.sums)) && u.sums[n] != sum {
		return changed
	}
	seen := n*cache.BlockSize + int64(len(data))
	if err == io.EOF {
		u.size.CompareAndSwap(endless, seen)
	}
	endsEarly := err == io.EOF && seen < o.size()
	if endsEarly || seen > o.size() {
		return changed
	}
	if n == int64(len(u.sums)) {
		u.sums = append(u.sums, sum)
		u.reached.Store(n + 1)
	}
	return nil
}

package fetch

import (
	"time"

	"dsfs/internal/engine/cache"
)

const (
	// writeBatch is the most blocks that wait for the disk in one request. A disk
	// that is slower than the network holds the request back.
	writeBatch = 8
	// maxSilence is how long other processes are asked to wait for a request that
	// gives nothing. Their own way to the store may be better.
	maxSilence = 3 * time.Second
)

// diskWriter stores the blocks of one request while the next arrive, and renews
// the claim on those still to come. A nil diskWriter stores nothing.
type diskWriter struct {
	blocks chan *cache.Block
	done   chan struct{}
}

// startWriter takes over the flight's disk handle, and its claim on the blocks
// from its next up to end, until close.
func (o *Object) startWriter(f *flight, end int64) *diskWriter {
	if o.disk == nil {
		return nil
	}
	w := &diskWriter{make(chan *cache.Block, writeBatch), make(chan struct{})}
	go w.run(f.disk, f.next, end)
	return w
}

func (w *diskWriter) run(disk *cache.Handle, next, end int64) {
	defer close(w.done)
	renew := time.NewTicker(cache.RenewEvery)
	defer renew.Stop()
	for heard := time.Now(); ; {
		select {
		case <-renew.C:
			if time.Since(heard) < maxSilence {
				disk.Claim(next, end)
			}
		case b, ok := <-w.blocks:
			if !ok {
				disk.Unclaim(next, end)
				return
			}
			batch := []*cache.Block{b}
			for range len(w.blocks) {
				batch = append(batch, <-w.blocks)
			}
			writeAndRelease(disk, next, batch)
			next += int64(len(batch))
			heard = time.Now()
		}
	}
}

// writeAndRelease stores consecutive blocks, of which the first has this number.
func writeAndRelease(disk *cache.Handle, first int64, blocks []*cache.Block) {
	data := make([][]byte, len(blocks))
	for i, b := range blocks {
		data[i] = b.Data
	}
	disk.Put(first, data...)
	for _, b := range blocks {
		b.Release()
	}
}

// add takes over the caller's hold on the next block.
func (w *diskWriter) add(b *cache.Block) {
	if w == nil {
		b.Release()
		return
	}
	w.blocks <- b
}

// close waits until all is written.
func (w *diskWriter) close() {
	if w != nil {
		close(w.blocks)
		<-w.done
	}
}

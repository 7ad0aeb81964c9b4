package engine

import (
	"context"
	"sync"

	"github.com/klauspost/compress/s2"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
)

// A job that starts at a checkpoint wastes the blocks before the one that is
// wanted. Once such jobs have wasted as much as their span holds, its blocks are
// repacked: compressed one by one into the disk cache, from where each costs a
// tenth of a millisecond. So nothing is repacked for a scan or a single seek, and
// random reading never costs much over twice the best that hindsight could do.
// The same bounds the loss to a reader whose job is ended again and again.
const (
	// A repacking replay goes on for repackAhead beyond the read, or for as much
	// as it wasted if that is more. A scan goes on for repackGrowth times that.
	repackAhead  = 64 << 20
	repackGrowth = 4
	// maxWasteSpans bounds one file's record of waste.
	maxWasteSpans = 1 << 16
)

// packBuffer has room for a block that grew under compression.
type packBuffer [blockSize + blockSize/4]byte

var packBuffers = sync.Pool{New: func() any { return new(packBuffer) }}

func (f *file) repackable() bool {
	return f.engine.disk != nil && !f.ID().Volatile && !f.storage.holdsContent()
}

func (f *file) repackName() cache.Name { return cache.NameOf("decoded", f.ID().Name, f.ID().Version) }

// considerRepacking is told that a new job is for block n. The file's lock is held.
func (j *job) considerRepacking(n int64) {
	f := j.file
	start := j.next
	wasted := n - start
	if wasted <= 0 || !f.repackable() {
		return
	}
	end := j.repackEnd(n, wasted)
	// In a long span, wasting as much again as this job will is enough.
	enough := min(end-start, 2*wasted)
	if j.limit <= replayLength/blockSize {
		// Two ranges in a short file are no sign that its rest is worth fetching.
		enough = 2 * (end - start)
	}
	if f.waste == nil || len(f.waste) > maxWasteSpans {
		f.waste = map[int64]int64{}
	}
	repeated := f.waste[start] > 0
	f.waste[start] += wasted
	if repeated && f.waste[start] >= enough {
		j.repack = true
		j.goal = end
	}
}

// repackEnd returns the block before which a job for block n would stop repacking.
func (j *job) repackEnd(n, wasted int64) int64 {
	most := j.file.engine.options.CacheSize / 4 / blockSize // or it would evict its own blocks
	if j.limit == tree.End {
		return n + 1 + min(repackGrowth*wasted, most)
	}
	ahead := max(repackAhead/blockSize, wasted)
	ahead = min(ahead, most)
	end := min(n+1+ahead, j.limit)
	if spanEnd := j.route.To.Out; spanEnd > n*blockSize {
		return min(end, cache.Blocks(spanEnd))
	}
	return end
}

func (f *file) isRepacked(n int64) bool {
	return f.repackable() && f.engine.disk.Missing(f.repackName(), n, n+1) == 0
}

func (f *file) repackBlock(n int64, data []byte) {
	if !f.isRepacked(n) {
		buffer := packBuffers.Get().(*packBuffer)
		defer packBuffers.Put(buffer)
		f.engine.disk.Put(f.repackName(), n, s2.Encode(buffer[:], data))
	}
}

// repackedBlock lends block n if it is repacked in the disk cache, or else returns nil.
func (f *file) repackedBlock(ctx context.Context, ix *fileIndex, n int64) (*cache.Block, error) {
	if !f.repackable() {
		return nil, nil
	}
	buffer := packBuffers.Get().(*packBuffer)
	defer packBuffers.Put(buffer)
	packed := f.engine.disk.Get(f.repackName(), n, buffer[:0])
	if packed == nil {
		return nil, nil
	}
	b, err := f.unpack(ctx, ix, n, packed)
	if err != nil {
		return nil, err
	}
	if b == nil {
		f.engine.disk.Remove(f.repackName()) // it is damaged
		return nil, nil
	}
	f.engine.hits.Add(1)
	return b, nil
}

// unpack caches and lends block n, unless packed is not what ix says it is.
func (f *file) unpack(ctx context.Context, ix *fileIndex, n int64, packed []byte) (*cache.Block, error) {
	entry, err := ix.Block(ctx, n)
	if err != nil {
		return nil, err
	}
	totals, _ := ix.Totals()
	size, err := s2.DecodedLen(packed)
	if err != nil || int64(size) != min(blockSize, totals.Size-n*blockSize) {
		return nil, nil
	}
	b := f.engine.blocks.Take()
	b.Data = b.Data[:size]
	if _, err := s2.Decode(b.Data, packed); err != nil || index.Checksum(b.Data) != entry.Checksum {
		b.Release()
		return nil, nil
	}
	f.engine.blocks.Put(f.blockKey(n), b)
	return b, nil
}

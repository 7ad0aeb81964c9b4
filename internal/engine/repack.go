package engine

import (
	"context"
	"sync"

	"github.com/klauspost/compress/s2"

	"dsfs/index"
	"dsfs/internal/engine/cache"
)

// A random read decodes half a span to get one block. Once such reads have
// wasted as much work as the span holds, its blocks are repacked: compressed
// one by one into the disk cache, from where each costs a tenth of a
// millisecond. So nothing is repacked for a scan or a single seek, and random
// reading never costs much over twice the best that hindsight could do.
const (
	// maxRepack is the most that is decoded beyond a read, to finish its span.
	maxRepack = 64 << 20
	// maxWasteSpans bounds one stream's record of waste.
	maxWasteSpans = 1 << 16
)

// packBuffer has room for a block that grew under compression.
type packBuffer [blockSize + blockSize/4]byte

var packBuffers = sync.Pool{New: func() any { return new(packBuffer) }}

func (s *stream) repackable() bool {
	return s.engine.disk != nil && s.kept == nil && !s.key.id.Volatile && !s.coded.isPlain()
}

func (s *stream) repackName() cache.Name {
	return cache.NameOf("decoded", s.key.id.Name, s.key.id.Version)
}

// considerRepacking is told that a reader needs block n from j. The lock is held.
func (s *stream) considerRepacking(j *job, n int64) {
	wasted := n - max(j.goal, j.next)
	if j.writer != nil || wasted <= 0 || !s.repackable() {
		return
	}
	start, end := j.route.From.Out/blockSize, j.limit
	if j.route.To.Out > n*blockSize {
		end = min(cache.Blocks(j.route.To.Out), end)
	}
	if s.waste == nil || len(s.waste) > maxWasteSpans {
		s.waste = map[int64]int64{}
	}
	before := s.waste[start]
	if s.waste[start] += wasted; before == 0 || before+wasted < min(end-start, 2*(n-start)) {
		return
	}
	// Only a new job will pass all the span's blocks.
	if j.goal == cache.Blocks(j.route.From.Out) {
		delete(s.waste, start)
		j.repack = true
		j.aim(min(end, n+maxRepack/blockSize))
	}
}

func (s *stream) repackBlock(n int64, data []byte) {
	if name := s.repackName(); s.engine.disk.Missing(name, n, n+1) > 0 {
		buffer := packBuffers.Get().(*packBuffer)
		defer packBuffers.Put(buffer)
		s.engine.disk.Put(name, n, s2.Encode(buffer[:], data))
	}
}

// unpackRepacked lends block n if the disk cache has it.
func (s *stream) unpackRepacked(ctx context.Context, ix *index.Index, n int64) (*cache.Block, error) {
	if !s.repackable() {
		return nil, nil
	}
	buffer := packBuffers.Get().(*packBuffer)
	defer packBuffers.Put(buffer)
	packed := s.engine.disk.Get(s.repackName(), n, buffer[:0])
	if packed == nil {
		return nil, nil
	}
	b, err := s.unpack(ctx, ix, n, packed)
	if b != nil {
		s.engine.hits.Add(1)
	} else if err == nil {
		s.engine.disk.Remove(s.repackName())
	}
	return b, err
}

// unpack caches and lends block n, unless packed is not what ix says it is.
func (s *stream) unpack(ctx context.Context, ix *index.Index, n int64, packed []byte) (*cache.Block, error) {
	entry, err := ix.Block(ctx, n)
	if err != nil {
		return nil, err
	}
	totals, _ := ix.Totals()
	size, err := s2.DecodedLen(packed)
	if err != nil || int64(size) != min(blockSize, totals.Size-n*blockSize) {
		return nil, nil
	}
	b := s.engine.blocks.Take()
	b.Data = b.Data[:size]
	if _, err := s2.Decode(b.Data, packed); err != nil || index.Checksum(b.Data) != entry.Checksum {
		b.Release()
		return nil, nil
	}
	s.engine.blocks.Put(s.blockKey(n), b)
	return b, nil
}

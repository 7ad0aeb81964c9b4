package fetch

import (
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
)

// AtHand reports whether the object's bytes in [from, to) are in memory.
func (o *Object) AtHand(from, to int64) bool {
	to = min(to, o.size())
	for n := from / cache.BlockSize; n < cache.Blocks(to); n++ {
		if !o.fetcher.Memory.Has(o.key(n)) {
			return false
		}
	}
	return true
}

// streamSlop lets the replays that work ahead of one reader count as one stream.
const streamSlop = 24 << 20

// Streamable reports whether the object is too large to stay in memory, and can
// be read again without a request.
func (o *Object) Streamable() bool {
	onDisk := o.stored.Local || o.disk != nil
	return onDisk && o.size() != endless && o.fetcher.Memory.Exceeds(o.size())
}

// leaveBehind lets go of what has just been read, if nobody is likely to come back
// for it and the disk has it. It does so for any reader of a local file, whose pages
// the kernel keeps anyway.
func (o *Object) leaveBehind(off, end int64, plan tree.Plan) {
	// A block is cheap to read again, so it goes even if its reader has skipped a part.
	from := off - off%cache.BlockSize
	to := end - end%cache.BlockSize
	if plan.Once && end == o.size() {
		to = end
	}
	if from == to {
		return
	}
	keptOnDisk := plan.Once && o.disk.Outlasts(o.fetcher.Memory)
	if o.stored.Local || keptOnDisk || o.noteRead(off, end) {
		o.fetcher.Memory.Spend(o.key(0).Owner, from, to)
	}
}

// noteRead reports whether a read is part of a stream through a large object.
func (o *Object) noteRead(off, end int64) bool {
	return o.Streamable() && o.stream.Read(off, end, streamSlop)
}

package fetch

import "dsfs/internal/engine/cache"

// AtHand reports whether the object's bytes in [from, to) are in memory.
func (o *Object) AtHand(from, to int64) bool {
	if size := o.size(); size >= 0 {
		to = min(to, size)
	}
	for n := from / cache.BlockSize; n < cache.Blocks(to); n++ {
		if !o.fetcher.Memory.Has(o.key(n)) {
			return false
		}
	}
	return true
}

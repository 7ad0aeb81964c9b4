package cache

import "golang.org/x/sys/unix"

// preferHugePages saves most of the page faults of filling the cache.
func preferHugePages(arena []byte) {
	_ = unix.Madvise(arena, unix.MADV_HUGEPAGE) // only advice
}

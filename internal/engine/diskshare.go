package engine

import "sync/atomic"

// DiskShare keeps scratch files that their owners could do without from filling
// a disk. Together they may take as much as they leave free, which is half of
// what the disk would have without them.
//
// Its users say now and then how much is free, so it also yields to the disk
// cache and to other processes.
type DiskShare struct {
	held  atomic.Int64
	limit atomic.Int64
}

// SetFree takes note of the disk's free space.
func (d *DiskShare) SetFree(free int64) { d.limit.Store((free + d.held.Load()) / 2) }

// Limit is the size of the share.
func (d *DiskShare) Limit() int64 { return d.limit.Load() }

// Left is how much of the share is not held.
func (d *DiskShare) Left() int64 { return max(d.limit.Load()-d.held.Load(), 0) }

// Hold counts size more bytes, until they are released. It reports whether they
// may be written.
func (d *DiskShare) Hold(size int64) bool { return d.held.Add(size) <= d.limit.Load() }

// Release undoes Hold, whatever that reported.
func (d *DiskShare) Release(size int64) { d.held.Add(-size) }

package cache

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A claim tells other processes that a block is being fetched, so that they wait
// for it. It is an entry with no length that holds a time, in milliseconds, and
// its owner's token. It lapses unless it is renewed, so a process that is
// stopped or killed delays the others once, by at most claimLife.
const (
	claimLife = time.Second
	// RenewEvery is how often a claim must be made again to stay in force.
	RenewEvery = claimLife / 4
	// pollEvery is how often a process that waits for another looks again.
	pollEvery = 4 * time.Millisecond
)

func claimTime() uint32 { return uint32(time.Now().UnixMilli()) }

func (h *Handle) claimedByOther(e entry) bool {
	age := time.Duration(int32(claimTime()-e.offset)) * time.Millisecond
	return isAbsent(e) && e.checksum != 0 && e.checksum != h.disk.token && age.Abs() < claimLife
}

// Claim reserves as many blocks in a row, from first up to end, as are absent
// and not claimed by another process. It returns how many, and whether it is such
// a claim that makes that none.
func (h *Handle) Claim(first, end int64) (n int64, busy bool) {
	free := func(e entry) bool { return isAbsent(e) && !h.claimedByOther(e) }
	next := first
	for next < end && (next == first || next%segmentBlocks == 0) {
		if !h.prepareToWrite(next) {
			return next - first + h.Missing(next, end), false
		}
		from := next
		next = h.run(from, end, free)
		if next == from {
			busy = next == first && isAbsent(h.entry(first))
			return next - first, busy
		}
		h.fillEntries(from, next, entry{offset: claimTime(), checksum: h.disk.token})
	}
	return next - first, false
}

// Unclaim gives up this process's claims on blocks [first, end).
func (h *Handle) Unclaim(first, end int64) {
	ownClaim := func(e entry) bool { return isAbsent(e) && e.checksum == h.disk.token }
	for first < end {
		if !h.prepareToWrite(first) {
			return
		}
		next := h.run(first, end, ownClaim)
		h.fillEntries(first, next, entry{})
		first = max(next, first+1)
	}
}

// prepareToWrite opens a block's segment for writing, and reports whether it could.
func (h *Handle) prepareToWrite(block int64) bool {
	if !h.disk.writable() {
		return false
	}
	err := h.loadToWrite(block)
	h.noteError(err)
	return err == nil
}

// fillEntries gives blocks [first, end) of the open segment the same entry.
func (h *Handle) fillEntries(first, end int64, e entry) {
	err := h.writeEntries(first, end, func(int64) entry { return e })
	h.noteError(err)
}

// Pause waits a moment for another process, or until ctx ends.
func Pause(ctx context.Context) error {
	select {
	case <-time.After(pollEvery):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A marker is an empty file, evicted like a segment, which says that some version
// of an object has been cached. It is read-only until its maker has learned the
// version and claimed the first blocks.
const (
	markerPending = 0o400
	markerDone    = 0o600
)

// Mark makes the marker of a name, and reports whether this call made it. If so,
// the caller must call Settle.
func (d *Disk) Mark(name Name) (first bool) {
	if !d.writable() {
		return true
	}
	file, err := d.create(d.segment(name, 0), unix.O_RDONLY|unix.O_EXCL, markerPending)
	if err == nil {
		file.Close()
	}
	return !os.IsExist(err)
}

// Settle completes a marker, or removes it if nothing is being cached after all.
func (d *Disk) Settle(name Name, caching bool) {
	switch { // a failure costs one round trip
	case d == nil:
	case caching:
		_ = os.Chmod(d.segment(name, 0), markerDone)
	default:
		_ = os.Remove(d.segment(name, 0))
	}
}

// AwaitMark waits for another process to settle a marker, and soon gives up and
// settles it instead.
func (d *Disk) AwaitMark(ctx context.Context, name Name) {
	for start := time.Now(); time.Since(start) < claimLife; {
		info, err := os.Stat(d.segment(name, 0))
		if err != nil || info.Mode().Perm() != markerPending {
			return
		}
		if err := Pause(ctx); err != nil {
			return
		}
	}
	d.Settle(name, true)
}

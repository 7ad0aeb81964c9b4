package vfs

import "time"

// Stats is a snapshot of an FS. Its paths are relative to the root,
// and its text is not escaped.
type Stats struct {
	Served    int64 // bytes read; under a mount, by the kernel, which caches them
	Reads     int64
	Failures  int64 // requests that failed, ever
	Inodes    int   // filled in by a mount
	OpenFiles int64
	Waiters   []Waiter  // longest wait first
	Errors    []Failure // latest first
}

// Waiter is a program that is blocked on the FS.
type Waiter struct {
	PID     int    // 0 for a client, or a program outside the daemon's PID namespace
	Program string // its name alone, since arguments may hold secrets
	Path    string
	Need    Need
	Since   time.Time
	// EveryFile says that it is asking for the size of one file after another, and opening none.
	EveryFile bool
	// Counting says that it reads a view which waits for line counts.
	Counting bool
}

// Need is what a program waits for.
type Need string

// The needs, as status shows them.
const (
	NeedScan    Need = "scan"
	NeedData    Need = "data"
	NeedLookup  Need = "lookup"
	NeedListing Need = "listing"
)

// Failure is the latest error on a path that has not succeeded since.
type Failure struct {
	Path  string
	Cause string
	Time  time.Time
	Count int
}

// Stats never waits for a store.
func (f *FS) Stats() Stats {
	return Stats{
		Served: f.served.Load(), Reads: f.reads.Load(), Failures: f.failures.total.Load(), OpenFiles: f.openFiles.Load(),
		Waiters: f.listWaiters(), Errors: f.failures.list(),
	}
}

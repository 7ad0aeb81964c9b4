package cache

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Quota keeps the files that all processes write in one folder within a limit.
// They share a ledger file that holds the bytes claimed so far. Each claims a
// batch at a time, and one that finds the ledger full evicts and counts afresh.
// Errors in the ledger, as from a killed process, last until that count.
type Quota struct {
	Dir   string
	Limit func() int64
	// Evict deletes files down to size bytes if it can, and counts what is left.
	// Several processes may run it at once.
	Evict func(size int64) (left int64, err error)

	mu     sync.Mutex
	credit int64 // claimed and not yet used
}

// Take claims room for size bytes.
func (q *Quota) Take(size int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if size > q.credit {
		limit := q.Limit()
		batch := min(limit/512, 8<<20)
		if err := q.claim(max(size, batch), limit); err != nil {
			return err
		}
	}
	q.credit -= size
	return nil
}

// Trim evicts if the limit has fallen below what is claimed.
func (q *Quota) Trim() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if limit := q.Limit(); Claimed(q.Dir) > limit {
		_ = q.claim(0, limit) // the next Take reports it
	}
}

func (q *Quota) claim(batch, limit int64) error {
	// The margin covers batches that others hold while one counts afresh.
	ceiling := limit - limit/32
	for granted := false; !granted; {
		var before ledger
		err := updateLedger(q.Dir, func(l *ledger) {
			before = *l
			granted = l.claimed >= 0 && l.claimed+batch <= ceiling
			if granted {
				l.claimed += batch
			}
		})
		if err != nil {
			return err
		}
		if granted {
			break
		}
		// Evicting a sixteenth at a time spreads the cost of listing the folder.
		left, err := q.Evict(ceiling - max(batch, limit/16))
		if err != nil {
			return err
		}
		if left+batch > ceiling {
			batch = max(batch, left/8) // too little could go, so do not list again soon
		}
		err = updateLedger(q.Dir, func(l *ledger) {
			// If another process has counted meanwhile, its figure is the newer.
			granted = l.count == before.count || l.claimed < 0
			if granted {
				claimedMeanwhile := max(l.claimed-before.claimed, 0)
				l.claimed = left + batch + q.credit + claimedMeanwhile
				l.count = rand.Int64()
			}
		})
		if err != nil {
			return err
		}
	}
	q.credit += batch
	return nil
}

// Give returns room that is no longer used.
func (q *Quota) Give(size int64) {
	// A refund that is lost only brings the next count forward.
	_ = updateLedger(q.Dir, func(l *ledger) {
		if l.claimed >= 0 {
			l.claimed = max(l.claimed-size, 0)
		}
	})
}

// Close gives back what was claimed and not used.
func (q *Quota) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.credit > 0 {
		q.Give(q.credit)
		q.credit = 0
	}
}

// Record replaces the figure in dir's ledger with a fresh count.
func Record(dir string, bytes int64) error {
	return updateLedger(dir, func(l *ledger) { *l = ledger{bytes, rand.Int64()} })
}

// Claimed returns the bytes that all processes have claimed in dir.
func Claimed(dir string) int64 {
	text, _ := os.ReadFile(filepath.Join(dir, LedgerName)) // none yet means empty
	return max(parseLedger(text).claimed, 0)
}

const (
	// LedgerName is the name of the ledger in a Quota's folder.
	LedgerName = "ledger"
	// The ledger holds its figure twice, so that damage shows.
	ledgerFormat = "%20d %20[1]d\n%20d\n"
	// The ledger is locked for one read and one write. A holder that takes this
	// long is taken to be stopped.
	ledgerPatience = 200 * time.Millisecond
)

type ledger struct {
	claimed int64 // -1 if unknown
	count   int64 // tells one count from the next
}

func parseLedger(text []byte) (l ledger) {
	var again int64
	n, _ := fmt.Sscan(string(text), &l.claimed, &again, &l.count)
	if n < 3 || l.claimed != again {
		return ledger{claimed: -1}
	}
	return l
}

func updateLedger(dir string, update func(*ledger)) error {
	file, err := lockLedger(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	text := make([]byte, 64)
	n, _ := file.Read(text) // unreadable is the same as unknown
	l := parseLedger(text[:n])
	update(&l)
	_, err = file.WriteAt(fmt.Appendf(nil, ledgerFormat, l.claimed, l.count), 0)
	return err
}

// lockLedger replaces a ledger that stays locked with an empty one, which forces
// a count. What its holder writes later goes to a file that nobody reads.
func lockLedger(dir string) (*os.File, error) {
	path := filepath.Join(dir, LedgerName)
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		file, _, err := create(path, unix.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		// On a filesystem without locks, a lost update lasts until the next count.
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return file, nil
		}
		file.Close()
		if time.Since(start) > ledgerPatience {
			if err := removeIfThere(path); err != nil {
				return nil, err
			}
			start = time.Now()
		}
	}
}

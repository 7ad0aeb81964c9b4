package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

var errOverQuota = errors.New("block is larger than the cache")

// quota keeps the segments of all processes within one limit. They share a
// ledger file that holds the bytes claimed so far. Each claims a batch at a
// time, and the one that finds the ledger full evicts and counts afresh. Errors
// in the ledger, as from a killed process, therefore last until that count.
type quota struct {
	dir   string
	limit int64

	mu     sync.Mutex
	credit int64 // claimed and not yet used
}

const ledgerName = "ledger"

// footprint is the room that size bytes take on a usual filesystem.
func footprint(size int64) int64 {
	const page = 4096
	return (size + page - 1) / page * page
}

func (q *quota) take(size int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if size > q.credit {
		// The margin covers batches that others hold while one counts afresh.
		ceiling := q.limit - q.limit/32
		batch := max(size, min(q.limit/512, 8<<20))
		if batch > ceiling {
			return errOverQuota
		}
		err := updateLedger(q.dir, func(claimed int64) (int64, error) {
			if claimed >= 0 && claimed+batch <= ceiling {
				return claimed + batch, nil
			}
			// Evicting a tenth at a time spreads the cost of listing the folder.
			left, err := evict(q.dir, ceiling-max(batch, q.limit/10))
			return left + batch, err
		})
		if err != nil {
			return err
		}
		q.credit += batch
	}
	q.credit -= size
	return nil
}

func (q *quota) refund() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.credit > 0 {
		// A refund that is lost only brings the next count forward.
		_ = updateLedger(q.dir, func(claimed int64) (int64, error) { return claimed - q.credit, nil })
		q.credit = 0
	}
}

func (q *quota) used() int64 {
	text, _ := os.ReadFile(filepath.Join(q.dir, ledgerName)) // none yet means empty
	return max(parseLedger(text), 0)
}

// The ledger holds its figure twice, so that damage shows.
const ledgerFormat = "%20d %20d\n"

// parseLedger returns -1 if the figure is unknown.
func parseLedger(text []byte) int64 {
	var claimed, again int64
	if _, err := fmt.Sscan(string(text), &claimed, &again); err != nil || claimed != again {
		return -1
	}
	return claimed
}

func updateLedger(dir string, update func(claimed int64) (int64, error)) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ledger, err := openPlain(filepath.Join(dir, ledgerName), unix.O_RDWR|unix.O_CREAT)
	if err != nil {
		return err
	}
	defer ledger.Close()
	if err := unix.Flock(int(ledger.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	text := make([]byte, 64)
	n, _ := ledger.Read(text) // unreadable is the same as unknown
	claimed, err := update(parseLedger(text[:n]))
	if err != nil {
		return err
	}
	_, err = ledger.WriteAt(fmt.Appendf(nil, ledgerFormat, claimed, claimed), 0)
	return err
}

// File is one of dsfs's own files in a cache folder.
type File struct {
	Path    string
	Size    int64
	ModTime time.Time
}

// Files lists the regular files one folder down from dir whose names match.
func Files(dir string, names *regexp.Regexp) ([]File, error) {
	paths, err := fs.Glob(os.DirFS(dir), "*/*")
	if err != nil {
		return nil, err
	}
	var files []File
	for _, path := range paths {
		if !names.MatchString(path) {
			continue
		}
		path = filepath.Join(dir, path)
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, File{path, info.Size(), info.ModTime()})
		}
	}
	return files, nil
}

var segmentNames = regexp.MustCompile(`^[0-9a-f]{2}/[0-9a-f]{32}\.[0-9]+$`)

// Segments lists the files of the Disk in dir.
func Segments(dir string) ([]File, error) { return Files(dir, segmentNames) }

// evict deletes the least recently used segments until at most size bytes are
// left, and returns how many are.
func evict(dir string, size int64) (int64, error) {
	segments, err := Segments(dir)
	if err != nil {
		return 0, err
	}
	slices.SortFunc(segments, func(a, b File) int { return a.ModTime.Compare(b.ModTime) })
	var left int64
	for _, segment := range segments {
		left += footprint(segment.Size)
	}
	for _, segment := range segments {
		if left <= size && size > 0 {
			break
		}
		if err := os.Remove(segment.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return left, err
		}
		left -= footprint(segment.Size)
	}
	return left, nil
}

// Prune shrinks the Disk in dir to size bytes. It is safe beside running mounts.
func Prune(dir string, size int64) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return updateLedger(dir, func(int64) (int64, error) { return evict(dir, size) })
}

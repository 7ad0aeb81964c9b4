package indexstore

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"dsfs/index"
	"dsfs/internal/engine/cache"
)

// The cache folder may hold other things of the user's, so all that dsfs
// writes goes into two folders that are plainly its own.
const (
	blocksFolder  = "dsfs-blocks"
	indexesFolder = "dsfs-indexes"
)

var (
	folderNames = regexp.MustCompile(`^[0-9a-f]{32}$`)
	indexNames  = regexp.MustCompile(`^[0-9a-f]{32}\.dsi(\.partial[0-9]*)?$`)
)

// OpenCache prepares a cache folder, and returns its cache of data, which is nil
// if size is 0. A folder that cannot be used costs only speed, and a warning.
func OpenCache(cacheDir string, size int64, log *slog.Logger) (disk *cache.Disk, usable bool) {
	if cacheDir == "" {
		return nil, false
	}
	blocks := filepath.Join(cacheDir, blocksFolder)
	indexes := filepath.Join(cacheDir, indexesFolder)
	if err := errors.Join(cache.MakePrivate(blocks), cache.MakePrivate(indexes)); err != nil {
		log.Warn("running without a cache; choose another folder with --cache-dir", "error", err)
		return nil, false
	}
	if size > 0 {
		disk = cache.NewDisk(blocks, size, log)
		disk.LeaveRoom(func() int64 { return cache.Claimed(indexes) })
	}
	return disk, true
}

// evictableLimit is the room for indexes that arose as a side effect. Data makes
// way for them up to half of the cache, since an index saves a whole scan. Where
// the cache of data is tiny or off, they still get a useful amount.
func evictableLimit(cacheSize int64) int64 {
	if cacheSize == 0 {
		return 1 << 30
	}
	return max(cacheSize/2, 16<<20)
}

// isEvictable reports whether a file is an unfinished index, or a marked one.
func isEvictable(path string, mode fs.FileMode) bool {
	return mode&index.Evictable != 0 || !strings.HasSuffix(path, index.Suffix)
}

// evictable narrows a listing to what may be evicted, and the folders that hold
// nothing else.
func evictable(all cache.Listing) cache.Listing {
	some := cache.Listing{Folders: all.Folders}
	for _, file := range all.Files {
		if isEvictable(file.Path, file.Mode) {
			some.Files = append(some.Files, file)
		} else {
			delete(some.Folders, filepath.Dir(file.Path))
		}
	}
	return some
}

// evict deletes the least recently used of the evictable indexes in dir, down to
// size bytes, and returns how many are left. It spares the newest, those used
// within grace, and those that a scan is writing.
func evict(dir string, size int64, grace time.Duration) (int64, error) {
	all, err := cache.List(dir, folderNames, indexNames)
	if err != nil {
		return 0, err
	}
	table := filepath.Join(dir, rowsName)
	some := evictable(all)
	rows := cache.Allocated(table)
	// A table that grew under a larger limit cannot shrink, and would leave no room.
	if rows > size/2 {
		if err := os.Remove(table); err == nil {
			rows = 0
		}
	}
	slices.SortFunc(some.Files, func(a, b cache.File) int { return a.ModTime.Compare(b.ModTime) })
	left, err := some.Shrink(size-rows, func(file cache.File) bool {
		return file == some.Files[len(some.Files)-1] || isWanted(file.Path, grace)
	})
	return left + rows, err
}

// isWanted looks at a file afresh, since it may have been used or made permanent
// while a large folder was being listed.
func isWanted(path string, grace time.Duration) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !isEvictable(path, info.Mode()) {
		return true
	}
	if time.Since(info.ModTime()).Abs() < grace {
		return true
	}
	// A scan holds a lock on the index that it is writing.
	err = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	return errors.Is(err, unix.EWOULDBLOCK)
}

func trim(dir string, size int64) error {
	left, err := evict(dir, size, 0)
	if err != nil {
		return err
	}
	return cache.Record(dir, left)
}

// Usage is the room that a cache folder takes on disk, as du counts it.
type Usage struct {
	DataBytes, DataFiles   int64
	IndexBytes, IndexFiles int64 // with unfinished indexes and tables of rows
	EvictableBytes         int64 // the part of IndexBytes that arose as a side effect
	TotalBytes             int64 // with the two top folders and their ledgers
}

// Inspect measures a cache folder.
func Inspect(cacheDir string) (Usage, error) {
	blocks := filepath.Join(cacheDir, blocksFolder)
	dir := filepath.Join(cacheDir, indexesFolder)
	segments, err := cache.Segments(blocks)
	if err != nil {
		return Usage{}, err
	}
	indexes, err := cache.List(dir, folderNames, indexNames)
	usage := Usage{DataBytes: segments.Size(), IndexBytes: indexes.Size(), IndexFiles: int64(len(indexes.Files))}
	for _, file := range segments.Files {
		if file.Size > 0 { // an empty one is only a marker
			usage.DataFiles++
		}
	}
	usage.EvictableBytes = evictable(indexes).Size() + cache.Allocated(filepath.Join(dir, rowsName))
	for _, table := range []string{rowsName, permanentRowsName} {
		size := cache.Allocated(filepath.Join(dir, table))
		usage.IndexBytes += size
		if size > 0 {
			usage.IndexFiles++
		}
	}
	usage.TotalBytes = usage.DataBytes + usage.IndexBytes
	for _, top := range []string{blocks, dir} {
		usage.TotalBytes += cache.Allocated(top) + cache.Allocated(filepath.Join(top, cache.LedgerName))
	}
	return usage, err
}

// Prune evicts what a cache of size bytes has no room for. With a size of 0 that
// is all data and no index. If asked to, it deletes all indexes too, permanent
// ones included. It is safe beside running mounts.
func Prune(cacheDir string, size int64, indexes bool) error {
	dir := filepath.Join(cacheDir, indexesFolder)
	_, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case indexes:
		err = removeIndexes(dir)
	case size > 0:
		err = trim(dir, evictableLimit(size))
	}
	dataSize := size - min(cache.Claimed(dir), size/2)
	return errors.Join(err, cache.Prune(filepath.Join(cacheDir, blocksFolder), dataSize))
}

func removeIndexes(dir string) error {
	all, err := cache.List(dir, folderNames, indexNames)
	if err != nil {
		return err
	}
	for _, name := range []string{rowsName, permanentRowsName, cache.LedgerName} {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_, err = all.Shrink(0, nil)
	return err
}

// roomyDisk is enough free space for any scratch file but a huge archive's.
const roomyDisk = 2 << 30

// Scratch returns a temporary file that has no name. It is in the cache folder,
// unless that is short of space and the system's temporary folder has more.
func (s *shared) Scratch() (*os.File, error) {
	dir := os.TempDir()
	if s.local != nil {
		if free := freeSpace(s.local.dir); free >= roomyDisk || free >= freeSpace(dir) {
			dir = s.local.dir
		}
	}
	file, err := os.CreateTemp(dir, "dsfs-scratch")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// freeSpace returns how many bytes can be written in dir.
func freeSpace(dir string) uint64 {
	var stat unix.Statfs_t
	if unix.Access(dir, unix.W_OK) != nil || unix.Statfs(dir, &stat) != nil {
		return 0
	}
	return stat.Bavail * uint64(stat.Bsize)
}

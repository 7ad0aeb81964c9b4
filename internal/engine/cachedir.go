package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
)

// The cache folder may hold other things of the user's, so all that dsfs
// writes goes into two folders that are plainly its own.
const (
	blocksFolder  = "dsfs-blocks"
	indexesFolder = "dsfs-indexes"
)

var indexNames = regexp.MustCompile(`^[0-9a-f]{32}/[0-9a-f]{32}\.dsi(\.partial[0-9]*)?$`)

// openCacheDir leaves the engine without a cache if the folder cannot be used,
// which costs only speed.
func (c *core) openCacheDir() {
	if c.options.CacheDir == "" {
		return
	}
	blocks, indexes := filepath.Join(c.options.CacheDir, blocksFolder), filepath.Join(c.options.CacheDir, indexesFolder)
	if err := errors.Join(cache.MakePrivate(blocks), cache.MakePrivate(indexes)); err != nil {
		c.log.Warn("running without a cache; choose another folder with --cache-dir", "error", err)
		return
	}
	c.indexDir = indexes
	if c.options.CacheSize > 0 && !c.options.Verify {
		c.disk = cache.NewDisk(blocks, c.options.CacheSize, c.log)
	}
}

// indexPath returns the place of a file's index in the cache folder, which is
// laid out like an index store. It is empty if there is no such folder.
func (c *core) indexPath(id tree.ID) string {
	if c.indexDir == "" {
		return ""
	}
	return filepath.Join(c.indexDir, index.KeyOf(id.Folder).String(), index.KeyOf(id.Name).FileName())
}

// roomyDisk is enough free space for any scratch file but a huge archive's.
const roomyDisk = 2 << 30

// Scratch returns a temporary file that has no name: in the cache folder,
// unless that is short of space and the system's folder has more.
func (e *Engine) Scratch() (*os.File, error) {
	dir := e.indexDir
	if free := freeSpace(dir); free < roomyDisk && free < freeSpace(os.TempDir()) {
		dir = os.TempDir()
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

// Usage is what a cache folder holds.
type Usage struct{ DataBytes, DataFiles, IndexBytes, IndexFiles int64 }

// Inspect measures a cache folder.
func Inspect(cacheDir string) (Usage, error) {
	segments, err := cache.Segments(filepath.Join(cacheDir, blocksFolder))
	if err != nil {
		return Usage{}, err
	}
	indexes, err := cache.Files(filepath.Join(cacheDir, indexesFolder), indexNames)
	return Usage{totalSize(segments), int64(len(segments)), totalSize(indexes), int64(len(indexes))}, err
}

func totalSize(files []cache.File) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}

// Prune evicts cached data down to size bytes, and deletes the indexes if
// asked to. It is safe beside running mounts.
func Prune(cacheDir string, size int64, indexes bool) error {
	if err := cache.Prune(filepath.Join(cacheDir, blocksFolder), size); err != nil || !indexes {
		return err
	}
	files, err := cache.Files(filepath.Join(cacheDir, indexesFolder), indexNames)
	for _, file := range files {
		if err := os.Remove(file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		_ = os.Remove(filepath.Dir(file.Path)) // succeeds once it is empty
	}
	return err
}

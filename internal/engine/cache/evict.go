package cache

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// inUseFor is how long after its last use a file counts as being read.
const inUseFor = 5 * time.Second

var (
	segmentFolders = regexp.MustCompile(`^[0-9a-f]{2}$`)
	segmentNames   = regexp.MustCompile(`^[0-9a-f]{32}\.[0-9]+$`)
)

// Segments lists the files of the Disk in dir.
func Segments(dir string) (Listing, error) { return List(dir, segmentFolders, segmentNames) }

// evict deletes segments until at most size bytes are left, and returns how
// many are. The least recently used go first, but those of a file that is being
// read go after all others: its oldest segments may be the next that it needs.
func evict(dir string, size int64) (int64, error) {
	segments, err := Segments(dir)
	if err != nil {
		return 0, err
	}
	nameOf := func(segment File) string { return strings.TrimSuffix(segment.Path, filepath.Ext(segment.Path)) }
	inUse := map[string]int{}
	for _, segment := range segments.Files {
		if time.Since(segment.ModTime) < inUseFor {
			inUse[nameOf(segment)] = 1
		}
	}
	slices.SortFunc(segments.Files, func(a, b File) int {
		return cmp.Or(inUse[nameOf(a)]-inUse[nameOf(b)], a.ModTime.Compare(b.ModTime))
	})
	return segments.Shrink(size, nil)
}

// Prune shrinks the Disk in dir to size bytes. It is safe beside running mounts.
func Prune(dir string, size int64) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	left, err := evict(dir, size)
	if err != nil {
		return err
	}
	return Record(dir, left)
}

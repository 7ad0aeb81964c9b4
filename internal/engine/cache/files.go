package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"dsfs/internal/base/regular"
)

// pageSize is the unit in which a usual filesystem gives out room.
const pageSize = 4096

// Footprint is the room that size bytes are expected to take.
func Footprint(size int64) int64 { return (size + pageSize - 1) / pageSize * pageSize }

// Allocated returns the room that a file or folder itself takes, as du counts
// it, or 0 if there is none.
func Allocated(path string) int64 {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return allocated(info)
}

func allocated(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// File is one of dsfs's own files in a cache folder.
type File struct {
	Path    string
	Size    int64 // allocated
	Mode    fs.FileMode
	ModTime time.Time
}

// Listing is dsfs's own files one folder down from some folder.
type Listing struct {
	Files   []File
	Folders map[string]int64 // allocated bytes, by path
}

// List finds the regular files whose names match, in the subfolders of dir
// whose names match. A dir that does not exist has none.
func List(dir string, folders, files *regexp.Regexp) (Listing, error) {
	listing := Listing{Folders: map[string]int64{}}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return listing, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() || !folders.MatchString(entry.Name()) {
			continue
		}
		folder := filepath.Join(dir, entry.Name())
		before := len(listing.Files)
		children, _ := os.ReadDir(folder) // another process may have removed it
		for _, child := range children {
			info, err := child.Info()
			if err != nil || !info.Mode().IsRegular() || !files.MatchString(child.Name()) {
				continue
			}
			path := filepath.Join(folder, child.Name())
			listing.Files = append(listing.Files, File{path, allocated(info), info.Mode(), info.ModTime()})
		}
		if len(listing.Files) > before || len(children) == 0 {
			listing.Folders[folder] = Allocated(folder)
		}
	}
	return listing, err
}

// Size returns the room that the files and their folders take.
func (l Listing) Size() (size int64) {
	for _, file := range l.Files {
		size += file.Size
	}
	for _, folder := range l.Folders {
		size += folder
	}
	return size
}

// Shrink deletes files in order, and the folders that this empties, until at
// most size bytes are left. It skips files for which spare, unless nil, is true.
func (l Listing) Shrink(size int64, spare func(File) bool) (left int64, err error) {
	left = l.Size()
	children := map[string]int{}
	for _, file := range l.Files {
		children[filepath.Dir(file.Path)]++
	}
	removeIfEmpty := func(folder string) {
		if size, listed := l.Folders[folder]; listed && children[folder] == 0 {
			_ = os.Remove(folder) // fails if it holds anything else
			left -= size
		}
	}
	for folder := range l.Folders {
		removeIfEmpty(folder)
	}
	for _, file := range l.Files {
		if left <= size && size > 0 {
			break
		}
		if spare != nil && spare(file) {
			continue
		}
		if err := removeIfThere(file.Path); err != nil {
			return left, err
		}
		left -= file.Size
		children[filepath.Dir(file.Path)]--
		removeIfEmpty(filepath.Dir(file.Path))
	}
	return left, nil
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// create opens a file with flags, making it and its folder if need be.
func create(path string, flags int, mode uint32) (file *os.File, madeFolder bool, err error) {
	// An eviction may remove the new folder while it is still empty.
	for range 3 {
		file, err = regular.Open(path, flags|unix.O_CREAT, mode)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, false, err
		}
		madeFolder = true
	}
	return file, madeFolder, err
}

package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"dsfs/internal/store"
)

// List implements store.Store. It leaves out what holds no data of its own:
// pipes, devices, sockets, links back to a folder above, and unfinished Puts.
func (Store) List(ctx context.Context, url string) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		if err := list(ctx, pathOf(url), yield); err != nil {
			yield(store.Entry{}, cause(err))
		}
	}
}

func list(ctx context.Context, path string, yield func(store.Entry, error) bool) error {
	folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	for ctx.Err() == nil {
		children, err := folder.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, child := range children {
			entry, listed, err := entryOf(path, child)
			if err != nil {
				return err
			}
			if listed && !yield(entry, nil) {
				return nil
			}
		}
	}
	return ctx.Err()
}

func entryOf(folder string, child fs.DirEntry) (entry store.Entry, listed bool, err error) {
	entry.Name = child.Name()
	path := store.Join(folder, entry.Name)
	isLink := child.Type() == fs.ModeSymlink
	info, err := settledStat(path)
	if err != nil && isLink {
		// A shard behind a broken link must fail when read, not go missing.
		if info, err = os.Lstat(path); err == nil {
			entry.Object = describe(path, info)
			return entry, true, nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return entry, false, nil // deleted meanwhile
	case err != nil:
		return entry, false, err
	case info.IsDir():
		entry.Folder = true
		return entry, !isLink || !isAbove(info, folder), nil
	}
	entry.Object = describe(path, info)
	return entry, info.Mode().IsRegular() && !strings.HasPrefix(entry.Name, unfinishedPrefix), nil
}

// isAbove reports whether target is folder or one of the folders on its path.
func isAbove(target fs.FileInfo, folder string) bool {
	for {
		if info, err := os.Stat(folder); err == nil && os.SameFile(info, target) {
			return true
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			return false
		}
		folder = parent
	}
}

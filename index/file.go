package index

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	// Evictable is the mode bit of an index file that may be deleted to make room.
	// The modification time of such a file says when it was last read.
	Evictable = fs.ModeSticky

	touchAfter = 10 * time.Second
)

// OpenFile is Open for a local file. It keeps no descriptor.
func OpenFile(ctx context.Context, path string, id Identity) (*Index, error) {
	file, size, err := openAndTouch(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	ix, err := Open(ctx, SourceOf(file), size, id)
	if err == nil {
		ix.source = fileSource(path)
	}
	return ix, err
}

// SourceOf returns a Source that reads r.
func SourceOf(r io.ReaderAt) Source {
	return func(_ context.Context, p []byte, off int64) error {
		n, err := r.ReadAt(p, off)
		switch {
		case n == len(p):
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("%w: it is cut short", ErrDamaged)
		default:
			return fmt.Errorf("%w: %s", ErrUnreadable, err.Error())
		}
	}
}

func fileSource(path string) Source {
	return func(ctx context.Context, p []byte, off int64) error {
		file, _, err := openAndTouch(path)
		if err != nil {
			return fmt.Errorf("%w: %s", ErrUnreadable, err.Error())
		}
		defer file.Close()
		return SourceOf(file)(ctx, p, off)
	}
}

func openAndTouch(path string) (file *os.File, size int64, err error) {
	if file, err = os.Open(path); err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	if info.Mode()&Evictable != 0 && time.Since(info.ModTime()) > touchAfter {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // only steers eviction
	}
	return file, info.Size(), nil
}

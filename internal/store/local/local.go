// Package local is the store of this machine's files. A URL is a path, with or
// without file:// before it. Symbolic links are followed, and only regular
// files are ever opened. Errors give only the cause.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

// clockTick bounds the step of the clock that stamps files. Two writes within
// one step get the same times.
const clockTick = 11 * time.Millisecond

var errSpecial = store.Explain(fault.ErrUnsupported, "not a regular file: pipes and devices cannot be read at an offset, so save the data to a file first")

// Store implements store.Store.
type Store struct{}

// Key is the absolute path.
func (Store) Key(url string) string { return pathOf(url) }

func pathOf(url string) string {
	if store.Scheme(url) == "file" {
		url = url[len("file://"):]
		if strings.HasPrefix(url, "localhost/") {
			url = url[len("localhost"):]
		}
	}
	if !filepath.IsAbs(url) {
		// Not filepath.Abs, which would drop a final slash and misread link/..
		if dir, err := os.Getwd(); err == nil {
			return store.Join(dir, strings.TrimPrefix(url, "./"))
		}
	}
	return url
}

// Stat implements store.Store.
func (Store) Stat(_ context.Context, url string) (store.Object, error) {
	path := pathOf(url)
	info, err := settledStat(path)
	if err == nil {
		err = checkRegular(info)
	}
	if err != nil {
		return store.Object{}, cause(err)
	}
	return describe(path, info), nil
}

// settledStat waits out the tick in which a file was last written, so that any
// later write changes its version.
func settledStat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return info, err
	}
	if age := time.Since(changeTime(info)); age >= 0 && age < clockTick {
		time.Sleep(clockTick - age)
	}
	return info, nil
}

func checkRegular(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return store.ErrFolder
	case !info.Mode().IsRegular():
		return errSpecial
	}
	return nil
}

func describe(path string, info fs.FileInfo) store.Object {
	return store.Object{URL: path, Version: version(info), Size: info.Size(), ModTime: info.ModTime(), Local: true}
}

// version holds the change time because programs such as rsync restore the
// modification time. It lacks the device, which differs between NFS clients.
func version(info fs.FileInfo) string {
	return fmt.Sprintf("%x-%x-%x-%x", info.Size(), info.ModTime().UnixNano(), changeTime(info).UnixNano(), info.Sys().(*syscall.Stat_t).Ino)
}

// cause strips the path, which the router adds to every error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return store.Explain(fs.ErrNotExist, "not a folder")
	}
	return err
}

// Open implements store.Store.
func (Store) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	info, err := os.Stat(object.URL)
	if errors.Is(cause(err), fs.ErrNotExist) {
		if target, err := os.Readlink(object.URL); err == nil {
			return nil, store.Explain(store.ErrDeleted, "a link to %s, which does not exist", target)
		}
		return nil, store.ErrDeleted
	}
	if err != nil {
		return nil, cause(err)
	}
	if version(info) != object.Version {
		return nil, fault.ErrChanged
	}
	// O_NONBLOCK, lest a pipe has just taken the file's place.
	file, err := os.OpenFile(object.URL, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, cause(err)
	}
	return &reader{ctx, file, object.Version, off, off + n}, nil
}

type reader struct {
	ctx      context.Context
	file     *os.File
	version  string
	off, end int64
}

// Read checks the version after reading, so bytes written meanwhile never pass.
func (r *reader) Read(p []byte) (int, error) {
	if r.off == r.end {
		return 0, io.EOF
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, readErr := r.file.ReadAt(p[:min(int64(len(p)), r.end-r.off)], r.off)
	info, err := r.file.Stat()
	switch {
	case errors.Is(err, syscall.ESTALE), err == nil && (version(info) != r.version || errors.Is(readErr, io.EOF)):
		return 0, fault.ErrChanged
	case err != nil:
		return 0, cause(err)
	case readErr != nil:
		return 0, cause(readErr)
	}
	r.off += int64(n)
	return n, nil
}

func (r *reader) Close() error { return r.file.Close() }

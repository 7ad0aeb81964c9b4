package index

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// PartialSuffix ends the name of an index that is still being written.
const PartialSuffix = ".partial"

// folderSize is the room that a new folder takes on a usual filesystem.
const folderSize = 4096

// spool holds a growing index: in its partial file if it can, else in a file
// with no name, and in memory whatever no file has taken. So a full or
// read-only disk does not stop a scan, and a tiny index costs no descriptor.
type spool struct {
	path      string // of the finished index; empty if it is not to be kept
	scratch   func() (*os.File, error)
	charge    func(bytes int64) // is told before the partial file grows
	evictable bool

	mu      sync.RWMutex
	file    *os.File
	named   bool // file is the partial file, and locked
	written int64
	tail    []byte
	closed  bool
}

// claim opens and locks the partial file, unless another process has it.
func (s *spool) claim(flags int) bool {
	if s.path == "" {
		return false
	}
	partial := s.path + PartialSuffix
	open := func() (*os.File, error) { return os.OpenFile(partial, os.O_RDWR|flags, 0o600) }
	file, err := open()
	if errors.Is(err, fs.ErrNotExist) && flags&os.O_CREATE != 0 {
		s.charge(folderSize)
		file, err = s.inFolder(open)
	}
	if err != nil {
		return false
	}
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	// Its last holder may have finished and renamed it before letting go.
	if err != nil || !isAt(file, partial) {
		file.Close()
		return false
	}
	s.file = file
	s.named = true
	return true
}

// inFolder makes the index's folder, and a file in it. An eviction may remove the
// folder while it is still empty.
func (s *spool) inFolder(create func() (*os.File, error)) (file *os.File, err error) {
	for range 3 {
		if err = os.MkdirAll(filepath.Dir(s.path), 0o700); err == nil {
			file, err = create()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, err
}

func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}

// append adds data and returns its offset.
func (s *spool) append(data ...[]byte) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	offset := s.written + int64(len(s.tail))
	for _, part := range data {
		s.tail = append(s.tail, part...)
	}
	return offset
}

// buffered returns how many bytes are only in memory.
func (s *spool) buffered() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.tail)
}

// flush moves what it can from memory to the file.
func (s *spool) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return os.ErrClosed
	}
	if s.file == nil {
		var err error
		claimed := s.claim(os.O_CREATE)
		if claimed {
			err = s.file.Truncate(0)
		} else {
			s.file, err = s.scratch()
		}
		if err != nil {
			return err
		}
	}
	if s.named {
		s.charge(int64(len(s.tail)))
	}
	_, err := s.file.WriteAt(s.tail, s.written)
	if err != nil && s.named {
		if moveErr := s.moveToScratch(); moveErr != nil {
			return err
		}
		_, err = s.file.WriteAt(s.tail, s.written)
	}
	if err != nil {
		return err
	}
	s.written += int64(len(s.tail))
	s.tail = nil
	return nil
}

// moveToScratch leaves a partial file whose disk has filled up.
func (s *spool) moveToScratch() error {
	file, err := s.scratch()
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, io.NewSectionReader(s.file, 0, s.written)); err != nil {
		file.Close()
		return err
	}
	s.file.Close()
	s.file = file
	s.named = false
	return nil
}

// readAt is a Source.
func (s *spool) readAt(ctx context.Context, p []byte, off int64) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if off+int64(len(p)) > s.written+int64(len(s.tail)) {
		return fmt.Errorf("%w: a record lies past the end", ErrDamaged)
	}
	inFile := max(s.written-off, 0)
	stored := p[:min(int64(len(p)), inFile)]
	copy(p[len(stored):], s.tail[max(off-s.written, 0):])
	switch {
	case len(stored) == 0:
		return nil
	case s.file == nil && !s.closed:
		return fileSource(s.path)(ctx, stored, off)
	}
	if _, err := s.file.ReadAt(stored, off); err != nil {
		return fmt.Errorf("%w: %s", ErrUnreadable, err.Error())
	}
	return nil
}

// publish puts the finished index in its place.
func (s *spool) publish() error {
	if s.path == "" {
		return nil
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.named || !isAt(s.file, s.path+PartialSuffix) {
		return s.copyIntoPlace()
	}
	if err := s.moveIntoPlace(s.file); err != nil {
		return err
	}
	s.file.Close()
	s.file = nil
	s.named = false
	return nil
}

// copyIntoPlace publishes an index whose partial file another process had, or
// which was pruned meanwhile.
func (s *spool) copyIntoPlace() error {
	copied, err := s.inFolder(func() (*os.File, error) {
		return os.CreateTemp(filepath.Dir(s.path), filepath.Base(s.path)+PartialSuffix)
	})
	if err != nil {
		return err
	}
	defer os.Remove(copied.Name())
	defer copied.Close()
	_ = unix.Flock(int(copied.Fd()), unix.LOCK_EX|unix.LOCK_NB) // only keeps eviction away
	s.charge(s.written)
	if _, err := io.Copy(copied, io.NewSectionReader(s.file, 0, s.written)); err != nil {
		return err
	}
	return s.moveIntoPlace(copied)
}

// moveIntoPlace renames a finished index. One that replaces a permanent index is
// permanent too. That is decided last, as another process may be finishing the
// same scan.
func (s *spool) moveIntoPlace(file *os.File) error {
	mode := fs.FileMode(0o600)
	old, err := os.Stat(s.path)
	replacesPermanent := err == nil && old.Mode()&Evictable == 0
	if s.evictable && !replacesPermanent {
		mode |= Evictable
	}
	_ = file.Chmod(mode) // without the mark it stays
	return os.Rename(file.Name(), s.path)
}

// close lets go of the file, and deletes a partial one if asked to.
func (s *spool) close(discard bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if discard {
		s.removePartial()
	}
	if s.file != nil {
		s.file.Close()
	}
	s.named = false
	s.closed = true
}

// detach deletes the partial file, and goes on with no path.
func (s *spool) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removePartial()
	s.path = ""
	s.named = false
}

func (s *spool) removePartial() {
	if s.named && isAt(s.file, s.path+PartialSuffix) {
		_ = os.Remove(s.path + PartialSuffix) // if it stays, it is checked again
		_ = os.Remove(filepath.Dir(s.path))   // succeeds if it is empty
	}
}

//go:build linux

package fs

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	// testID is the inode of the self-test's file. The table never counts so far.
	testID = 1 << 62
	// testSize is that file's true size.
	testSize = 12345
	// testTime bounds a lookup's wait for the self-test. A kernel that allows one
	// lookup at a time in a folder makes the self-test wait for that lookup.
	testTime = time.Second
)

// selfTest takes a made-up cold file through placeholders and settling, to see
// that this kernel does all that they rest on. Version numbers cannot tell:
// vendors backport, and sandboxes imitate.
type selfTest struct {
	done      chan struct{}
	passed    bool // set before done is closed
	known     atomic.Bool
	sawHandle atomic.Bool
}

// allowsColdFiles reports whether the kernel may be told of a file before its
// size is known. If not, it is never given any size but the true one, which
// needs nothing special of it.
func (fs *fileSystem) allowsColdFiles() bool {
	if !isClosed(fs.test.done) {
		select {
		case <-fs.test.done:
		case <-time.After(testTime):
			return false
		}
	}
	return fs.test.passed
}

// finishTest records what, if anything, is missing.
func (fs *fileSystem) finishTest(missing error) {
	if missing != nil {
		fs.files.Log().Warn("using exact sizes, whatever --sizes and @stream say: opening or stat of a cold file waits for its scan; `dsfs index` avoids that", "because", missing.Error())
	}
	fs.test.passed = missing == nil
	close(fs.test.done)
}

// testKernel makes calls into the mount, so it must run on one of fs.threads.
func (fs *fileSystem) testKernel() error {
	path := filepath.Join(fs.point.dir, fs.testName(false))
	var shown unix.Stat_t
	if err := unix.Stat(path, &shown); err != nil {
		return fmt.Errorf("the kernel does not let the daemon invalidate an inode: %w", err)
	}
	if shown.Size != 0 {
		return errors.New("the kernel does not pass the daemon's answer to stat on")
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("the daemon cannot open a file in its mount: %w", err)
	}
	defer unix.Close(fd)
	holds := func(size uint64) bool {
		var held unix.Statx_t
		err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_SIZE, &held)
		return err == nil && held.Size == size
	}
	// Linux has done this since commit 5ddd9ced9aef, of 2020.
	err = unix.Fstat(fd, &shown)
	passedOn := err == nil && shown.Size == 0
	if !passedOn || !holds(coldSize) {
		return errors.New("the kernel adopts attributes that were invalidated while it asked for them, or statx cannot show that it does not")
	}
	fs.test.sawHandle.Store(false)
	end, err := unix.Seek(fd, 0, io.SeekEnd)
	reachedEnd := err == nil && end == coldSize
	if !reachedEnd || !fs.test.sawHandle.Load() {
		return errors.New("the kernel does not tell the daemon when it seeks from the end")
	}
	fs.test.known.Store(true)
	fs.notify(testID)
	err = fs.lookUpAlias(fs.testName(true), testSize)
	if err != nil || !holds(testSize) {
		return errors.New("the kernel does not adopt a size from a lookup")
	}
	return nil
}

// testName gives one of the two names of the self-test's file.
func (fs *fileSystem) testName(second bool) string {
	if second {
		return fs.aliasPrefix + "test2"
	}
	return fs.aliasPrefix + "test1"
}

func (fs *fileSystem) isTestName(name string) bool {
	if !strings.HasPrefix(name, fs.aliasPrefix) {
		return false // as for nearly all, with no allocation
	}
	return name == fs.testName(false) || name == fs.testName(true)
}

func (fs *fileSystem) describeTest(attr *fuse.Attr) {
	*attr = fuse.Attr{Ino: testID, Mode: unix.S_IFREG | 0o444, Nlink: 1, Owner: fs.owner, Size: coldSize}
	if fs.test.known.Load() {
		attr.Size = testSize
	}
}

// testPlaceholder answers a GETATTR as placeholder does.
func (fs *fileSystem) testPlaceholder(in *fuse.GetAttrIn, attr *fuse.Attr) fuse.Status {
	fs.test.sawHandle.Store(in.Flags()&fuse.FUSE_GETATTR_FH != 0)
	fs.describeTest(attr)
	attr.Size = 0
	return fs.notify(testID)
}

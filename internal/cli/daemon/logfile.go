package daemon

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	// logMegabytes is the size at which a log is rotated. One older log is kept.
	logMegabytes = 5
	// logLifetime is how long the log of a mount point that is no longer used is kept.
	logLifetime = 30 * 24 * time.Hour
)

// LogPath names the log of a mount point. Machines may share a home folder, so
// the name depends on the host too.
func LogPath(folder, mountPoint string) string {
	host, _ := os.Hostname()
	sum := sha256.Sum256([]byte(host + "\x00" + mountPoint))
	return filepath.Join(folder, fmt.Sprintf("mount-%x.log", sum[:6]))
}

// RemoveOldLogs deletes the logs in folder that have long been left alone, since
// jobs that mount on temporary folders would otherwise pile them up.
func RemoveOldLogs(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		ours, _ := filepath.Match("mount-*.log", entry.Name())
		info, err := entry.Info()
		old := err == nil && time.Since(info.ModTime()) > logLifetime
		if ours && old {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// OpenLog opens a private log of limited size, for appending.
func OpenLog(path string) (io.WriteCloser, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Rotating /dev/null or /dev/stderr would rename it.
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return file, nil
	}
	rotating := &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: 1}
	return &logFile{rotating: rotating, current: info}, file.Close()
}

// logFile writes to whichever file has the log's name. That changes when the log
// is rotated, and when another process deletes the log of a mount that has been quiet.
type logFile struct {
	mu       sync.Mutex
	rotating *lumberjack.Logger
	current  os.FileInfo // of the file that was written last
}

func (l *logFile) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	named, _ := os.Stat(l.rotating.Filename)
	if !os.SameFile(named, l.current) {
		_ = l.rotating.Close() // its next write opens the name again
	}
	n, err := l.rotating.Write(p)
	l.follow()
	return n, err
}

// follow notes a new file. If standard error went to the old one, as it does after
// Detach, it moves along, so that a crash report is not written to a deleted file.
func (l *logFile) follow() {
	named, err := os.Stat(l.rotating.Filename)
	if err != nil || os.SameFile(named, l.current) {
		return
	}
	stderr, _ := os.Stderr.Stat()
	if os.SameFile(stderr, l.current) {
		_ = reopen(os.Stderr, l.rotating.Filename, os.O_WRONLY|os.O_APPEND) // the log itself still works
	}
	l.current = named
}

func (l *logFile) Close() error { return l.rotating.Close() }

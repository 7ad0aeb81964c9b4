package daemon

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	return &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: 1}, file.Close()
}

package daemon

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALogIsPrivateAndLimited(t *testing.T) {
	path := LogPath(filepath.Join(t.TempDir(), "logs"), "/mnt")
	log, err := OpenLog(path)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for range 4 * logMegabytes {
		if _, err := log.Write(bytes.Repeat([]byte("x"), 1<<20)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Millisecond) // older logs are named by the millisecond
	}
	// Older logs are deleted in the background.
	var files []string
	for deadline := time.Now().Add(time.Minute); len(files) != 2; time.Sleep(10 * time.Millisecond) {
		if files, _ = filepath.Glob(filepath.Join(filepath.Dir(path), "*")); time.Now().After(deadline) {
			t.Fatalf("the logs are %q", files)
		}
	}
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Size() > logMegabytes<<20 || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %+v, %v", file, info, err)
		}
	}
}

func TestALogThatIsDeletedComesBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mount.log")
	log, err := OpenLog(path)
	check(t, err)
	defer log.Close()
	fmt.Fprint(log, "mounted")
	check(t, os.Remove(path))
	fmt.Fprint(log, "failed")
	if text, err := os.ReadFile(path); string(text) != "failed" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestACrashReportGoesToTheNewestLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mount.log")
	log, err := OpenLog(path)
	check(t, err)
	defer log.Close()
	detached, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer detached.Close()
	original := os.Stderr
	defer func() { os.Stderr = original }()
	os.Stderr = detached

	for range logMegabytes + 1 {
		_, err := log.Write(make([]byte, 1<<20))
		check(t, err)
	}
	fmt.Fprint(os.Stderr, "panic")
	if text, err := os.ReadFile(path); !bytes.HasSuffix(text, []byte("panic")) {
		t.Errorf("the report is not at the end of the log: %v", err)
	}
}

func TestRemoveOldLogs(t *testing.T) {
	folder := t.TempDir()
	old, recent, foreign := LogPath(folder, "/a"), LogPath(folder, "/b"), filepath.Join(folder, "notes.log")
	for path, age := range map[string]time.Duration{old: 2 * logLifetime, recent: logLifetime / 2, foreign: 2 * logLifetime} {
		if os.WriteFile(path, nil, 0o600) != nil || os.Chtimes(path, time.Time{}, time.Now().Add(-age)) != nil {
			t.Fatal("cannot make", path)
		}
	}
	RemoveOldLogs(folder)
	for path, kept := range map[string]bool{old: false, recent: true, foreign: true} {
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("%s: kept is not %v", path, kept)
		}
	}
}

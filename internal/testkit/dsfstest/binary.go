package dsfstest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Binary returns the path of the dsfs program under test: $DSFS_TEST_BINARY,
// or else a build of the checkout.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("DSFS_TEST_BINARY"); path != "" {
		return path
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var findRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
})

// build keeps the program in one place, so that the first test package links
// it and the others find it up to date.
var build = sync.OnceValues(func() (string, error) {
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(root, "dist", "test")
	if err := errors.Join(os.MkdirAll(folder, 0o755), dependOnSources(root)); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	path := filepath.Join(folder, "dsfs")
	cmd := exec.Command("go", "build", "-ldflags=-w", "-o", path, "./cmd/dsfs")
	cmd.Dir = root
	// From the same file system, the new program replaces the old in one step.
	cmd.Env = append(os.Environ(), "GOTMPDIR="+folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build dsfs: %w\n%s", err, out)
	}
	return path, nil
})

// dependOnSources lists every source folder. go test notes what a test reads,
// and would otherwise reuse a result after the program had changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "dist") {
			return fs.SkipDir
		}
		return err
	})
}

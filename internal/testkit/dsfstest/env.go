// Package dsfstest runs the real dsfs program for end-to-end tests.
//
// An Env is one user on one machine: a working folder, a home with its own
// cache, no credentials, and no way out of loopback.
//
//	env := dsfstest.New(t)
//	env.Write("data/x.jsonl.gz", shard)
//	rows := env.Run("count", "./data")
//	mount := env.Mount("--sizes=exact", "./data")
//	last := mount.Shell("tail -n 1 x.jsonl")
//
// Every command has a deadline, whatever is still mounted is unmounted when the
// test ends, and a report from a program built with -race fails the test.
package dsfstest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Env is where a test runs programs.
type Env struct {
	Dir      string        // the working folder, empty at first
	Home     string        // $HOME
	CacheDir string        // the default --cache-dir, which is below Home
	Timeout  time.Duration // for each command

	t    testing.TB
	root string
	vars []string
}

// New makes an Env that lasts until the test ends.
func New(t testing.TB) *Env {
	t.Helper()
	binary := Binary(t)
	root := shortTempDir(t)
	e := &Env{
		Dir:      filepath.Join(root, "work"),
		Home:     filepath.Join(root, "home"),
		CacheDir: filepath.Join(root, "home", ".cache", "dsfs"),
		Timeout:  3 * time.Minute,
		t:        t,
		root:     root,
	}
	for _, name := range []string{"work", "home", "bin", "run", "tmp", "races"} {
		e.check(os.Mkdir(filepath.Join(root, name), 0o700))
	}
	e.check(os.Symlink(binary, e.program()))

	// Whatever a test has not pointed at a server of its own ends up here.
	deadEnd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "tests stay on loopback", http.StatusForbidden)
	}))
	t.Cleanup(deadEnd.Close)
	e.vars = []string{
		"PATH=" + filepath.Dir(e.program()) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + e.Home,
		"XDG_RUNTIME_DIR=" + filepath.Join(root, "run"),
		"TMPDIR=" + filepath.Join(root, "tmp"),
		"LC_ALL=C.UTF-8",
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(root, "races", "report"),
		"AWS_EC2_METADATA_DISABLED=true",
		"STORAGE_EMULATOR_HOST=" + deadEnd.Listener.Addr().String(),
		"HTTP_PROXY=" + deadEnd.URL,
		"HTTPS_PROXY=" + deadEnd.URL,
	}
	t.Cleanup(e.failOnRaces)
	t.Cleanup(e.unmountAll)
	return e
}

// Setenv sets a variable for the commands that follow.
func (e *Env) Setenv(name, value string) {
	e.vars = append(e.vars, name+"="+value)
}

// Path returns the absolute form of a path in the working folder.
func (e *Env) Path(name string) string {
	return filepath.Join(e.Dir, name)
}

// Write makes a file in the working folder, with its parents, and returns its
// absolute path.
func (e *Env) Write(name string, content []byte) string {
	e.t.Helper()
	path := e.Path(name)
	e.check(os.MkdirAll(filepath.Dir(path), 0o755))
	e.check(os.WriteFile(path, content, 0o644))
	return path
}

// Eventually waits until done reports true, and fails the test after Timeout.
func (e *Env) Eventually(what string, done func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(e.Timeout); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (e *Env) program() string {
	return filepath.Join(e.root, "bin", "dsfs")
}

func (e *Env) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *Env) failOnRaces() {
	reports, _ := filepath.Glob(filepath.Join(e.root, "races", "*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		e.t.Errorf("dsfs reported a race:\n%s", report)
	}
}

// shortTempDir leaves room for sockets, whose paths hold about 100 bytes.
func shortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "dsfs") //nolint:usetesting // t.TempDir spells out the test's name
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

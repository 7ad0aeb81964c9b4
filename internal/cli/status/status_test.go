//go:build linux

package status

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"dsfs/internal/base/mountpoint"
	"dsfs/internal/engine"
	"dsfs/internal/vfs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func busyMount(dir string) Mount {
	return Mount{
		Dir: dir, Sources: []string{"gs://bucket/a/"}, Log: "/var/log/dsfs.log", Started: time.Now(),
		Files: func() vfs.Stats {
			return vfs.Stats{
				Served:  3 << 30,
				Waiters: []vfs.Waiter{{PID: 42, Program: "python", Path: "a/00.jsonl", Need: vfs.NeedScan, Since: time.Now().Add(-75 * time.Second)}},
				Errors:  []vfs.Failure{{Path: "a/\x1b[2Jevil\n" + strings.Repeat("名", 90), Cause: "corrupt data", Time: time.Now(), Count: 1}},
			}
		},
		Engine: func() engine.Stats {
			return engine.Stats{
				Fetched: 1 << 30, Requests: 12, Hits: 3, Misses: 1, MemoryLimit: 512 << 20, DiskLimit: 10 << 30,
				Scans: []engine.Scan{{Source: "gs://bucket/a/00.jsonl.zst", Progress: 0.5, Decoded: 2 << 30, Left: 90 * time.Second}},
			}
		},
	}
}

// listen uses a folder whose path is too long for a socket's address.
func listen(t *testing.T) (dir, sockets string) {
	t.Helper()
	runtime := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	check(t, os.Mkdir(runtime, 0o700))
	t.Setenv("XDG_RUNTIME_DIR", runtime)
	dir, err := mountpoint.Resolve(t.TempDir())
	check(t, err)
	server, err := Listen(busyMount(dir))
	check(t, err)
	t.Cleanup(server.Close)
	return dir, filepath.Join(runtime, "dsfs")
}

func show(t *testing.T, options Options) string {
	t.Helper()
	var out bytes.Buffer
	check(t, Show(t.Context(), &out, options))
	return out.String()
}

func TestText(t *testing.T) {
	dir, _ := listen(t)
	text := show(t, Options{Dir: dir})
	contains(t, text, "gs://bucket/a/", "/var/log/dsfs.log", "1.0 GiB fetched in 12 requests, 3.0 GiB served", "75% hits",
		"python (pid 42), 1m15s, for the scan of a/00.jsonl", "dsfs index", "50%", "1m30s left", `\x1b[2Jevil\n`, "corrupt data")
	if strings.Count(text, "名") != 90 || strings.Contains(text, "\x1b") {
		t.Errorf("the name is cut or not escaped:\n%s", text)
	}
	for line := range strings.Lines(text) {
		if ansi.StringWidth(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestLongListsAreCutShort(t *testing.T) {
	p := page{width: 80}
	p.report(Report{Errors: make([]Error, maxItems+5)})
	contains(t, strings.Join(p.lines, "\n"), "and 5 more")
	if got := frame(p.lines, 80, 10); strings.Count(got, "\n") != 9 || !strings.Contains(got, "More below") {
		t.Errorf("the frame does not fit ten rows:\n%q", got)
	}
}

func TestJSON(t *testing.T) {
	dir, _ := listen(t)
	var reports []Report
	check(t, json.Unmarshal([]byte(show(t, Options{Dir: dir, JSON: true})), &reports))
	if len(reports) != 1 || reports[0].PID != os.Getpid() || reports[0].Waiters[0].Waited < 75 || reports[0].Cache.HitRate != 0.75 {
		t.Errorf("got %+v", reports)
	}
}

func TestJSONHasNoControlCharacters(t *testing.T) {
	const path = "a\u009b2J\x7f\x1b名"
	var out bytes.Buffer
	check(t, write(&out, []Report{{Errors: []Error{{Path: path}}}}, Options{JSON: true}, false))
	contains(t, out.String(), `"a\u009b2J\u007f\u001b名"`)
	var reports []Report
	check(t, json.Unmarshal(out.Bytes(), &reports))
	if got := reports[0].Errors[0].Path; got != path {
		t.Errorf("got %q", got)
	}
}

type writerFunc func(p []byte)

func (w writerFunc) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}

func TestWatchGivesALineEachTime(t *testing.T) {
	dir, _ := listen(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	lines := 0
	check(t, Show(ctx, writerFunc(func(p []byte) {
		if !json.Valid(p) || bytes.Count(p, []byte("\n")) != 1 {
			t.Errorf("not one line of JSON: %s", p)
		}
		if lines++; lines == 2 {
			stop()
		}
	}), Options{Dir: dir, JSON: true, Watch: true}))
	if lines != 2 {
		t.Errorf("got %d lines", lines)
	}
}

func TestFindingAMount(t *testing.T) {
	dir, _ := listen(t)
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(dir, link))
	for _, name := range []string{"", dir, dir + "/", dir + "/some/file", link, link + "/file"} {
		reports, err := Query(t.Context(), name)
		if !slices.ContainsFunc(reports, func(r Report) bool { return r.Dir == dir }) {
			t.Errorf("%q: got %v, %v", name, reports, err)
		}
	}
	if _, err := Query(t.Context(), dir+"x"); err == nil {
		t.Error("found a mount where there is none")
	}
}

func TestSocketsArePrivateAndStaleOnesGo(t *testing.T) {
	_, sockets := listen(t)
	stale, err := bind("/gone")
	check(t, err)
	check(t, stale.listener.Close())
	check(t, stale.folder.Close())
	_, err = Query(t.Context(), "")
	check(t, err)
	left, _ := filepath.Glob(sockets + "/*")
	if len(left) != 1 {
		t.Fatalf("left %q", left)
	}
	for _, path := range []string{sockets, left[0]} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others: %v", path, err)
		}
	}
	check(t, os.Chmod(sockets, 0o777))
	if _, err := bindIn(sockets, "x.sock"); err == nil {
		t.Error("used a folder that others can write to")
	}
}

func TestASilentDaemonIsReported(t *testing.T) {
	dir, _ := listen(t)
	silent, err := bind(dir + "-silent")
	check(t, err)
	defer silent.close()
	ctx, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	var out bytes.Buffer
	check(t, Show(ctx, &out, Options{Dir: dir + "-silent"}))
	contains(t, out.String(), fmt.Sprintf("pid %d is stopped or stuck", os.Getpid()))
}

func TestMetrics(t *testing.T) {
	server, err := ServeMetrics("127.0.0.1:0", busyMount("/mnt/private-name"))
	check(t, err)
	defer server.Close()
	get := func(path string) string {
		response, err := http.Get("http://" + server.Addr.String() + path)
		check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(t, err)
		return string(body)
	}
	page := get("/metrics")
	contains(t, page, "dsfs_store_requests_total 12\n", "dsfs_scans 1\n", "dsfs_waiting_programs 1\n", "go_goroutines")
	contains(t, get("/debug/pprof/goroutine?debug=1"), "goroutine profile")
	if strings.Contains(page, "private-name") || strings.Contains(get("/debug/pprof/cmdline"), os.Args[0]) {
		t.Error("a name or the command line is exposed")
	}
	if _, err := ServeMetrics(server.Addr.(*net.TCPAddr).String(), Mount{}); err == nil {
		t.Error("took an address that is in use")
	}

	manual, err := os.ReadFile("../../../docs/monitoring.md")
	check(t, err)
	for _, metric := range metrics {
		contains(t, string(manual), "`dsfs_"+metric.name+"`")
	}
}

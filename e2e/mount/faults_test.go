package mount_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

func TestBadShards(t *testing.T) {
	s := newSite(t)
	content := records(1, shardSize)
	zst, gz := zstdOf(t, content), gzipOf(t, content)
	flipped := slices.Clone(gz)
	flipped[len(gz)/2] ^= 4
	s.origin.Set("cut.zst", zst[:len(zst)-4])
	s.origin.Set("flipped.zst", flipped)
	s.origin.Set("page.zst", []byte("<html>Not here</html>\n"))
	s.origin.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/refused.zst" {
			return false
		}
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	m := s.Mount("--scan-ahead=false", s.origin.URL+"/{cut,flipped,page,missing,refused}.zst")
	for name, want := range map[string]struct{ message, cause string }{
		"cut":     {"Input/output error", "corrupt"},
		"flipped": {"Input/output error", "corrupt"},
		"page":    {"Input/output error", "corrupt"},
		"missing": {"No such file", "404"},
		"refused": {"Permission denied", "403"},
	} {
		for _, program := range []string{"cat", "wc -c", "tail -n 1", "stat", "grep -c id", python(t, "open(sys.argv[1]).read()")} {
			result := m.TryShell(program + " " + name + " > $TMPDIR/out")
			if result.Code == 0 || !strings.Contains(result.Stderr, want.message) {
				t.Errorf("%s %s: exit status %d, %q", program, name, result.Code, result.Stderr)
			}
		}
		cause := attr(t, m, "error", name)
		contains(t, cause, want.cause)
		contains(t, m.Log(), name, want.cause)
		contains(t, fmt.Sprint(s.status(m).Errors), cause)
		if attr(t, m, "state", name) == "indexed" {
			t.Errorf("%s claims to be indexed", name)
		}
	}

	s.origin.SetHook(nil)
	for _, name := range []string{"missing", "refused"} {
		s.origin.Set(name+".zst", zst)
		equal(t, name+", once mended", string(m.Read(name)), string(content))
		equal(t, "its error", attr(t, m, "error", name), "")
	}
}

func TestAnObjectReplacedWhileOpen(t *testing.T) {
	s := newSite(t)
	old, fresh := records(1, 48<<20), records(2, shardSize)
	m := s.Mount("--cache-size=0", s.origin.Set("f.zst", zstdOf(t, old)))
	file, err := os.Open(m.Path("f"))
	check(t, err)
	defer file.Close()
	start := make([]byte, 100)
	_, err = io.ReadFull(file, start)
	check(t, err)

	s.origin.Set("f.zst", zstdOf(t, fresh))
	rest, err := io.ReadAll(file)
	if got := append(start, rest...); !bytes.HasPrefix(old, got) || err == nil && len(got) < len(old) {
		t.Fatalf("read %d bytes that are not the old content: %v", len(got), err)
	}
	if err != nil {
		contains(t, err.Error(), "stale")
		contains(t, attr(t, m, "error", "f"), "changed")
		equal(t, "opened again", string(m.Read("f")), string(fresh))
	}
}

func TestSignalsDoNotDisturbAWait(t *testing.T) {
	s := newSite(t)
	content := records(1, shardSize)
	m := s.Mount(s.origin.Set("f.zst", zstdOf(t, content)))
	s.origin.SetFaults(webtest.Faults{Latency: 150 * time.Millisecond})
	got := m.Shell(python(t, `import signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
print(os.path.exists("f"), len(open("f").read()))
signal.setitimer(signal.ITIMER_REAL, 0)`))
	equal(t, "result", got, fmt.Sprintln("True", len(content)))
}

// start runs a script on the mount, and returns once status shows it waiting.
func (s *site) start(m *dsfstest.Mount, script string) (pid int, wait func() string) {
	var output bytes.Buffer
	cmd := s.Command("bash", "-c", `cd "$0"; exec `+script, m.Dir)
	cmd.Stdout, cmd.Stderr = &output, &output
	check(s.t, cmd.Start())
	s.Eventually(script+" to wait", func() bool {
		return strings.Contains(fmt.Sprint(s.status(m).Waiters), fmt.Sprint(" ", cmd.Process.Pid, " "))
	})
	return cmd.Process.Pid, func() string {
		return fmt.Sprint(cmd.Wait(), "\n", &output)
	}
}

func TestAnOutage(t *testing.T) {
	s := newSite(t)
	content := records(1, shardSize)
	s.Write("local.gz", gzipOf(t, []byte("near\n")))
	object := zstdOf(t, content)
	s.origin.Set("g.zst", object)
	s.origin.Set("f.zst", object)
	m := s.Mount("remote="+s.origin.URL+"/{f,g}.zst", "./local.gz")
	s.origin.Down()
	_, patient := s.start(m, "wc -c remote/g")
	for script, want := range map[string]string{
		"dd if=remote/f":                     "signal: interrupt",
		"tail remote/f":                      "signal: interrupt",
		python(t, `open("remote/f").read()`): "KeyboardInterrupt",
		python(t, `os.pread(os.open("remote/f", 0), 9, 3000000)`): "KeyboardInterrupt",
	} {
		pid, wait := s.start(m, script)
		check(t, syscall.Kill(pid, syscall.SIGINT))
		contains(t, wait(), want)
	}
	equal(t, "other files", m.Shell("cat local; ls -R | wc -l"), "near\n7\n")
	s.origin.Up()
	equal(t, "the reader that stayed", patient(), fmt.Sprintf("<nil>\n%d remote/g\n", len(content)))
}

func TestStatusExplainsAWaitAndTheScanThenStops(t *testing.T) {
	s := newSite(t)
	object := zstdOf(t, records(1, 64<<20))
	m := s.Mount(s.origin.Set("f.zst", object))
	s.origin.SetFaults(webtest.Faults{Rate: 200_000})
	pid, wait := s.start(m, "tail f")
	s.Eventually("the scan", func() bool { return len(s.status(m).Scans) == 1 })
	contains(t, s.Run("status", m.Dir), fmt.Sprintf("tail (pid %d)", pid), "the scan of f", "dsfs index", "decoded")
	s.Eventually("a line in the log", func() bool { return strings.Contains(m.Log(), "waiting for a scan") })
	contains(t, m.Log(), "tail", "dsfs index")

	check(t, syscall.Kill(pid, syscall.SIGKILL))
	wait()
	s.Eventually("the wait to end", func() bool { return len(s.status(m).Waiters) == 0 })
	s.origin.SetFaults(webtest.Faults{})
	s.Eventually("the scan to stop", func() bool { return attr(t, m, "state", "f") != "scanning" })
	equal(t, "state", attr(t, m, "state", "f"), "cold")
}

func TestTheDaemonKilledUnderAReader(t *testing.T) {
	s := newSite(t)
	content := records(1, shardSize)
	url := s.origin.Set("f.zst", zstdOf(t, content))
	m := s.Mount(url)
	s.origin.Down()
	_, wait := s.start(m, "wc -l f")
	m.Kill()
	contains(t, wait(), "exit status 1")
	s.origin.Up()
	again := s.MountAt(m.Dir, url)
	equal(t, "content", string(again.Read("f")), string(content))
	equal(t, "daemon", fmt.Sprint(s.status(again).PID), fmt.Sprint(again.Process.Pid))
}

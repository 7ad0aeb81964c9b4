//go:build linux

package fs

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dsfs/fs/internal/callsite"
	"dsfs/internal/base/tree"
	"dsfs/internal/testkit/testenv"
)

// python gives the interpreter under test. To try another release of CPython, name
// it in DSFS_TEST_PYTHON.
func python(t *testing.T) string {
	return testenv.Program(t, cmp.Or(os.Getenv("DSFS_TEST_PYTHON"), "python3"))
}

// findsCallSites reports whether the daemon can look at the programs that a test starts.
func findsCallSites() bool { return callsite.CurrentReach().Descendants }

func expectNoScan(t *testing.T, f *fakeFile) {
	t.Helper()
	if findsCallSites() && f.scans.Load() > 0 {
		t.Error("it waited for a scan")
	}
}

func firstLine(content []byte) string { return string(content[:bytes.IndexByte(content, '\n')+1]) }

func compilePeek(t *testing.T, flags ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "peek")
	output, err := command(t, testenv.Program(t, "gcc"), append(flags, "-o", program, "testdata/peek.c")...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}

func TestPythonStartsAtOnce(t *testing.T) {
	content := text(8 << 20)
	script := `
import codecs, csv, fileinput, os, pathlib, threading
print(open("f").readline(), end="")
print(open("f", "rb").readline().decode(), end="")
print(next(fileinput.input("f")), end="")
print(",".join(next(csv.reader(open("f", newline=""), quoting=csv.QUOTE_NONE))))
print(pathlib.Path("f").open().readline(), end="")
print(codecs.open("f", encoding="utf8").readline(), end="")
print(open(os.open("f", os.O_RDONLY)).readline(), end="")
threading.Thread(target=lambda: print(open("f").readline(), end="")).start()`
	f := cold(content)
	r := mount(t, folder{"f": f.entry()}, Options{})
	equal(t, "lines", r.shell(python(t)+" -IW ignore -c '"+script+"'"), strings.Repeat(firstLine(content), 8))
	expectNoScan(t, f)
}

func TestPythonRacesAgainstTheEndOfAScan(t *testing.T) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	check(t, writer.WriteHeader(&tar.Header{Name: "member", Size: 150_000}))
	_, err := writer.Write(text(150_000))
	check(t, err)
	check(t, writer.Close())
	plain := filepath.Join(t.TempDir(), "plain")
	check(t, os.WriteFile(plain, archive.Bytes(), 0o444))

	r := mount(t, &series{count: *rounds, file: func(round int) tree.Entry {
		f := cold(archive.Bytes())
		f.delay = time.Duration(round%7) * 500 * time.Microsecond
		return f.entry()
	}}, Options{})
	if output, err := command(t, python(t), "-I", "testdata/race.py", r.Dir(), plain).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.2000s", err, output)
	}
}

// To try another glibc, put the command that runs a program on it in DSFS_TEST_LOADER.
func TestStdioStartsAtOnceAndFstatWaits(t *testing.T) {
	content := text(8 << 20)
	for _, flags := range []string{"-O0", "-O2 -fno-omit-frame-pointer", "-O2 -no-pie"} {
		peek := os.Getenv("DSFS_TEST_LOADER") + " " + compilePeek(t, strings.Fields(flags)...)
		f := cold(content)
		r := mount(t, folder{"f": f.entry()}, Options{})
		equal(t, flags, r.shell(peek+" f"), firstLine(content))
		expectNoScan(t, f)
		equal(t, flags, r.shell(peek+" f size"), fmt.Sprintln(firstLine(content)+fmt.Sprint(len(content))))
	}
}

func TestCallSitesAreNotUsedForExactSizes(t *testing.T) {
	f := cold(text(8 << 20))
	r := mount(t, folder{"f": f.entry()}, Options{Sizes: SizesExact})
	r.shell(compilePeek(t) + " f")
	equal(t, "known", f.known.Load(), true)
	equal(t, "state", r.CallSites(), CallSites{CallSitesOff, "--sizes is exact"})
}

// Its pages would have to come from the daemon that wants to read them.
func TestALibraryOnTheMountIsNotRead(t *testing.T) {
	peek := compilePeek(t)
	libcPath := strings.TrimSpace(shellIn(t, "/", "ldd "+peek+` | awk '/libc.so.6/ { print $3 }'`))
	libc, err := os.ReadFile(libcPath)
	check(t, err)
	f := cold(text(8 << 20))
	r := mount(t, folder{"f": f.entry(), "libc.so.6": indexed(libc).entry()}, Options{})
	equal(t, "line", r.shell("LD_LIBRARY_PATH=$PWD "+peek+" f"), firstLine(f.content))
	equal(t, "it waited for the size", f.known.Load(), true)
}

func TestZshCompletesAtOnce(t *testing.T) {
	f := cold(text(8 << 20))
	r := mount(t, folder{"shard-1": f.entry(), "shard-2": f.entry()}, Options{})
	script := `zmodload zsh/zpty; zpty z TERM=xterm zsh -f; zpty -wn z "head shard-$(printf "\t")"; zpty -r z out "*shard-2*"`
	r.shell(testenv.Program(t, "zsh") + " -fc '" + script + "'")
	expectNoScan(t, f)
}

func TestAWaitComesWithAdvice(t *testing.T) {
	last := cold(text(99))
	last.scan = newGate()
	r := mount(t, folder{"a.svm": cold(text(9)).entry(), "b.svm": cold(text(9)).entry(), "c.svm": last.entry()}, Options{})
	for script, advice := range map[string]string{
		"stat c.svm":       "read @lines_1-1000/c.svm",
		"stat {a,b,c}.svm": "@join_c.svm/all.svm",
	} {
		cmd := command(t, "bash", "-c", `cd "$0"; exec `+script, r.Dir())
		check(t, cmd.Start())
		eventually(t, "the log has the advice for "+script, func() bool { return strings.Contains(r.log.String(), advice) })
		waiters := r.Stats().Waiters
		if len(waiters) != 1 || !strings.Contains(waiters[0].Advice(), advice) {
			t.Errorf("%s: the waiters are %+v", script, waiters)
		}
		check(t, cmd.Process.Kill())
		_ = cmd.Wait()
		eventually(t, "nobody waits", func() bool { return len(r.Stats().Waiters) == 0 })
	}
}

func TestQuickScansOfAWholeFolderAreExplained(t *testing.T) {
	for script, want := range map[string]int{
		"stat *": 1,
		python(t) + ` -c 'import os; [os.path.getsize(f) and open(f).close() for f in os.listdir()]'`: 0,
	} {
		r := mount(t, &series{count: 9, file: func(int) tree.Entry { return cold(text(9)).entry() }}, Options{})
		r.shell(script)
		equal(t, script, strings.Count(r.log.String(), "a whole folder"), want)
	}
}

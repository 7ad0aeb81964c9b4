package derive

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

func TestCommandIsCapturedOnce(t *testing.T) {
	b := newBench(t)
	program := Program{Args: []string{"sh", "-c", `echo run >> log; cat log; echo "$0"`, "$HOME; *"}, Dir: t.TempDir(), Allowed: true}
	if _, err := Command(b.Engine, program)(t.Context(), tree.MetadataOnly); !errors.Is(err, fault.ErrWouldWait) {
		t.Errorf("opening with metadata only gives %v", err)
	}
	b.expect(Command(b.Engine, program), "run\n$HOME; *\n")
	b.Restart()
	b.expect(Command(b.Engine, program), "run\n$HOME; *\n")

	program.Allowed = false
	b.refuse(Command(b.Engine, program), "--allow-commands")

	program.Allowed, program.Revision = true, "2"
	b.expect(Command(b.Engine, program), "run\nrun\n$HOME; *\n")
}

func TestFailedCommandLeavesNoFile(t *testing.T) {
	b := newBench(t)
	program := Program{Args: []string{"sh", "-c", `seq 100000; seq 1000 >&2; test -e mended || { echo why >&2; exit 3; }`}, Dir: t.TempDir(), Allowed: true}
	b.refuse(Command(b.Engine, program), "command sh", "exit status 3", `1000\nwhy`)
	if err := os.WriteFile(filepath.Join(program.Dir, "mended"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.Restart()
	b.expect(Command(b.Engine, program), numbered("%d\n", 100_001)[2:])

	_, err := b.try(Command(b.Engine, Program{Args: []string{"./absent"}, Allowed: true}))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing program gives %v", err)
	}
}

func TestLongSignatureInStandardErrorIsRedacted(t *testing.T) {
	for _, repeats := range []int{300, 15_000} {
		url := "https://example.org/a b?token=" + strings.Repeat("secret", repeats)
		err := Program{Args: []string{"sh", "-c", `printf 'get %s\nwhy' "$0" >&2; exit 1`, url}}.run(t.Context(), io.Discard)
		if err == nil || strings.Contains(err.Error(), "secret") || !strings.HasSuffix(err.Error(), "why") {
			t.Errorf("a URL of %d bytes: %.100v", len(url), err)
		}
	}
}

func TestCancelEndsTheProcessGroup(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- Program{Args: []string{"sh", "-c", "sleep 1000 > pipe & wait"}, Dir: dir}.run(ctx, io.Discard)
	}()
	// Opening waits for the grandchild, and reading ends only when it has died.
	pipe, err := os.Open(filepath.Join(dir, "pipe"))
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	cancel()
	if _, err := io.ReadAll(pipe); err != nil {
		t.Error(err)
	}
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

package derive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

const (
	// stderrTail is how much of a failed command's standard error is reported.
	stderrTail = 1024
	// stderrKept is how much of it is searched for URLs first. One that had lost
	// its start would not be redacted.
	stderrKept = 64 << 10
	// lingering is how long a command's children may hold its standard error open.
	lingering = 2 * time.Second
)

// Program is a command whose standard output is a file.
type Program struct {
	// Args has the program first. No shell sees them.
	Args []string
	// Dir is where it runs; empty means the working folder.
	Dir string
	// Revision tells captures of one command apart.
	Revision string
	// Allowed is the user's consent to run commands.
	Allowed bool
}

// Command gives the output of a program. It runs when the file is first opened,
// and what it printed is kept, so that the file stays the same from then on.
func Command(w engine.Workspace, program Program) tree.Opener {
	// Arguments may hold secrets, so only the program is ever named.
	source := "command " + printable.String(program.Args[0])
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		if !program.Allowed {
			return nil, store.Explain(fs.ErrPermission, "this file is the output of %s, which dsfs runs only with --allow-commands", source)
		}
		name := fmt.Sprintf("command/1 %x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", program.Args, program.Dir, program.Revision)))
		return w.Materialize(ctx, effort, engine.Materialized{
			ID:      tree.ID{Folder: "command", Name: name, Version: "1"},
			Info:    tree.Info{Source: source, Codec: "command"},
			Private: true,
			Build: func(ctx context.Context, out io.Writer) error {
				if err := program.run(ctx, out); err != nil {
					return fmt.Errorf("%s: %w", source, err)
				}
				return nil
			},
		})
	}
}

func (p Program) run(ctx context.Context, out io.Writer) error {
	cmd := exec.CommandContext(ctx, p.Args[0], p.Args[1:]...)
	var stderr []byte
	cmd.Dir = p.Dir
	cmd.WaitDelay = lingering
	cmd.Stderr = concat.WriterFunc(func(text []byte) (int, error) {
		stderr = append(stderr, text...)
		stderr = stderr[max(len(stderr)-stderrKept, 0):]
		return len(text), nil
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	kill := func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Cancel = kill
	// With a pipe of our own, output is read to its end however slowly out takes
	// it. Through cmd.Stdout, WaitDelay would cut it short.
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		// Not wrapped: a program that does not exist is no file that does not exist.
		return errors.New(printable.String(err.Error()))
	}
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	_, copyErr := io.Copy(out, stdout)
	if copyErr != nil {
		_ = kill()
	}
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case copyErr != nil:
		return copyErr
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	default:
		return withStderr(err, stderr)
	}
}

// withStderr adds the end of what was kept of a command's standard error to err.
func withStderr(err error, kept []byte) error {
	if len(kept) == stderrKept { // its first line may be the rest of a URL
		kept = bytes.TrimLeftFunc(kept, func(r rune) bool { return r != '\n' && r != '\r' })
	}
	text := store.Redact(strings.TrimSpace(string(kept)))
	if text == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, printable.String(text[max(len(text)-stderrTail, 0):]))
}

package dsfstest

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int // the exit status; -1 after a signal
}

// Command prepares a program, which may be "dsfs", to run in the Env. It is
// killed, with its children, after Timeout or when the test ends.
func (e *Env) Command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), e.Timeout)
	e.t.Cleanup(cancel)
	return e.command(ctx, name, args...)
}

func (e *Env) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	if name == "dsfs" {
		name = e.program()
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = e.Dir
	cmd.Env = slices.Clone(e.vars)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Finish runs a prepared command to its end.
func (e *Env) Finish(cmd *exec.Cmd) Result {
	e.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	began := time.Now()
	err := cmd.Run()
	if time.Since(began) >= e.Timeout {
		e.t.Fatalf("%q took more than %v\n%s", cmd.Args, e.Timeout, &stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		e.t.Fatalf("%q: %v\n%s", cmd.Args, err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Try runs dsfs, whatever comes of it.
func (e *Env) Try(args ...string) Result {
	e.t.Helper()
	return e.Finish(e.Command("dsfs", args...))
}

// Run runs dsfs, which must succeed, and returns its standard output.
func (e *Env) Run(args ...string) string {
	e.t.Helper()
	return e.expect(0, e.Command("dsfs", args...)).Stdout
}

// Fail runs dsfs, which must exit with status 1, and returns its standard error.
func (e *Env) Fail(args ...string) string {
	e.t.Helper()
	return e.expect(1, e.Command("dsfs", args...)).Stderr
}

// TryShell runs a bash script under -e, with dsfs on its PATH, whatever comes of it.
func (e *Env) TryShell(script string) Result {
	e.t.Helper()
	return e.Finish(e.shell(e.Dir, script))
}

// Shell is TryShell for a script that must succeed. It returns its standard output.
func (e *Env) Shell(script string) string {
	e.t.Helper()
	return e.expect(0, e.shell(e.Dir, script)).Stdout
}

// shell enters dir from the script: Go cannot stop a child that hangs before exec.
func (e *Env) shell(dir, script string) *exec.Cmd {
	return e.Command("bash", "-ec", `cd "$1"; shift; `+script, "bash", dir)
}

func (e *Env) expect(code int, cmd *exec.Cmd) Result {
	e.t.Helper()
	result := e.Finish(cmd)
	if result.Code != code {
		e.t.Fatalf("%q: exit status %d, want %d\nstdout: %.2000s\nstderr: %.8000s",
			cmd.Args, result.Code, code, result.Stdout, result.Stderr)
	}
	return result
}

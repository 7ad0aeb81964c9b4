package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// command prepares a program that runs under dsfs's default settings, and is
// stopped, with its children, when ctx ends.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "DSFS_") })
	cmd.Env = append(cmd.Env, "no_proxy=127.0.0.1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// shell prepares a script. Paths reach it as arguments, and so need no quoting.
func shell(ctx context.Context, script string, args ...string) *exec.Cmd {
	return command(ctx, "sh", append([]string{"-c", script, "sh"}, args...)...)
}

// output runs cmd and returns what it printed, unless that already has somewhere to go.
func output(cmd *exec.Cmd) (string, error) {
	var printed, complaint strings.Builder
	cmd.Stderr = &complaint
	if cmd.Stdout == nil {
		cmd.Stdout = &printed
	}
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, lastLines(complaint.String()))
	}
	return printed.String(), nil
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// peakMemory returns the most that a running program has had resident, or 0 if it is gone.
func peakMemory(cmd *exec.Cmd) uint64 {
	process, err := procfs.NewProc(cmd.Process.Pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return status.VmHWM
}

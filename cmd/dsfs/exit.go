package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// failure is an error from the body of a command.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// misuse is wrong usage that only the body of a command could notice.
type misuse struct{ error }

// exitStatus ends dsfs without a message, because it has been given already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// interruption is a signal that was held back while work was being saved.
type interruption syscall.Signal

func (i interruption) Error() string { return syscall.Signal(i).String() }

// conclude reports how a command ended and returns the exit status.
func (a *app) conclude(cmd *cobra.Command, err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if caught, ok := errors.AsType[interruption](err); ok {
		// A shell's loop stops on Ctrl-C only if the program dies of it.
		_ = syscall.Kill(os.Getpid(), syscall.Signal(caught))
		time.Sleep(time.Second)
		return 128 + int(caught)
	}
	if err == nil || errors.Is(err, errClosedPipe) {
		return 0
	}
	a.complain(err)
	_, failed := errors.AsType[failure](err)
	_, misused := errors.AsType[misuse](err)
	if failed && !misused {
		return exitFailed
	}
	fmt.Fprintf(a.stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	return exitUsage
}

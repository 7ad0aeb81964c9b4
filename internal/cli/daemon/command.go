package daemon

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Forwarded delivers the signals that Run passes on. Schedulers send the two
// user signals to warn a job that its time is nearly up.
func Forwarded() chan os.Signal {
	return catch(syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2)
}

// Run runs a command on this process's standard streams, passes signals on to
// it, and returns its exit status as a shell would: 128 plus the number of the
// signal that killed it, or, with an error, 127 if it is missing and 126 if it
// cannot be run.
func Run(argv, env []string, signals <-chan os.Signal) (status int, err error) {
	return run(argv, env, signals, fromKeyboard)
}

// run is Run, but asks delivered whether the running command has had a signal already.
func run(argv, env []string, signals <-chan os.Signal, delivered func(os.Signal) bool) (status int, err error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = env
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	early := len(signals)
	err = cmd.Start()
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127, err
	}
	if err != nil {
		return 126, err
	}
	// These came before the command existed, so no terminal has sent them to it.
	for range early {
		_ = cmd.Process.Signal(<-signals)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for {
		select {
		case s := <-signals:
			if !delivered(s) {
				_ = cmd.Process.Signal(s)
			}
		case <-exited:
			if wait := cmd.ProcessState.Sys().(syscall.WaitStatus); wait.Signaled() {
				return 128 + int(wait.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}

// fromKeyboard reports whether the terminal has sent s to the command as well.
// Many trainers save their state on one Ctrl-C and give up on a second.
func fromKeyboard(s os.Signal) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// Package daemon manages the life of a mount's process: going into the
// background, saying when it is ready, keeping a log, and running a command.
//
// A Go program cannot fork, so going into the background means starting the same
// program again. The new process shares its parent's standard error until it is
// ready, which is how the user sees its complaints.
package daemon

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sys/unix"
)

const (
	// childVariable marks the background process.
	childVariable = "_DSFS_BACKGROUND"
	// readyDescriptor is the first of exec.Cmd.ExtraFiles.
	readyDescriptor = 3
)

// Spawn runs this program again in the background, with the same arguments and
// working folder, and waits until it calls Detach. If it exits instead, it has
// already said why, and Spawn returns its exit status.
func Spawn() (status int, err error) {
	program, err := os.Executable()
	if err != nil {
		return 0, err
	}
	ready, childEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer ready.Close()

	cmd := exec.Command(program, os.Args[1:]...)
	cmd.Env = append(os.Environ(), childVariable+"=1")
	cmd.Stdin = os.Stdin
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{childEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	signals := Stops()
	defer signal.Stop(signals)
	err = cmd.Start()
	_ = childEnd.Close()
	if err != nil {
		return 0, fmt.Errorf("start the daemon: %w", err)
	}

	detached := make(chan bool, 1)
	go func() {
		n, _ := ready.Read(make([]byte, 1))
		detached <- n == 1
	}()
	select {
	case ok := <-detached:
		if ok {
			return 0, cmd.Process.Release()
		}
	case <-signals:
		_ = cmd.Process.Signal(syscall.SIGTERM)
		return 0, errors.New("interrupted before the mount was ready")
	}
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() <= 0 {
		return 0, fmt.Errorf("the daemon ended before the mount was ready: %v", cmd.ProcessState)
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Child is the background process's hold on the parent that waits for it.
type Child struct{ ready *os.File }

// Spawned returns nil unless Spawn started this process. Call it before
// starting other programs, so that they do not inherit the role.
func Spawned() *Child {
	if os.Getenv(childVariable) == "" {
		return nil
	}
	_ = os.Unsetenv(childVariable)
	syscall.CloseOnExec(readyDescriptor)
	return &Child{ready: os.NewFile(readyDescriptor, "ready")}
}

// Detach lets go of the user's terminal or pipes, and lets the parent exit.
// From now on standard error, and so any crash report, goes to the named file.
func (c *Child) Detach(stderr string) error {
	defer c.ready.Close()
	if err := reopen(os.Stdin, os.DevNull, os.O_RDONLY); err != nil {
		return err
	}
	if err := reopen(os.Stderr, stderr, os.O_WRONLY|os.O_APPEND); err != nil {
		return err
	}
	_, err := c.ready.Write([]byte{1})
	return err
}

func reopen(standard *os.File, path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Dup2(int(file.Fd()), int(standard.Fd()))
}

// NotifyReady tells systemd that the mount answers, if it runs us with Type=notify.
func NotifyReady() error {
	_, err := systemd.SdNotify(true, systemd.SdNotifyReady)
	return err
}

// Stops delivers the signals that ask a program to end. One that the user has
// chosen to ignore, as nohup does, stays ignored.
func Stops() chan os.Signal {
	return catch(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

func catch(wanted ...os.Signal) chan os.Signal {
	signals := make(chan os.Signal, len(wanted))
	for _, s := range wanted {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

//go:build linux

package fs

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// children are programs that tests run in a process of their own: a daemon that
// maps its own files can deadlock with its garbage collector.
var children = map[string]func(args []string) error{
	"race":    raceChild,
	"blocked": blockedChild,
	"daemon":  daemonChild,
}

func TestMain(m *testing.M) {
	if run := children[os.Getenv("DSFS_TEST_CHILD")]; run != nil {
		if err := run(os.Args[1:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func child(t testing.TB, name string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	check(t, err)
	cmd := command(t, self, args...)
	cmd.Env = append(cmd.Env, "DSFS_TEST_CHILD="+name)
	return cmd
}

package daemon

import (
	"os"
	"syscall"
	"testing"
)

func TestACtrlCWhileMountingReachesTheCommand(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signals <- syscall.SIGTERM // SIGINT would be ignored if the tests run in the background
	atATerminal := func(os.Signal) bool { return true }
	status, err := run([]string{"sleep", "5"}, nil, signals, atATerminal)
	if err != nil || status != 128+int(syscall.SIGTERM) {
		t.Errorf("got status %d, %v", status, err)
	}
}

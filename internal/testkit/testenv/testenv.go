// Package testenv lets a test say what it needs from the machine. Without it the
// test is skipped, or fails when CI=true.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of an outside program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name, err)
	}
	return path
}

// FUSE requires that this user can mount FUSE filesystems.
func FUSE(t testing.TB) {
	t.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		missing(t, "FUSE", err)
	}
	device.Close()
	if os.Geteuid() != 0 {
		Program(t, "fusermount3")
	}
}

// Root requires the right to mount any filesystem.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		missing(t, "root", os.ErrPermission)
	}
}

func missing(t testing.TB, what string, cause error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s: %v", what, cause)
	}
	t.Skipf("needs %s: %v", what, cause)
}

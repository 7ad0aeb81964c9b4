package datasets

import (
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
)

func TestMountPointInsideItsSource(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/d/x.gz", gzipOf("x\n"))
	env.Shell("mkdir data/mnt; ln -s .. data/d/loop; ln -s ../mnt data/d/alias")
	mount := env.MountAt(env.Path("data/mnt"), "./data")
	if got := mount.Shell("find .; cat d/x"); got != ".\n./d\n./d/x\nx\n" {
		t.Errorf("the mount shows\n%s", got)
	}
	mount.Unmount()

	env.Shell("ln -s mnt/d data/inside")
	mount = env.MountAt(env.Path("data/mnt"), "./data")
	if result := env.TryShell("ls data/mnt"); result.Code == 0 || !strings.Contains(mount.Log(), "inside leads into the mount point") {
		t.Errorf("with a link into the mount: %+v\n%s", result, mount.Log())
	}
}

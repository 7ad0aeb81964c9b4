package dsfstest

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"

	"dsfs/internal/testkit/testenv"
)

// Mount is a running `dsfs mount --foreground`.
type Mount struct {
	Dir     string // the mount point
	Process *os.Process

	env    *Env
	log    string
	exited chan struct{}
	code   int // set before exited is closed
}

// Mount mounts on a new folder and returns once the mount answers. args are
// flags and sources. Without FUSE, it skips the test.
func (e *Env) Mount(args ...string) *Mount {
	e.t.Helper()
	dir, err := os.MkdirTemp(e.root, "mnt")
	e.check(err)
	return e.MountAt(dir, args...)
}

// MountAt is Mount on a given folder.
func (e *Env) MountAt(dir string, args ...string) *Mount {
	e.t.Helper()
	testenv.FUSE(e.t)
	log, err := os.CreateTemp(e.root, "log")
	e.check(err)
	defer log.Close()
	notices, err := net.ListenPacket("unixgram", log.Name()+".notify")
	e.check(err)
	defer notices.Close()

	cmd := e.command(context.Background(), "dsfs", slices.Concat([]string{"mount", "--foreground"}, args, []string{dir})...)
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+notices.LocalAddr().String())
	cmd.Stdout = log
	cmd.Stderr = log
	e.check(cmd.Start())
	m := &Mount{Dir: dir, Process: cmd.Process, env: e, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		m.code = cmd.ProcessState.ExitCode()
		close(m.exited)
		_ = notices.Close()
	}()
	e.t.Cleanup(m.stop)

	_ = notices.SetReadDeadline(time.Now().Add(e.Timeout))
	if _, _, err := notices.ReadFrom(make([]byte, 256)); err != nil {
		e.t.Fatalf("%q never became ready", cmd.Args)
	}
	return m
}

// Path returns the absolute form of a path in the mount.
func (m *Mount) Path(name string) string {
	return filepath.Join(m.Dir, name)
}

// Read returns the content of a file in the mount, which must be readable.
func (m *Mount) Read(name string) []byte {
	m.env.t.Helper()
	return []byte(m.env.expect(0, m.env.Command("cat", m.Path(name))).Stdout)
}

// Shell is Env.Shell, run in the mount point.
func (m *Mount) Shell(script string) string {
	m.env.t.Helper()
	return m.env.expect(0, m.env.shell(m.Dir, script)).Stdout
}

// TryShell is Env.TryShell, run in the mount point.
func (m *Mount) TryShell(script string) Result {
	m.env.t.Helper()
	return m.env.Finish(m.env.shell(m.Dir, script))
}

// Log returns what the daemon has written so far.
func (m *Mount) Log() string {
	log, _ := os.ReadFile(m.log)
	return string(log)
}

// Unmount runs `dsfs unmount` and waits for the daemon to exit with status 0.
func (m *Mount) Unmount() {
	m.env.t.Helper()
	m.env.Run("unmount", m.Dir)
	if code := m.Wait(); code != 0 {
		m.env.t.Fatalf("the daemon exited with status %d", code)
	}
}

// Kill ends the daemon with SIGKILL, which leaves the mount point dead.
func (m *Mount) Kill() {
	m.env.t.Helper()
	m.env.check(m.Process.Kill())
	m.Wait()
}

// Wait waits for the daemon to exit and returns its status.
func (m *Mount) Wait() int {
	m.env.t.Helper()
	select {
	case <-m.exited:
	case <-time.After(m.env.Timeout):
		_ = m.Process.Signal(syscall.SIGQUIT) // its goroutines go to the log
		<-m.exited
		m.env.t.Error("the daemon did not exit")
	}
	return m.code
}

func (m *Mount) stop() {
	_ = m.Process.Signal(syscall.SIGTERM)
	m.Wait()
	if m.env.t.Failed() {
		log := m.Log()
		m.env.t.Logf("log of the mount on %s:\n%s", m.Dir, log[max(0, len(log)-64<<10):])
	}
}

// Mounted reports whether anything, dead or alive, is mounted on dir.
func Mounted(dir string) bool {
	mounts, _ := mountinfo.GetMounts(mountinfo.SingleEntryFilter(dir))
	return len(mounts) > 0
}

// unmountAll removes what background mounts and killed daemons have left.
func (e *Env) unmountAll() {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(e.root))
	for _, mount := range slices.Backward(mounts) {
		if result := e.Try("unmount", mount.Mountpoint); result.Code != 0 {
			e.t.Errorf("%s is still mounted: %s", mount.Mountpoint, result.Stderr)
		}
	}
}

//go:build linux

package fs

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/printable"
	"dsfs/internal/vfs"
)

const (
	// maxRequest is the largest read that the kernel allows by default.
	maxRequest = 1 << 20
	// maxBackground bounds the readahead requests in flight. Those stuck on a
	// dead store keep their slots, and the default of 12 would let six blocked
	// readers stall every other file.
	maxBackground = 4096
	// maxSource keeps df's first column readable.
	maxSource = 120
	// instead ends each message about a machine that cannot mount.
	instead = "dsfs serve, cat, ls and count work without it"
)

// Server is a live mount.
type Server struct {
	fs *fileSystem
}

// Mount shows files at dir, and returns once the mount answers. It first clears
// away a mount that a killed daemon left there. dir may also be /dev/fd/N, a FUSE
// device that another program has mounted.
func Mount(dir string, files *vfs.FS, options Options) (*Server, error) {
	inherited, err := inheritedDevice(dir)
	if err != nil {
		return nil, err
	}
	if !inherited {
		dir, err = prepare(dir, files.Log())
		if err != nil {
			return nil, err
		}
		if err := checkFUSE(); err != nil {
			return nil, err
		}
	}
	fs := newFileSystem(dir, files, options)
	fs.point.inherited = inherited
	server, err := fuse.NewServer(fs, dir, mountOptions(options, inherited, files.Log()))
	if err != nil {
		fs.stop()
		return nil, explainMount(dir, options, err)
	}
	go func() {
		server.Serve()
		fs.stop()
	}()
	if inherited {
		fs.finishTest(errInherited)
		return &Server{fs}, nil
	}
	answered := make(chan error)
	fs.threads.run(func() { answered <- server.WaitMount() })
	if err := errors.Join(<-answered, fs.point.identify()); err != nil {
		fs.stop()
		return nil, errors.Join(fmt.Errorf("the mount at %s does not answer: %w", printable.String(dir), err), release(dir, true))
	}
	fs.threads.run(func() { answered <- fs.testKernel() })
	fs.finishTest(<-answered)
	return &Server{fs}, nil
}

func mountOptions(options Options, inherited bool, log *slog.Logger) *fuse.MountOptions {
	// Given /dev/fd/N, a direct mount would follow that link and cover /dev/fuse.
	direct := os.Geteuid() == 0 && !inherited
	// Not default_permissions, with which open waits for the size.
	words := []string{"ro"}
	if direct {
		words = nil // a flag says it, and gVisor rejects the word
	}
	return &fuse.MountOptions{
		Name:                subtype,
		FsName:              sourceColumn(options.Source),
		Options:             words,
		AllowOther:          options.AllowOther,
		DirectMountStrict:   direct,
		DirectMountFlags:    unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV,
		MaxWrite:            maxRequest,
		MaxBackground:       maxBackground,
		CongestionThreshold: maxBackground,
		// Otherwise every read of a cold file asks for its size first.
		ExplicitDataCacheControl: true,
		// A plain listing must not cost an inode for each name.
		DisableReadDirPlus:   true,
		DisableSplice:        true,
		EnableSymlinkCaching: true,
		Logger:               slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		PanicHandler:         panicHandler(log),
	}
}

func sourceColumn(source string) string {
	source = printable.String(cmp.Or(source, subtype))
	if len(source) > maxSource {
		source = strings.ToValidUTF8(source[:maxSource], "") + "..."
	}
	return source
}

// checkFUSE says what this machine lacks for mounting.
func checkFUSE() error {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("FUSE is not available: %w; ask an administrator for `chmod 666 /dev/fuse`, or start the container with `--device /dev/fuse --cap-add SYS_ADMIN`; %s", err, instead)
	}
	if err != nil {
		return fmt.Errorf("FUSE is not available: %w; install fuse3 and run `modprobe fuse`, or start the container with `--device /dev/fuse --cap-add SYS_ADMIN`; %s", err, instead)
	}
	_ = device.Close()
	if os.Geteuid() == 0 {
		return nil // root needs no helper
	}
	if _, err := fusermount(); err != nil {
		return fmt.Errorf("FUSE is not available: %w; %s", err, instead)
	}
	return nil
}

// fusermount finds the helper that mounts for ordinary users.
func fusermount() (string, error) {
	for _, name := range []string{"fusermount3", "/bin/fusermount3", "fusermount", "/bin/fusermount"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("fusermount3 is missing; install the fuse3 package")
}

func explainMount(dir string, options Options, err error) error {
	advice := ""
	root := os.Geteuid() == 0
	switch {
	case root && errors.Is(err, os.ErrPermission):
		advice = "; in a container, FUSE needs `--cap-add SYS_ADMIN`, and `--security-opt apparmor=unconfined` under AppArmor"
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENOSYS):
		advice = "; this kernel, or a sandbox such as gVisor, lacks Linux's full FUSE; " + instead
	case !root && unix.Access(dir, unix.W_OK) != nil:
		advice = "; choose a folder that you can write to"
	case !root && options.AllowOther:
		advice = "; --allow-other needs the line user_allow_other in /etc/fuse.conf"
	}
	return fmt.Errorf("cannot mount at %s: %s%s", printable.String(dir), strings.TrimSpace(err.Error()), advice)
}

// Dir gives the mount point, as mountpoint.Resolve spells it.
func (s *Server) Dir() string { return s.fs.point.dir }

// Wait returns once the mount has ended, by whoever's hand.
func (s *Server) Wait() { <-s.fs.ctx.Done() }

// Unmount ends the mount even if it is in use: programs that still have files
// open get errors. It may be called again, and after the mount has ended. An
// inherited mount stays until its launcher removes it.
func (s *Server) Unmount() error {
	if s.fs.ctx.Err() != nil {
		return nil
	}
	defer s.fs.stop()
	if s.fs.point.inherited {
		return nil
	}
	dir, err := s.fs.point.locate()
	if errors.Is(err, errDetached) {
		return nil
	}
	if err != nil {
		return err
	}
	return release(dir, true)
}

// Stats never waits for a store.
func (s *Server) Stats() vfs.Stats {
	stats := s.fs.files.Stats()
	stats.Inodes = s.fs.nodes.count()
	return stats
}

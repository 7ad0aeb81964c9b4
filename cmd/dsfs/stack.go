package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"strings"

	"dsfs"
	"dsfs/internal/base/tree"
	"dsfs/internal/cli/daemon"
	"dsfs/internal/engine"
	"dsfs/internal/vfs"
	"dsfs/internal/vfs/hook"
	"dsfs/internal/vfs/walk"
)

// stack is the library's tree, with the layers beneath it that commands also
// use. Making one sends no request.
type stack struct {
	*engine.Engine
	tree     *dsfs.Tree
	files    *vfs.FS
	root     tree.Dir
	cacheDir string

	folder     *vfs.Node // of the file that openFile gave last
	folderPath string
}

// purpose is what differs between the commands that need a stack.
type purpose struct {
	sources    []string
	mountPoint string
	verify     bool
	daemon     bool // errors go to other programs, so their causes are logged
}

func (s *settings) open(p purpose, log *slog.Logger) (*stack, error) {
	options, err := s.options()
	if err != nil {
		return nil, err
	}
	options.Log = log
	inner := &hook.Command{MountPoint: p.mountPoint, Verify: p.verify, Quiet: !p.daemon}
	opened, err := dsfs.Open(hook.With(context.Background(), inner), options, p.sources...)
	if errors.Is(err, dsfs.ErrOptions) {
		return nil, misuse{err}
	} else if err != nil {
		return nil, err
	}
	inner.Engine.TuneRuntime()
	return &stack{Engine: inner.Engine, tree: opened, files: inner.Files, root: inner.Files.Root().Entry.Dir, cacheDir: inner.CacheDir}, nil
}

// Close closes the whole stack, where the engine's would leave the tree running.
func (s *stack) Close() { _ = s.tree.Close() }

// openFile opens a file that a walk found. Reading such files one after another
// has the next ones read ahead. It is not safe for concurrent use.
func (s *stack) openFile(ctx context.Context, item walk.Item) (io.ReadCloser, error) {
	// Looking up each member of an archive would cost more than reading it.
	if dir := path.Dir(item.Path); dir != s.folderPath {
		folder, err := s.files.Root().Resolve(ctx, dir)
		if err != nil {
			return nil, err
		}
		s.folder, s.folderPath = folder, dir
	}
	item.Entry.Name = path.Base(item.Path)
	return s.folder.Child(item.Entry).OpenSequential(ctx), nil
}

// options gives the flags to the library. There 0 is the default, and less is none.
func (s *settings) options() (options dsfs.Options, err error) {
	if s.outage < 0 {
		return options, misuse{errors.New("--outage cannot be negative")}
	}
	options = s.Options
	options.CacheSize, options.Outage = cmp.Or(s.cacheSize.bytes, -1), cmp.Or(s.outage, -1)
	options.Connections, options.NoScanAhead = int(s.connections), !s.scanAhead
	if s.memory.given {
		options.Memory = cmp.Or(s.memory.bytes, -1)
	}
	if s.fetchLimit.given {
		options.FetchLimit = cmp.Or(s.fetchLimit.bytes, -1)
	}
	if options.IndexStore = s.indexStore; s.indexStore != "" && !strings.Contains(s.indexStore, "://") {
		if options.IndexStore, err = absolute(s.indexStore); err != nil {
			return options, err
		}
	}
	options.CacheDir, err = s.cacheFolder()
	return options, err
}

// openLog makes the log: the named file, which gets everything, or else
// standard error, which gets what reaches level.
func (a *app) openLog(path string, level slog.Level) (*slog.Logger, error) {
	var out io.Writer = a.stderr
	if path != "" {
		path, err := absolute(path)
		if err != nil {
			return nil, err
		}
		if out, err = daemon.OpenLog(path); err != nil {
			return nil, fmt.Errorf("cannot write the log (%w): name another place with --log-file", err)
		}
		level = slog.LevelInfo
	}
	return newLog(out, level), nil
}

// read runs work on a stack over one source, for the commands that need no mount.
func (a *app) read(p purpose, work func(*stack) error) error {
	log, err := a.openLog(a.logFile, slog.LevelWarn)
	if err != nil {
		return err
	}
	s, err := a.open(p, log)
	if err != nil {
		return err
	}
	defer s.Close()
	return work(s)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"strings"

	"dsfs/internal/base/tree"
	"dsfs/internal/cli/daemon"
	"dsfs/internal/engine"
	"dsfs/internal/stack"
	"dsfs/internal/vfs"
	"dsfs/internal/vfs/walk"
)

// sourceTree is a stack, with the parts that commands use most to hand. Making one
// sends no request.
type sourceTree struct {
	*engine.Engine
	stack *stack.Stack
	files *vfs.FS
	root  tree.Dir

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

func (s *settings) open(p purpose, log *slog.Logger) (*sourceTree, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	config.MountPoint = p.mountPoint
	config.Verify = p.verify
	config.Quiet = !p.daemon
	config.Log = log
	opened, err := stack.Open(context.Background(), config, p.sources)
	if errors.Is(err, stack.ErrOptions) {
		return nil, misuse{err}
	}
	if err != nil {
		return nil, err
	}
	opened.Engine().TuneRuntime()
	files := opened.Files()
	return &sourceTree{Engine: opened.Engine(), stack: opened, files: files, root: files.Root().Entry.Dir}, nil
}

// Close closes the whole stack, where the engine's would leave the layers above it running.
func (s *sourceTree) Close() { s.stack.Close() }

// openFile opens a file that a walk found. Reading such files one after another
// has the next ones read ahead. It is not safe for concurrent use.
func (s *sourceTree) openFile(ctx context.Context, item walk.Item) (io.ReadCloser, error) {
	// Looking up each member of an archive would cost more than reading it.
	if dir := path.Dir(item.Path); dir != s.folderPath {
		folder, err := s.files.Root().Resolve(ctx, dir)
		if err != nil {
			return nil, err
		}
		s.folder = folder
		s.folderPath = dir
	}
	item.Entry.Name = path.Base(item.Path)
	return s.folder.Child(item.Entry).OpenSequential(ctx), nil
}

// config checks the flags, and puts them in the stack's terms.
func (s *settings) config() (config stack.Config, err error) {
	if s.stores.Outage < 0 {
		return config, misuse{errors.New("--outage cannot be negative")}
	}
	config = stack.Config{
		Stores:        s.stores,
		CacheSize:     s.cacheSize.bytes,
		Memory:        s.memory.bytes,
		MemoryElastic: !s.memory.given,
		IndexStore:    s.indexStore,
		AllowCommands: s.allowCommands,
		ScanAhead:     s.scanAhead,
	}
	config.Stores.Connections = int(s.connections)
	if s.fetchLimit.given {
		config.FetchLimit = max(s.fetchLimit.bytes, 1) // 0 would be no limit
	}
	if strings.HasPrefix(s.indexStore, "~") {
		config.IndexStore, err = absolute(s.indexStore)
		if err != nil {
			return config, err
		}
	}
	config.CacheDir, err = s.cacheFolder()
	return config, err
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
func (a *app) read(p purpose, work func(*sourceTree) error) error {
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

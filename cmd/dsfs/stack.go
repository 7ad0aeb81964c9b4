package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"dsfs/internal/base/tree"
	"dsfs/internal/cli/daemon"
	"dsfs/internal/content/views"
	"dsfs/internal/dataset"
	"dsfs/internal/engine"
	"dsfs/internal/store/router"
	"dsfs/readers/codecs"
)

// stack is the layers of dsfs put together, from the stores up to the tree that
// a mount would show. Making one sends no request.
type stack struct {
	*engine.Engine
	root     tree.Dir
	cacheDir string
}

// purpose is what differs between the commands that need a stack.
type purpose struct {
	sources    []string
	mountPoint string
	publish    bool
	verify     bool
}

func (s *settings) open(p purpose, log *slog.Logger) (*stack, error) {
	options, err := s.engineOptions()
	if err != nil {
		return nil, err
	}
	options.Publish, options.Verify, options.Log = p.publish && s.indexStore != "", p.verify, log
	options.Store, err = router.New(router.Config{
		Outage:         options.Outage,
		Mirrors:        s.mirrors,
		Headers:        s.headers,
		Connections:    int(s.connections),
		BillingProject: s.billingProject,
		RequesterPays:  s.requesterPays,
		S3Endpoint:     s.s3Endpoint,
		S3PathStyle:    s.s3PathStyle,
		Log:            log,
	})
	if err != nil {
		return nil, misuse{err}
	}
	engine, err := engine.New(options)
	if err != nil {
		return nil, err
	}
	engine.TuneRuntime()
	root, err := dataset.Build(engine, p.sources, dataset.Options{AllowCommands: s.allowCommands, MountPoint: p.mountPoint, Log: log})
	if err != nil {
		engine.Close()
		return nil, err
	}
	if p.mountPoint == "" {
		log = slog.New(slog.DiscardHandler) // a command gives a view's complaint as its error
	}
	return &stack{Engine: engine, root: views.Wrap(engine, root, log), cacheDir: options.CacheDir}, nil
}

func (s *settings) engineOptions() (options engine.Options, err error) {
	if s.outage < 0 {
		return options, misuse{errors.New("--outage cannot be negative")}
	}
	options = engine.Options{
		CacheSize:     s.cacheSize.bytes,
		Memory:        s.memory.bytes,
		MemoryElastic: !s.memory.given,
		IndexStore:    s.indexStore,
		Outage:        max(s.outage, time.Nanosecond), // to the stores, 0 is their default
		Codecs:        codecs.All(),
	}
	if s.fetchLimit.given {
		// To the engine 0 is no limit; to the user it is no fetching.
		options.FetchLimit = max(s.fetchLimit.bytes, 1)
	}
	if s.indexStore != "" && !strings.Contains(s.indexStore, "://") {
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

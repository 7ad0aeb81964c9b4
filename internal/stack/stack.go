// Package stack puts the layers together: stores, the engine, the tree of the
// sources, its views, and the vfs on top. The library and the command are two
// ways to use one Stack.
package stack

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"dsfs/internal/content/upgrade"
	"dsfs/internal/content/views"
	"dsfs/internal/dataset"
	"dsfs/internal/engine"
	"dsfs/internal/store/router"
	"dsfs/internal/vfs"
	"dsfs/readers/codecs"
)

// ErrOptions means a mistake in the settings of the stores.
var ErrOptions = errors.New("invalid options")

// Config says how to build a Stack. It has no defaults: its users fill those in.
type Config struct {
	// Stores is used as it is, but for its Log. An Outage of 0 allows no retry.
	Stores router.Config

	// These are as in engine.Options, but folders may be relative.
	CacheDir      string
	CacheSize     int64
	Memory        int64
	MemoryElastic bool
	IndexStore    string
	FetchLimit    int64
	Verify        bool

	// These are as in dataset.Options.
	AllowCommands bool
	MountPoint    string

	// ScanAhead turns on reading ahead across the files of a folder.
	ScanAhead bool
	// Log may be nil.
	Log *slog.Logger
	// Quiet keeps out of the log the errors that are also returned.
	Quiet bool
}

// Stack is the tree of some sources, with all that lies beneath it. It is safe
// for concurrent use.
type Stack struct {
	engine   *engine.Engine
	files    *vfs.FS
	cacheDir string
	opened   time.Time
	ctx      context.Context
	cancel   context.CancelCauseFunc

	calls   sync.RWMutex // read-locked between Enter and Leave
	closing sync.Once
}

// Open builds the Stack of some sources. It reads local manifests, but makes no request.
func Open(ctx context.Context, config Config, sources []string) (*Stack, error) {
	discard := slog.New(slog.DiscardHandler)
	log := cmp.Or(config.Log, discard)
	options, err := config.engineOptions(log)
	if err != nil {
		return nil, err
	}
	options.NoScanAhead = !config.ScanAhead
	e, err := engine.New(options)
	if err != nil {
		return nil, err
	}
	root, err := dataset.Build(e, sources, dataset.Options{AllowCommands: config.AllowCommands, MountPoint: config.MountPoint, Log: log})
	if err != nil {
		e.Close()
		return nil, err
	}
	if config.Quiet {
		log = discard
	}
	files := vfs.New(views.Wrap(e, root, log), vfs.Options{Planner: e.Planner(), Memory: config.Memory, Log: log})
	s := &Stack{engine: e, files: files, cacheDir: options.CacheDir, opened: time.Now()}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s, nil
}

func (c Config) engineOptions(log *slog.Logger) (options engine.Options, err error) {
	c.Stores.Log = log
	c.Stores.Outage = max(c.Stores.Outage, time.Nanosecond) // lower layers take 0 for their default
	options = engine.Options{
		CacheSize:     c.CacheSize,
		Memory:        c.Memory,
		MemoryElastic: c.MemoryElastic,
		IndexStore:    c.IndexStore,
		FetchLimit:    c.FetchLimit,
		Verify:        c.Verify,
		Auditor:       upgrade.Views{},
		Outage:        c.Stores.Outage,
		Codecs:        codecs.All(),
		Log:           log,
	}
	options.Store, err = router.New(c.Stores)
	if err != nil {
		return options, optionsError{err}
	}
	if c.IndexStore != "" && !strings.Contains(c.IndexStore, "://") {
		options.IndexStore, err = filepath.Abs(c.IndexStore)
		if err != nil {
			return options, err
		}
	}
	options.CacheDir, err = filepath.Abs(c.CacheDir)
	return options, err
}

// optionsError is ErrOptions, with its cause as its text.
type optionsError struct{ error }

func (e optionsError) Unwrap() []error { return []error{ErrOptions, e.error} }

// Engine gives the engine.
func (s *Stack) Engine() *engine.Engine { return s.engine }

// Files gives the top layer.
func (s *Stack) Files() *vfs.FS { return s.files }

// CacheDir gives the cache folder, as an absolute path.
func (s *Stack) CacheDir() string { return s.cacheDir }

// Opened gives the time of Open.
func (s *Stack) Opened() time.Time { return s.opened }

// Context ends with that of Open or, with the cause fs.ErrClosed, at Close.
func (s *Stack) Context() context.Context { return s.ctx }

// Enter starts a call that Close must wait for. The call should stop once Context ends.
func (s *Stack) Enter() { s.calls.RLock() }

// Leave ends that call.
func (s *Stack) Leave() { s.calls.RUnlock() }

// Close ends all calls, and saves unfinished scans for a later process.
func (s *Stack) Close() {
	s.cancel(fs.ErrClosed)
	s.closing.Do(func() {
		s.calls.Lock()
		defer s.calls.Unlock()
		s.files.Close()
		s.engine.Close()
	})
}

// Package dsfs reads compressed dataset shards, remote or local, as plain files
// that can be entered at any byte or line.
//
// Open gives the tree that `dsfs mount` would show, as an io/fs.FS, and needs no
// FUSE. Views are paths, as they are under a mount:
//
//	tree, err := dsfs.Open(ctx, dsfs.Options{}, "gs://bucket/shards/")
//	...
//	defer tree.Close()
//	file, err := tree.Open("@part=3of8/00.jsonl")
//
// A compressed file's size is known only after one full decode, its scan. Read
// and ReadAt never wait for that. Stat, DirEntry.Info and a Seek from the end do,
// so no size is ever false.
package dsfs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/engine"
	"dsfs/internal/stack"
	"dsfs/internal/store/router"
)

// The values of Options that are left zero.
const (
	DefaultCacheSize = 10 << 30
	DefaultOutage    = 5 * time.Minute
)

// DefaultMemory is the least that Options.Memory is if it is left zero.
const DefaultMemory = 512 << 20

// Kinds of error, for errors.Is. A missing object is fs.ErrNotExist, and a
// refused credential is fs.ErrPermission.
var (
	// ErrChanged means that an open file's object was replaced. Open it again.
	ErrChanged = fault.ErrChanged
	// ErrCorrupt means that stored bytes are damaged or cut short.
	ErrCorrupt = fault.ErrCorrupt
	// ErrUnavailable means that a store kept failing for the whole of Options.Outage.
	ErrUnavailable = fault.ErrUnavailable
	// ErrLimit means input past a limit, which the message names.
	ErrLimit = fault.ErrLimit
	// ErrOptions means a mistake in the Options.
	ErrOptions = stack.ErrOptions
)

// Options are the flags of the dsfs command, and the zero Options its defaults.
// The DSFS_ environment variables have no effect here.
type Options struct {
	// CacheDir holds indexes and cached data. The default is DefaultCacheDir.
	CacheDir string
	// CacheSize is the most bytes of cached data and evictable indexes to keep.
	// Negative keeps no data.
	CacheSize int64
	// Memory is the most bytes for buffers, windows and tables. If it is zero, it
	// is 128 MiB for each core, up to 4 GiB or a sixteenth of the machine's, and at
	// least DefaultMemory. A shard with a huge window may then take up to half of the machine's.
	Memory int64
	// IndexStore is a folder or URL where indexes are looked for too.
	IndexStore string
	// FetchLimit is the most bytes to fetch. Zero is no limit; negative allows none.
	FetchLimit int64
	// NoScanAhead turns off reading ahead across the files of a folder.
	NoScanAhead bool
	// AllowCommands lets manifests run their generator commands.
	AllowCommands bool

	// Mirrors, each "FROM=TO", read URLs that start with FROM from TO instead.
	Mirrors []string
	// Headers, each "PREFIX=Name: value", are sent to URLs that start with PREFIX.
	Headers []string
	// Outage is how long a failing store is retried. Negative is not at all.
	Outage time.Duration
	// Connections is the limit for each host.
	Connections int
	// Anonymous sends no credentials to gs:// and s3://, and looks for none.
	Anonymous bool
	// BillingProject pays for requester-pays GCS buckets.
	BillingProject string
	// RequesterPays agrees to pay for requester-pays S3 buckets.
	RequesterPays bool
	// S3Endpoint is the URL of an S3 service other than Amazon's.
	S3Endpoint string
	// S3PathStyle puts the S3 bucket in the path, not in the host name.
	S3PathStyle bool

	// Log gets warnings, and the causes of errors. Nil discards them.
	Log *slog.Logger
}

// DefaultCacheDir gives the cache folder that the command uses too.
func DefaultCacheDir() (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the cache (%w): give --cache-dir", err)
	}
	return filepath.Join(base, "dsfs"), nil
}

// Open gives the tree of the sources, which are written as for the command: URLs,
// folders, patterns, manifests or built-in datasets. With none, it shows every
// built-in dataset. It reads local manifests, but makes no request.
//
// Once ctx ends, every call on the tree and its files fails, also one that is
// waiting. The tree must be closed all the same.
func Open(ctx context.Context, options Options, sources ...string) (*Tree, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	s, err := stack.Open(ctx, config, sources)
	if err != nil {
		return nil, err
	}
	return stack.Give(new(Tree), s), nil
}

// config fills in the defaults.
func (o Options) config() (config stack.Config, err error) {
	config = stack.Config{
		Stores: router.Config{
			Outage:         cmp.Or(o.Outage, DefaultOutage),
			Mirrors:        o.Mirrors,
			Headers:        o.Headers,
			Connections:    o.Connections,
			Anonymous:      o.Anonymous,
			BillingProject: o.BillingProject,
			RequesterPays:  o.RequesterPays,
			S3Endpoint:     o.S3Endpoint,
			S3PathStyle:    o.S3PathStyle,
		},
		CacheDir:      o.CacheDir,
		CacheSize:     max(cmp.Or(o.CacheSize, DefaultCacheSize), 0),
		Memory:        cmp.Or(o.Memory, engine.DefaultMemory()),
		MemoryElastic: o.Memory == 0,
		IndexStore:    o.IndexStore,
		AllowCommands: o.AllowCommands,
		ScanAhead:     !o.NoScanAhead,
		Log:           o.Log,
	}
	if o.FetchLimit != 0 {
		config.FetchLimit = max(o.FetchLimit, 1)
	}
	if o.CacheDir == "" {
		config.CacheDir, err = DefaultCacheDir()
	}
	return config, err
}

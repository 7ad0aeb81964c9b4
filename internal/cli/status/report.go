// Package status tells people and monitors what a mount is doing.
//
// Each daemon answers on a Unix socket in a folder that only its user can
// enter. There are no requests: a connection is sent one Report, as JSON, and
// closed. `dsfs status` asks every socket there, and not the mount, which may be
// the very thing that is stuck. Only a mount that no daemon speaks for is touched,
// to see whether it is dead (dead.go). The same Report feeds Prometheus.
package status

import (
	"os"
	"time"

	"dsfs/fs"
	"dsfs/internal/engine"
	"dsfs/internal/vfs"
)

// Mount is a daemon's knowledge of itself. Its text must be free of secrets.
type Mount struct {
	Dir      string // as mountpoint.Resolve spells it; for a server, its URL without the token
	Sources  []string
	Log      string // the log file; empty for standard error
	CacheDir string
	Started  time.Time
	Files    func() vfs.Stats
	Engine   func() engine.Stats
	// CallSites is nil for a server.
	CallSites *fs.CallSites
}

// Report is one mount's state. Its JSON form is what `status --json` prints.
type Report struct {
	Dir string `json:"dir"`
	PID int    `json:"pid"`
	// Problem says why the daemon did not answer. Only PID goes with it or, if the
	// daemon has died and left its mount behind, Dir and Dead.
	Problem string   `json:"problem,omitempty"`
	Dead    bool     `json:"dead,omitempty"`
	Sources []string `json:"sources"`
	Log     string   `json:"log"`
	Uptime  Seconds  `json:"uptime_seconds"`

	CallSites *fs.CallSites `json:"call_sites,omitempty"`

	Fetched   int64 `json:"fetched_bytes"`
	Requests  int64 `json:"requests"`
	Decoded   int64 `json:"decoded_bytes"`
	Served    int64 `json:"served_bytes"`
	Reads     int64 `json:"reads"`
	Failures  int64 `json:"failures"`
	OpenFiles int64 `json:"open_files"`
	Inodes    int   `json:"inodes"`

	Cache   Cache    `json:"cache"`
	Scans   []Scan   `json:"scans"`
	Waiters []Waiter `json:"waiting"`
	Errors  []Error  `json:"errors"`
}

// Seconds is a duration.
type Seconds float64

// Cache is the use of memory and disk.
type Cache struct {
	Dir         string  `json:"dir"`
	MemoryUsed  int64   `json:"memory_bytes"`
	MemoryLimit int64   `json:"memory_limit_bytes"`
	DiskUsed    int64   `json:"disk_bytes"`
	DiskLimit   int64   `json:"disk_limit_bytes"`
	Hits        int64   `json:"hits"`
	Misses      int64   `json:"misses"`
	HitRate     float64 `json:"hit_rate"`
}

// Scan is a first pass over a shard.
type Scan struct {
	Source   string  `json:"source"`
	Progress float64 `json:"progress"`
	Decoded  int64   `json:"decoded_bytes"`
	Left     Seconds `json:"seconds_left,omitempty"`
	Paused   bool    `json:"paused"`
}

// Waiter is a program that is blocked on the mount.
type Waiter struct {
	Program string   `json:"program"`
	PID     int      `json:"pid"`
	Path    string   `json:"path"`
	Need    vfs.Need `json:"for"`
	Waited  Seconds  `json:"seconds"`
	// Advice says how a wait for a scan can be avoided.
	Advice string `json:"advice,omitempty"`
}

// Error is the latest error on a path that has not succeeded since.
type Error struct {
	Path  string    `json:"path"`
	Cause string    `json:"cause"`
	Time  time.Time `json:"time"`
	Count int       `json:"count"`
}

func since(t time.Time) Seconds { return Seconds(time.Since(t).Round(time.Millisecond).Seconds()) }

// emptyReport has empty lists, not nil ones, so that scripts can loop over them.
func emptyReport() Report {
	return Report{Sources: []string{}, Scans: []Scan{}, Waiters: []Waiter{}, Errors: []Error{}}
}

func (m Mount) report() Report {
	r := emptyReport()
	r.Dir = m.Dir
	r.PID = os.Getpid()
	r.Sources = append(r.Sources, m.Sources...)
	r.Log = m.Log
	r.Uptime = since(m.Started)
	r.CallSites = m.CallSites

	files := m.Files()
	r.Served = files.Served
	r.Reads = files.Reads
	r.Failures = files.Failures
	r.OpenFiles = files.OpenFiles
	r.Inodes = files.Inodes

	engine := m.Engine()
	r.Fetched = engine.Fetched
	r.Requests = engine.Requests
	r.Decoded = engine.Decoded
	r.Cache = Cache{
		Dir:         m.CacheDir,
		MemoryUsed:  engine.MemoryUsed,
		MemoryLimit: engine.MemoryLimit,
		DiskUsed:    engine.DiskUsed,
		DiskLimit:   engine.DiskLimit,
		Hits:        engine.Hits,
		Misses:      engine.Misses,
		HitRate:     float64(engine.Hits) / float64(max(engine.Hits+engine.Misses, 1)),
	}
	for _, s := range engine.Scans {
		r.Scans = append(r.Scans, Scan{s.Source, s.Progress, s.Decoded, Seconds(s.Left.Seconds()), s.Paused})
	}
	for _, w := range files.Waiters {
		r.Waiters = append(r.Waiters, Waiter{w.Program, w.PID, w.Path, w.Need, since(w.Since), w.Advice()})
	}
	for _, e := range files.Errors {
		r.Errors = append(r.Errors, Error(e))
	}
	return r
}

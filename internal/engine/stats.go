package engine

import (
	"maps"
	"slices"
	"time"
)

// Stats are totals since the engine started, and what it is doing now.
type Stats struct {
	Fetched, Requests, Decoded int64
	// Hits and Misses count the blocks that were asked for, by whether they
	// were cached or had to be decoded or fetched first.
	Hits, Misses            int64
	MemoryUsed, MemoryLimit int64
	DiskUsed, DiskLimit     int64
	Scans                   []Scan
}

// Scan is a first pass in progress.
type Scan struct {
	Source   string
	Progress float64 // from 0 to 1
	Decoded  int64
	Left     time.Duration // 0 if unknown
	Paused   bool          // nobody is asking for more
}

// Stats returns the engine's figures.
func (e *Engine) Stats() Stats {
	fetched := e.fetcher.Stats()
	cached, _ := e.blocks.Usage()
	stats := Stats{
		Fetched: fetched.Fetched, Requests: fetched.Requests, Decoded: e.decodedBytes.Load(),
		Hits: e.hits.Load() + fetched.Hits, Misses: e.misses.Load() + fetched.Misses,
		MemoryUsed: cached + e.scheduler.Resident(), MemoryLimit: e.options.Memory,
	}
	stats.DiskUsed, stats.DiskLimit = e.disk.Usage()
	e.mu.Lock()
	scans := slices.SortedFunc(maps.Keys(e.scans), func(a, b *scan) int { return a.began.Compare(b.began) })
	e.mu.Unlock()
	for _, s := range scans {
		stats.Scans = append(stats.Scans, s.describe())
	}
	return stats
}

func (s *scan) describe() Scan {
	f := s.file
	f.mu.Lock()
	defer f.mu.Unlock()
	scan := Scan{Source: f.source(), Progress: f.progressAt(s.index.consumed.Load()), Decoded: s.next * blockSize, Paused: !s.wanted()}
	if done := scan.Progress - f.progressAt(s.route.From.In); done > 0 && !scan.Paused {
		scan.Left = time.Duration(float64(time.Since(s.began)) * (1 - scan.Progress) / done)
	}
	return scan
}

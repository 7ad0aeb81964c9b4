package engine

import "time"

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
		Fetched: fetched.Fetched, Requests: fetched.Requests, Decoded: e.decoded.Load(),
		Hits: e.hits.Load() + fetched.Hits, Misses: e.misses.Load() + fetched.Misses,
		MemoryUsed: cached + e.budget.Used(), MemoryLimit: e.options.Memory,
	}
	stats.DiskUsed, stats.DiskLimit = e.disk.Usage()
	e.jobs.each(func(j *job) {
		if j.writer == nil {
			return
		}
		scan := Scan{Source: j.stream.recipe.Info.Source, Progress: j.progress(), Decoded: j.next * blockSize, Paused: j.paused}
		if done := scan.Progress - j.shareAt(j.route.From.In); done > 0 && !j.paused {
			scan.Left = time.Duration(float64(time.Since(j.began)) * (1 - scan.Progress) / done)
		}
		stats.Scans = append(stats.Scans, scan)
	})
	return stats
}

package wire

import (
	"sync/atomic"
	"time"
)

const (
	// maxConnections fills about 200 Gb/s, at 90 MB/s for each connection to S3.
	maxConnections = 256
	// trialLength lets new connections get past their handshake and slow start.
	trialLength = time.Second
	// worthwhileGain is what twice the connections must bring, to be kept.
	worthwhileGain = 1.15
	// growthPause follows a trial that brought no gain, and throttling.
	growthPause = 15 * time.Second
)

// growth finds how many connections to an object store are worth having.
//
// It measures the throughput of each second. If requests had to queue in two
// seconds running, the next one is a trial with twice the connections. A trial that
// raises the throughput is kept, and any other is undone. For example, at 10 MB/s
// for each connection on a link of 600 MB/s, the limit goes 16, 32, 64, 128, and
// then back to 64.
//
// The gate's lock guards all fields but received.
type growth struct {
	least    int
	received atomic.Int64 // bytes since began

	began       time.Time
	queued      bool    // a request has had to wait since began
	wasBusy     bool    // the second before began was busy
	beforeTrial int     // the limit to go back to; 0 outside a trial
	lastRate    float64 // bytes a second
	pausedUntil time.Time
}

// adjust gives the limit to go on with.
func (g *growth) adjust(limit int) int {
	elapsed := time.Since(g.began)
	if elapsed < trialLength {
		return limit
	}
	rate := float64(g.received.Load()) / elapsed.Seconds()
	busy := g.queued && elapsed < 2*trialLength && rate > 0
	// The first busy second may have been partly idle, and so is easy to beat.
	steady := busy && g.wasBusy
	g.wasBusy = busy
	trialFailed := g.beforeTrial > 0 && rate < worthwhileGain*g.lastRate
	fallback := g.beforeTrial
	g.restart()
	g.lastRate = rate
	switch {
	case trialFailed:
		g.pausedUntil = time.Now().Add(growthPause)
		return fallback
	case steady && limit < maxConnections && time.Now().After(g.pausedUntil):
		g.beforeTrial = limit
		return min(2*limit, maxConnections)
	}
	return limit
}

// throttled gives the limit to go on with when the store has asked for fewer requests.
func (g *growth) throttled(limit int) int {
	g.restart()
	g.pausedUntil = time.Now().Add(growthPause)
	return max(limit/2, g.least)
}

func (g *growth) restart() {
	g.received.Store(0)
	g.began = time.Now()
	g.queued = false
	g.beforeTrial = 0
}

// Package progress draws a command's scans on a terminal.
//
// It asks for a Snapshot a few times a second, so the work itself reports nothing.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"dsfs/internal/base/printable"
)

const (
	interval = 200 * time.Millisecond
	// maxBars leaves most of a 24-line terminal to the command's output.
	maxBars = 8
	// nameWidth leaves room for the bar and the figures in 80 columns.
	nameWidth = 34
	// steps is the resolution of a bar.
	steps = 1000
)

// Snapshot is the state of the work.
type Snapshot struct {
	Done    int64 // files
	Fetched int64 // bytes
	Scans   []Scan
}

// Scan is one first pass that is under way.
type Scan struct {
	Name     string
	Progress float64       // from 0 to 1
	Left     time.Duration // 0 if unknown
}

// Display is a set of bars. Text written to it appears above them.
type Display struct {
	bars    *mpb.Progress
	look    func() Snapshot
	stop    chan struct{}
	stopped sync.WaitGroup

	mu  sync.Mutex
	now Snapshot
}

// Start draws on a terminal until Stop.
func Start(terminal io.Writer, look func() Snapshot) *Display {
	d := &Display{
		bars: mpb.New(mpb.WithOutput(terminal), mpb.WithRefreshRate(interval), mpb.WithAutoRefresh()),
		look: look,
		stop: make(chan struct{}),
	}
	d.stopped.Go(d.follow)
	return d
}

func (d *Display) Write(p []byte) (int, error) { return d.bars.Write(p) }

// Stop removes the bars and flushes what was written.
func (d *Display) Stop() {
	close(d.stop)
	d.stopped.Wait()
	d.bars.Wait()
}

// follow keeps one bar for each scan, the i-th bar showing the i-th scan.
func (d *Display) follow() {
	began := time.Now()
	summary := d.bars.New(0, mpb.NopStyle(), mpb.BarPriority(maxBars), mpb.PrependDecorators(
		decor.Any(func(decor.Statistics) string { return d.summary(time.Since(began)) })))
	defer summary.Abort(true)

	var bars []*mpb.Bar
	resize := func(n int) {
		for len(bars) > n {
			last := len(bars) - 1
			bars[last].Abort(true)
			bars = bars[:last]
		}
		for len(bars) < n {
			bars = append(bars, d.newBar(len(bars)))
		}
	}
	defer resize(0)

	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-d.stop:
			return
		case <-ticker.C:
		}
		now := d.look()
		d.mu.Lock()
		d.now = now
		d.mu.Unlock()
		resize(min(len(now.Scans), maxBars))
		for i, bar := range bars {
			bar.SetCurrent(int64(now.Scans[i].Progress * steps))
		}
	}
}

func (d *Display) newBar(i int) *mpb.Bar {
	text := func(describe func(Scan) string) decor.Decorator {
		return decor.Any(func(decor.Statistics) string {
			d.mu.Lock()
			defer d.mu.Unlock()
			if i >= len(d.now.Scans) {
				return describe(Scan{})
			}
			return describe(d.now.Scans[i])
		})
	}
	// A total set afterwards does not end the bar when it is reached.
	bar := d.bars.AddBar(0, mpb.BarPriority(i), mpb.PrependDecorators(text(name)), mpb.AppendDecorators(text(figures)))
	bar.SetTotal(steps, false)
	return bar
}

func (d *Display) summary(elapsed time.Duration) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return fmt.Sprintf("%s done, %d scanning, %s fetched, %v",
		humanize.Comma(d.now.Done), len(d.now.Scans), humanize.IBytes(uint64(d.now.Fetched)), elapsed.Round(time.Second))
}

// name keeps the end of a long name, which is what tells shards apart.
func name(scan Scan) string {
	text := printable.String(scan.Name)
	if over := ansi.StringWidth(text) - nameWidth; over > 0 {
		text = ansi.TruncateLeft(text, over+len("..."), "...")
	}
	return text + strings.Repeat(" ", max(0, nameWidth-ansi.StringWidth(text)))
}

func figures(scan Scan) string {
	left := ""
	if scan.Left > 0 {
		left = max(scan.Left.Round(time.Second), time.Second).String() + " left"
	}
	return fmt.Sprintf("%3.0f%% %14s", 100*scan.Progress, left)
}

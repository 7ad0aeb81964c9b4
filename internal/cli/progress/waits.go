package progress

import (
	"io"
	"sync"
	"time"
)

// patience is how long a command may print nothing before it shows that it is alive.
const patience = time.Second

// Waits draws a Display only while a command has nothing to print. That suits cat
// and ls, whose output may flow at once and must reach the terminal untouched.
type Waits struct {
	terminal io.Writer
	look     func() Snapshot
	stop     chan struct{}
	stopped  sync.WaitGroup

	mu        sync.Mutex
	display   *Display // nil unless it is being drawn
	printing  int      // how many writes are under way
	printedAt time.Time
	midLine   bool // the cursor is after text, which a bar would overwrite
}

// ShowWaits watches for silence until Stop.
func ShowWaits(terminal io.Writer, look func() Snapshot) *Waits {
	w := &Waits{terminal: terminal, look: look, stop: make(chan struct{}), printedAt: time.Now()}
	w.stopped.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-w.stop:
				return
			case <-ticker.C:
				w.showIfSilent()
			}
		}
	})
	return w
}

func (w *Waits) showIfSilent() {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A write that blocks, as into a pager, is no wait for data.
	silent := w.printing == 0 && time.Since(w.printedAt) >= patience
	if silent && !w.midLine && w.display == nil {
		w.display = Start(w.terminal, w.look)
	}
}

// Print removes the bars and writes p to out. toTerminal says that out is the
// terminal that the bars are drawn on.
func (w *Waits) Print(out io.Writer, toTerminal bool, p []byte) (int, error) {
	w.mu.Lock()
	w.hide()
	w.printing++
	w.mu.Unlock()

	n, err := out.Write(p)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.printing--
	w.printedAt = time.Now()
	if toTerminal && n > 0 {
		w.midLine = p[n-1] != '\n'
	}
	return n, err
}

func (w *Waits) hide() {
	if w.display != nil {
		w.display.Stop()
		w.display = nil
	}
}

// Stop removes the bars for good.
func (w *Waits) Stop() {
	close(w.stop)
	w.stopped.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hide()
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// trialLimit ends a trial that hangs.
const trialLimit = 20 * time.Minute

// figures is what a trial measures. Zero means that it does not apply.
type figures struct {
	Seconds    float64 `json:"seconds"`
	Fetched    float64 `json:"fetched_bytes"`
	Object     float64 `json:"object_bytes,omitempty"`
	PeakMemory float64 `json:"peak_memory_bytes,omitempty"`
	Index      float64 `json:"index_bytes,omitempty"`
}

func medians(trials []figures) figures {
	median := func(field func(figures) float64) float64 {
		var values []float64
		for _, f := range trials {
			values = append(values, field(f))
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return figures{
		Seconds:    median(func(f figures) float64 { return f.Seconds }),
		Fetched:    median(func(f figures) float64 { return f.Fetched }),
		Object:     median(func(f figures) float64 { return f.Object }),
		PeakMemory: median(func(f figures) float64 { return f.PeakMemory }),
		Index:      median(func(f figures) float64 { return f.Index }),
	}
}

// entrant is one way to do a workload.
type entrant struct {
	name string
	run  func(*trial) error
}

// trial is one run of an entrant. Its folder and mounts go when it ends.
type trial struct {
	*bench
	ctx     context.Context
	dir     string
	daemons []*daemon
	figures figures
}

func (b *bench) try(ctx context.Context, e entrant, input string) (figures, error) {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return figures{}, err
	}
	defer os.RemoveAll(dir)
	t := &trial{bench: b, ctx: ctx, dir: dir}
	object, err := treeSize(b.inputs.path(input))
	t.figures.Object = float64(object)
	if err == nil {
		err = e.run(t)
	}
	for _, d := range t.daemons {
		t.figures.PeakMemory = max(t.figures.PeakMemory, float64(peakMemory(d.cmd)))
		log := d.stop()
		if err != nil && log != "" {
			err = fmt.Errorf("%w\n%s", err, log)
		}
	}
	return t.figures, err
}

// timed measures work over a link, and divides the figures among so many operations.
func (t *trial) timed(over link, operations int, work func() error) error {
	t.origin.link.Store(&over)
	defer t.origin.link.Store(&link{})
	sent := t.origin.sent.Load()
	began := time.Now()
	err := work()
	t.figures.Seconds = time.Since(began).Seconds() / float64(operations)
	t.figures.Fetched = float64(t.origin.sent.Load()-sent) / float64(operations)
	return err
}

// dsfsCommand prepares a command of dsfs, on an empty cache.
func (t *trial) dsfsCommand(name string, args ...string) *exec.Cmd {
	return command(t.ctx, t.dsfs.program, append([]string{name, "--cache-dir", filepath.Join(t.dir, "cache")}, args...)...)
}

// watch runs cmd, passes what it prints to read, and notes its peak memory.
// That is polled, because the figure that wait gives includes this process's own.
func (t *trial) watch(cmd *exec.Cmd, read func(printed io.Reader) error) error {
	var complaint strings.Builder
	cmd.Stderr = &complaint
	printed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	finished := make(chan error)
	peak := uint64(0)
	go func() { finished <- errors.Join(read(printed), printed.Close()) }()
	for {
		peak = max(peak, peakMemory(cmd))
		select {
		case <-time.After(20 * time.Millisecond):
		case err := <-finished:
			t.figures.PeakMemory = float64(peak)
			if err := errors.Join(err, cmd.Wait()); err != nil {
				return fmt.Errorf("%s: %w: %s", cmd, err, lastLines(complaint.String()))
			}
			return nil
		}
	}
}

// remember computes an expected answer once for all trials.
func remember[T any](known map[string]T, key string, compute func() (T, error)) (T, error) {
	if value, ok := known[key]; ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		known[key] = value
	}
	return value, err
}

func check[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("wrong answer: got %.60q, want %.60q", fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

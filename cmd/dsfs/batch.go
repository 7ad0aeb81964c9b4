package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/signal"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"dsfs/internal/cli/daemon"
	"dsfs/internal/cli/progress"
	"dsfs/internal/vfs/walk"
)

// batch is one pass of a command over many files, which goes on when one fails.
type batch struct {
	*sourceTree
	console      *console
	done, failed atomic.Int64
}

func declareJobs(cmd *cobra.Command, jobs *count) {
	cmd.Flags().VarP(jobs, "jobs", "j", "work on `N` files at once (default: one for each core, from 4 to 16)")
}

// pace gives at least four jobs, because scans also wait for the network. Small
// results may queue far behind a large file.
func pace(jobs count) walk.Pace {
	const fewest, most = 4, 16
	byCores := min(max(runtime.GOMAXPROCS(0), fewest), most)
	return walk.Pace{Jobs: cmp.Or(int(jobs), byCores), Ahead: maxCount}
}

// scan runs a batch that may take long: it shows progress, and on a signal it
// lets the engine save its half-done indexes before dsfs dies of that signal.
func (a *app) scan(ctx context.Context, p purpose, work func(context.Context, *batch) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := daemon.Stops()
	go func() {
		s := <-signals
		signal.Stop(signals) // a second one is not waited for
		if a.stderr.terminal {
			_, _ = a.stderr.file.WriteString("\r") // or the echoed ^C would shift the bars
		}
		cancel(interruption(s.(syscall.Signal)))
	}()
	err := a.read(p, func(s *sourceTree) error {
		b := &batch{sourceTree: s, console: a.console}
		stop := a.showProgress(b.snapshot)
		defer stop()
		return work(ctx, b)
	})
	return cmp.Or(context.Cause(ctx), err)
}

// stream runs a batch whose output flows as it is made. It shows progress only
// while that output stalls.
func (a *app) stream(p purpose, work func(*batch) error) error {
	return a.read(p, func(s *sourceTree) error {
		b := &batch{sourceTree: s, console: a.console}
		stop := a.showWaits(b.snapshot)
		defer stop()
		return work(b)
	})
}

func (b *batch) snapshot() progress.Snapshot {
	stats := b.Stats()
	now := progress.Snapshot{Done: b.done.Load(), Fetched: stats.Fetched}
	for _, scan := range stats.Scans {
		if !scan.Paused {
			now.Scans = append(now.Scans, progress.Scan{Name: scan.Source, Progress: scan.Progress, Left: scan.Left})
		}
	}
	slices.SortFunc(now.Scans, func(a, b progress.Scan) int { return cmp.Compare(a.Name, b.Name) })
	return now
}

// ok reports whether an item succeeded, and tells the user if not.
func (b *batch) ok(item walk.Item) bool {
	if item.Err != nil {
		b.failed.Add(1)
		b.console.complain(itemError(item))
	}
	return item.Err == nil
}

// outcome is the batch's result, once its files are done or writing has failed with err.
func (b *batch) outcome(ctx context.Context, err error) error {
	failed := b.failed.Load()
	done := b.done.Load()
	pipeClosed := errors.Is(err, errClosedPipe)
	switch {
	case err != nil && !pipeClosed:
		return err
	case failed == 0:
		return cmp.Or(err, ctx.Err())
	case pipeClosed, failed+done == 1:
		return exitStatus(exitFailed) // each failure has been told, and counts would add nothing
	}
	return fmt.Errorf("%d failed, %d done", failed, done)
}

// summary says what a successful batch did.
func (b *batch) summary(verb string) error {
	_, err := fmt.Fprintf(b.console.stdout, "%s %s, %s fetched\n",
		english.Plural(int(b.done.Load()), "file", ""), verb, sizeText(b.Stats().Fetched))
	return err
}

// itemError names the file that failed and, if a PATH found nothing, where to look.
func itemError(item walk.Item) error {
	err := item.Err
	named, _ := errors.AsType[*fs.PathError](err)
	isOutermost := named != nil && err == error(named)
	if isOutermost && named.Path == item.Path {
		err = named.Err // or the path would be said twice
	}
	// A store or a view that gives a reason needs no hint.
	if errors.Is(err, walk.ErrNoMatch) || err == fs.ErrNotExist {
		return fmt.Errorf("%s: %w; 'dsfs ls SOURCE' shows the paths, which have no compression suffix", item.Path, err)
	}
	isViewAtTop := strings.HasPrefix(item.Path, "@") && item.Path == path.Base(item.Path)
	if isViewAtTop && errors.Is(err, fs.ErrNotExist) {
		return err // the reason for refusing a view starts with its name
	}
	return fmt.Errorf("%s: %w", item.Path, err)
}

package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
)

// Mount is a mount of an Origin's Source.
type Mount interface {
	Dir() string
	// Fetched counts the bytes fetched so far.
	Fetched() int64
	// Remount mounts again, with the indexes but no cached data.
	Remount() error
}

// Tour runs ordinary programs on the samples, and says what each one cost.
func Tour(ctx context.Context, mount Mount, out io.Writer) error {
	t := &tour{ctx: ctx, mount: mount, out: out}
	t.say("Two sample shards, each %s of zstd made of repeated toy text, are served on\n"+
		"loopback and mounted as plain files. Reading the start fetches only the start:\n", humanize.IBytes(objectSize))
	t.run("head", "-n", "2", c5)
	t.run("head", "-n", "2", europarl)

	t.say("\nOne pass counts the lines, and builds an index on the way:\n")
	t.run("wc", "-l", c5)
	t.run("wc", "-l", europarl)

	t.say("\nAfter a remount with the cached data deleted, any line is one seek away:\n")
	if t.err == nil {
		t.err = mount.Remount()
	}
	t.run("tail", "-n", "1", c5)
	t.run("cat", path.Join(path.Dir(europarl), "@lines=400000", path.Base(europarl)))

	t.say("\nA join shows the shards as one file. Its line numbers come from their indexes:\n")
	t.run("cat", "@join/@lines=900000/all.jsonl")

	t.say("\nA Parquet shard reads as text, whole or one field at a time:\n")
	t.run("head", "-n", "2", "reviews/@jsonl/train.jsonl")
	t.run("head", "-n", "2", "reviews/@field=text/train.txt")
	return t.err
}

// tour does nothing after its first error.
type tour struct {
	ctx   context.Context
	mount Mount
	out   io.Writer
	err   error
}

func (t *tour) say(format string, args ...any) {
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.out, format, args...)
	}
}

// run runs a program whose last argument is a file in the mount.
func (t *tour) run(argv ...string) {
	t.say("\n  $ %s\n", strings.Join(argv, " "))
	if t.err != nil {
		return
	}
	// A child that entered the mount before exec would wait for this very
	// process, which may be waiting for the child. So it gets the whole path.
	prefix := t.mount.Dir() + string(filepath.Separator)
	argv[len(argv)-1] = prefix + argv[len(argv)-1]

	before := t.mount.Fetched()
	began := time.Now()
	output, err := exec.CommandContext(t.ctx, argv[0], argv[1:]...).Output()
	elapsed := time.Since(began)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", argv[0], err, strings.TrimSpace(string(exit.Stderr)))
	}
	t.err = err
	for line := range strings.Lines(strings.ReplaceAll(string(output), prefix, "")) {
		t.say("  %s\n", ansi.Truncate(strings.TrimSuffix(line, "\n"), 76, "..."))
	}
	t.say("  [%s fetched, %v]\n", humanize.IBytes(uint64(t.mount.Fetched()-before)), elapsed.Round(time.Millisecond))
}

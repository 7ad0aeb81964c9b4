package main

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// These workloads read a folder of shards as one file. They have no rival:
// the figure that matters is the bytes fetched.

const (
	joined = "all.jsonl"
	epoch  = "@join,seed=2/@shuffle=2"
	ranks  = 8
)

// alone makes the entrants of a workload that only dsfs does.
func alone(run func(t *trial, input string) error) func(*bench, string) []entrant {
	return func(_ *bench, input string) []entrant {
		return []entrant{{dsfsName, func(t *trial) error { return run(t, input) }}}
	}
}

func joinFirstLine(b *bench, input string) []entrant {
	if !installed("python3") {
		return nil
	}
	const script = `python3 -c 'import sys; sys.stdout.buffer.write(open(sys.argv[1], "rb").readline())' "$1"`
	return alone(func(t *trial, input string) error {
		want, err := t.answer(`head -n 1 "$1"`, t.inputs.path(corpus))
		if err != nil {
			return err
		}
		point, err := t.mount(t.dsfs, input, "")
		if err != nil {
			return err
		}
		return t.timedLine(want, script, filepath.Join(point, "@stream/@join", joined))
	})(b, input)
}

func joinLateLine(t *trial, input string) error {
	whole, err := t.corpusDigest()
	if err != nil {
		return err
	}
	number := fmt.Sprint(whole.lines * 9 / 10)
	want, err := t.answer(`sed -n "$2{p;q;}" "$1"`, t.inputs.path(corpus), number)
	if err != nil {
		return err
	}
	point, err := t.mountIndexed(t.dsfs, input)
	if err != nil {
		return err
	}
	return t.timedLine(want, `cat "$1"`, filepath.Join(point, "@join/@lines="+number, joined))
}

// timedLine times a script that prints one line of a file, and also counts
// what is still fetched ahead of it after it has ended.
func (t *trial) timedLine(want, script, path string) error {
	before := t.origin.sent.Load()
	err := t.timedAnswer(link{}, want, func() (string, error) { return output(shell(t.ctx, script, path)) })
	t.figures.Fetched = float64(t.origin.sentOnceQuiet() - before)
	return err
}

func joinColdRanks(t *trial, input string) error {
	whole, err := t.corpusDigest()
	if err != nil {
		return err
	}
	return t.readRanks(input, "", "@join,seed=1,files=%dof%d", ranks, whole)
}

func joinEpoch(t *trial, input string) error {
	whole, err := t.corpusDigest()
	if err != nil {
		return err
	}
	index, err := t.index(t.dsfs, input)
	if err != nil {
		return err
	}
	return t.readRanks(input, index, epoch+"/@part=%dof%d", ranks, whole)
}

// joinResume has five ranks read what eight left when they were half way through the epoch.
func joinResume(t *trial, input string) error {
	whole, err := t.corpusDigest()
	if err != nil {
		return err
	}
	index, err := t.index(t.dsfs, input)
	if err != nil {
		return err
	}
	done := whole.lines / ranks / 2
	read, err := remember(t.digests, "read before resuming", func() (digest, error) {
		d, err := t.start(t.dsfs, input, index)
		if err != nil {
			return digest{}, err
		}
		defer d.stop()
		var paths []string
		for k := range ranks {
			paths = append(paths, filepath.Join(d.point, fmt.Sprintf("%s/@part=%dof%d/@lines=1-%d", epoch, k, ranks, done), joined))
		}
		return sumOfLines(paths)
	})
	if err != nil {
		return err
	}
	left := digest{size: whole.size - read.size, lines: whole.lines - read.lines, crc: whole.crc - read.crc}
	// The bytes fetched are compared with what is left, and the index would be too.
	t.figures.Object = t.figures.Object * float64(left.size) / float64(whole.size)
	t.figures.Index = 0
	return t.readRanks(input, index, fmt.Sprintf("%s/@skip=%d,parts=%d", epoch, done, ranks)+"/@part=%dof%d", 5, left)
}

// readRanks gives each rank a mount of its own, and times them all reading at
// once. view is formatted with a rank's number and the count.
func (t *trial) readRanks(input, index, view string, count int, want digest) error {
	var paths []string
	for k := range count {
		point, err := t.mount(t.dsfs, input, index)
		if err != nil {
			return err
		}
		paths = append(paths, filepath.Join(point, fmt.Sprintf(view, k, count), joined))
	}
	return t.timed(link{}, 1, func() error {
		got, err := sumOfLines(paths)
		if err != nil {
			return err
		}
		return check(got, want)
	})
}

// sumOfLines reads the files at once, and returns the lineDigest of them all together.
func sumOfLines(paths []string) (sum digest, err error) {
	var readers errgroup.Group
	digests := make([]digest, len(paths))
	for k, path := range paths {
		readers.Go(func() (err error) {
			digests[k], err = lineDigest(path)
			return err
		})
	}
	err = readers.Wait()
	for _, d := range digests {
		sum = digest{size: sum.size + d.size, lines: sum.lines + d.lines, crc: sum.crc + d.crc}
	}
	return sum, err
}

func (t *trial) corpusDigest() (digest, error) {
	return remember(t.digests, corpus, func() (digest, error) { return lineDigest(t.inputs.path(corpus)) })
}

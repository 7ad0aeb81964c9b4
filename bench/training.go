package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// These workloads read a corpus of a training job's size. Each rank is one
// `dsfs cat` on an empty cache, as if on a machine of its own, and they run one
// after another. The figure that matters is the bytes fetched.

const (
	// Each of these folders has linkCount links to one shard, which holds an
	// eighth of the corpus: 8 GiB in all, as decoded, at the default size.
	zstLinks     = "links-zst"
	parquetLinks = "links-parquet"
	linkCount    = 64

	// shortLines has the numbers from 1 to 20 million, at the default size.
	shortLines = "numbers.txt.zst"
)

var linkSuffixes = map[string]string{zstLinks: ".jsonl.zst", parquetLinks: ".parquet"}

// linkPattern names some of the links in a folder.
func linkPattern(folder string, first, last int) string {
	return fmt.Sprintf("%s/{%02d..%02d}%s", folder, first, last, linkSuffixes[folder])
}

func (in *inputs) makeLinks(ctx context.Context, name, folder string) error {
	// An eighth of the corpus is the corpus of these inputs, and yields the shard.
	eighth := &inputs{dir: filepath.Join(in.dir, "eighth"), from: in.path(corpus), size: in.size / 8}
	shard := map[string]string{zstLinks: zst, parquetLinks: table}[name]
	if err := errors.Join(os.MkdirAll(eighth.dir, 0o700), os.Mkdir(folder, 0o700)); err != nil {
		return err
	}
	if err := eighth.ensure(ctx, shard); err != nil {
		return err
	}
	for n := range linkCount {
		if err := os.Link(eighth.path(shard), filepath.Join(folder, fmt.Sprintf("%02d%s", n, linkSuffixes[name]))); err != nil {
			return err
		}
	}
	return nil
}

func (in *inputs) makeShortLines(ctx context.Context, path string) error {
	_, err := output(shell(ctx, `seq "$1" | zstd -3 > "$2"`, strconv.FormatInt(20_000_000*in.size>>30, 10), path))
	return err
}

// job is where the ranks of a training job read from.
type job struct {
	*trial
	source string
	index  string // the index store, if there is one
}

// newJob indexes zstd shards, and leaves Parquet cold.
func newJob(t *trial, input string) (j job, err error) {
	j = job{trial: t, source: t.origin.url + "/" + t.inputs.source(input)}
	if input == zstLinks {
		j.index, err = t.index(t.dsfs, input)
	}
	return j, err
}

// read gives the lineDigest of a path, which it reads on an empty cache.
func (j job) read(path string) (d digest, err error) {
	args := []string{j.source, path}
	if j.index != "" {
		args = append(args, "--index-store", j.index)
	}
	peak := j.figures.PeakMemory
	err = j.watch(j.dsfsCommand("cat", args...), func(printed io.Reader) error {
		return scanLines(printed, func(line []byte) (bool, error) {
			d = d.plus(digest{size: int64(len(line)), lines: 1, crc: crc32.ChecksumIEEE(line)}, 1)
			return true, nil
		})
	})
	j.figures.PeakMemory = max(j.figures.PeakMemory, peak)
	return d, errors.Join(err, os.RemoveAll(filepath.Join(j.dir, "cache")))
}

// plus adds the lines of other to a lineDigest, so many times.
func (d digest) plus(other digest, times int64) digest {
	return digest{size: d.size + times*other.size, lines: d.lines + times*other.lines, crc: d.crc + uint32(times)*other.crc}
}

// whole gives the lineDigest of the corpus under a view, from its first shard read in order.
func (j job) whole(view, suffix string) (digest, error) {
	return remember(j.digests, j.source+view, func() (digest, error) {
		shard, err := j.read(view + "/00" + suffix)
		return digest{}.plus(shard, linkCount), err
	})
}

// timeRanks times count ranks, which together must read the wanted lines. path is
// formatted with a rank's number and the count.
func (j job) timeRanks(path string, count int, want digest) error {
	return j.timed(link{}, 1, func() error {
		var got digest
		for k := range count {
			share, err := j.read(fmt.Sprintf(path, k, count))
			if err != nil {
				return err
			}
			got = got.plus(share, 1)
		}
		return check(got, want)
	})
}

// records is the view that shows an input's shards as JSON Lines.
func records(input string) string {
	if input == parquetLinks {
		return "@jsonl/"
	}
	return ""
}

const shares = epoch + "/@part=%dof%d/"

// timeEpoch times all ranks on path. Together they must read what view shows of
// the input, in files that end in extension.
func timeEpoch(t *trial, input, path, view, extension string) error {
	j, err := newJob(t, input)
	if err != nil {
		return err
	}
	want, err := j.whole(view, extension)
	if err != nil {
		return err
	}
	return j.timeRanks(path, ranks, want)
}

func trainEpoch(t *trial, input string) error {
	return timeEpoch(t, input, records(input)+shares+"train.jsonl", "@jsonl", ".jsonl")
}

// trainField has the two orders of @field and the selections as its entrants.
func trainField(_ *bench, input string) []entrant {
	through := func(path string) func(*trial) error {
		return func(t *trial) error {
			return timeEpoch(t, input, path, "@field=text", ".txt")
		}
	}
	return []entrant{
		{dsfsName + ", @field first", through("@field=text/" + shares + "train.txt")},
		{dsfsName + ", @field last", through(records(input) + shares + "@field=text/train.txt")},
	}
}

// trainResume has four ranks read what eight left when they were half way through the epoch.
func trainResume(t *trial, input string) error {
	j, err := newJob(t, input)
	if err != nil {
		return err
	}
	whole, err := j.whole("@jsonl", ".jsonl")
	if err != nil {
		return err
	}
	const lanes = 16
	done := whole.lines / 2
	read, err := remember(t.digests, "half an epoch of "+input, func() (sum digest, err error) {
		for k := 0; k < ranks && err == nil; k++ {
			var share digest
			share, err = j.read(fmt.Sprintf("%s/@rank=%dof%d,lanes=%d/@lines=1-%d/train.jsonl", epoch, k, ranks, lanes, done/ranks))
			sum = sum.plus(share, 1)
		}
		return sum, err
	})
	if err != nil {
		return err
	}
	left := whole.plus(read, -1)
	t.figures.Object *= float64(left.size) / float64(whole.size)
	t.figures.Index = 0
	return j.timeRanks(fmt.Sprintf("%s/@rank=%%dof%%d,lanes=%d,from=%d/train.jsonl", epoch, lanes, done), ranks/2, left)
}

// trainMixture has one rank of eight read its share of a mixture that takes
// nearly every row of its three inputs.
func trainMixture(t *trial, input string) error {
	j, err := newJob(t, input)
	if err != nil {
		return err
	}
	whole, err := j.whole("@jsonl", ".jsonl")
	if err != nil {
		return err
	}
	const used = 60 // shards
	rows := whole.lines / linkCount * used
	urls := func(first, last int) string { return t.origin.url + "/" + linkPattern(input, first, last) }
	j.source = filepath.Join(t.dir, "mixture.yaml")
	manifest := fmt.Appendf(nil, `version: 1
files:
  mixed.jsonl:
    mix:
      - {concat: %q, weight: 60}
      - {concat: %q, weight: 30}
      - {concat: %q, weight: 10}
    rows: %d
`, urls(0, 35), urls(36, 53), urls(54, used-1), rows)
	if err := os.WriteFile(j.source, manifest, 0o600); err != nil {
		return err
	}
	t.figures.Object *= float64(used) / linkCount / ranks
	t.figures.Index = 0
	return t.timed(link{}, 1, func() error {
		got, err := j.read(fmt.Sprintf("@part=5of%d,even/mixed.jsonl", ranks))
		if err != nil {
			return err
		}
		return check(got.lines, rows/ranks)
	})
}

// filter is a view of a local shard of short lines, and the program that does as much.
type filter struct{ view, program, arguments string }

func (f filter) entrants(b *bench, input string) []entrant {
	race := func(script string) func(*trial) error {
		return func(t *trial) error {
			want, err := t.answer(`zstd -dc "$1" | wc -lc`, b.inputs.path(input))
			if err != nil {
				return err
			}
			return t.timedAnswer(link{}, want, func() (string, error) {
				return output(shell(t.ctx, script+" | wc -lc", b.inputs.path(input), t.dsfs.program, t.dir, f.view+"/"+decodedName(input)))
			})
		}
	}
	entrants := []entrant{{dsfsName + " cat", race(`"$2" cat --cache-dir "$3/cache" "$1" "$4"`)}}
	if installed(f.program) {
		entrants = append(entrants, entrant{"zstd -dc | " + f.program, race(`zstd -dc "$1" | ` + f.program + " " + f.arguments)})
	}
	return entrants
}

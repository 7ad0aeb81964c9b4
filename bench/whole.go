package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
)

// These workloads read files whole, in the ways that the scans of one remote shard do not cover.

const (
	tinyFolder = "tiny"
	tinyCount  = 1000
	// tinySize is about 80 KB once it is compressed.
	tinySize = 240_000
)

// localCount counts the lines of a cold local shard with no mount.
func localCount(b *bench, input string) []entrant {
	w := tool{script: countLines}
	path := b.inputs.path(input)
	return []entrant{{dsfsName + " count", func(t *trial) error {
		return w.race(t, input, func() (string, error) {
			var lines int64
			err := t.watch(t.dsfsCommand("count", path), func(printed io.Reader) error {
				_, err := fmt.Fscan(printed, &lines)
				if err == nil {
					_, err = io.Copy(io.Discard, printed)
				}
				return err
			})
			return fmt.Sprintln(lines), err
		})
	}}, {"zstd | wc", func(t *trial) error {
		return w.race(t, input, func() (string, error) { return output(shell(t.ctx, `zstd -dc "$1" | wc -l`, path)) })
	}}}
}

// plainFile counts the lines of a file that is not compressed.
func plainFile(b *bench, input string) []entrant {
	race := func(t *trial, answer func() (string, error)) error {
		want, err := t.answer(countLines, t.inputs.path(input))
		if err != nil {
			return err
		}
		return t.timedAnswer(link{}, want, answer)
	}
	entrants := []entrant{{dsfsName, func(t *trial) error {
		return race(t, func() (string, error) {
			point, err := t.mount(t.dsfs, input, "")
			if err != nil {
				return "", err
			}
			return output(shell(t.ctx, countLines, filepath.Join(point, input)))
		})
	}}}
	if !installed("curl") {
		return entrants
	}
	return append(entrants, entrant{"curl", func(t *trial) error {
		return race(t, func() (string, error) { return output(shell(t.ctx, `curl -sf "$1" | wc -l`, t.origin.url+"/"+input)) })
	}})
}

// smallShards is a folder of shards of equal size, cut from the start of the corpus.
type smallShards struct {
	most, size     int64
	suffix, encode string
}

var smallFolders = map[string]smallShards{
	shardFolder: {shardCount, shardSize, ".zst", "zstd -3"},
	tinyFolder:  {tinyCount, tinySize, ".gz", "gzip -6"},
}

// count is all of them, unless the corpus is too small.
func (s smallShards) count(in *inputs) int { return int(min(in.size/s.size, s.most)) }

func (s smallShards) make(ctx context.Context, in *inputs, folder string) error {
	return in.cut(ctx, folder, s.count(in), s.suffix, s.encode, func(n int) int64 { return int64(n) * s.size })
}

// countSmallShards leaves out ratarmount, which has no way to mount a range of URLs.
func countSmallShards(b *bench, input string) []entrant {
	s := smallFolders[input]
	count := s.count(b.inputs)
	race := func(t *trial, answer func() (string, error)) error {
		want, err := t.answer(`head -c "$2" "$1" | wc -l`, t.inputs.path(corpus), strconv.FormatInt(int64(count)*s.size, 10))
		if err != nil {
			return err
		}
		return t.timedAnswer(link{}, want, answer)
	}
	mounted := entrant{dsfsName, func(t *trial) error {
		return race(t, func() (string, error) {
			point, err := t.mount(t.dsfs, input, "")
			if err != nil {
				return "", err
			}
			return output(shell(t.ctx, `cat "$1"/*.jsonl | wc -l`, point))
		})
	}}
	return append([]entrant{mounted}, pipe(s.suffix, func(t *trial, source string) error {
		urls := fmt.Sprintf("%s/%s/[000-%03d].jsonl%s", t.origin.url, input, count-1, s.suffix)
		return race(t, func() (string, error) { return output(shell(t.ctx, source+" | wc -l", "", urls)) })
	})...)
}

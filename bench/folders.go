package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const (
	pieceFolder = "pieces"
	pieceCount  = 256
	// leastPiece keeps a tiny corpus from being cut into pieces of a few lines.
	leastPiece = 128 << 10

	iterateFiles = `python3 -c 'import sys; print(sum(1 for name in sys.argv[1:] for _ in open(name, "rb")))' *.jsonl`
	countFiles   = `cat *.jsonl | wc -l`
)

// pieces returns how many shards of whole lines the corpus is cut into.
func (in *inputs) pieces() int { return int(min(in.size/leastPiece, pieceCount)) }

// source returns an input as it is named to a mounter. The origin lists no folders.
func (in *inputs) source(input string) string {
	switch input {
	case pieceFolder:
		return fmt.Sprintf("%s/{000..%03d}.jsonl.zst", input, in.pieces()-1)
	case zstLinks, parquetLinks:
		return linkPattern(input, 0, linkCount-1)
	case shardFolder, tinyFolder:
		s := smallFolders[input]
		return fmt.Sprintf("%s/{000..%03d}.jsonl%s", input, s.count(in)-1, s.suffix)
	}
	return input
}

func (in *inputs) makePieces(ctx context.Context, folder string) error {
	starts, err := lineStarts(in.path(corpus))
	if err != nil {
		return err
	}
	return in.cut(ctx, folder, in.pieces(), ".zst", "zstd -3", func(n int) int64 {
		line, _ := slices.BinarySearch(starts, starts[len(starts)-1]*int64(n)/int64(in.pieces()))
		return starts[line]
	})
}

// cut compresses the corpus into count shards, of which the n-th starts at start(n).
func (in *inputs) cut(ctx context.Context, folder string, count int, suffix, encode string, start func(n int) int64) error {
	plain, err := os.Open(in.path(corpus))
	if err != nil {
		return err
	}
	defer plain.Close()
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	for n := range count {
		cmd := shell(ctx, encode+` > "$1"`, filepath.Join(folder, fmt.Sprintf("%03d.jsonl%s", n, suffix)))
		cmd.Stdin = io.NewSectionReader(plain, start(n), start(n+1)-start(n))
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	return nil
}

// farFolder is a script that counts the lines of a cold, distant folder from
// inside it. Its rival is eight pipes at once, which only count.
type farFolder struct {
	script string
	needs  string // a program that it runs, which may be missing
}

func (w farFolder) entrants(b *bench, input string) []entrant {
	if w.needs != "" && !installed(w.needs) {
		return nil
	}
	race := func(t *trial, answer func() (string, error)) error {
		want, err := t.answer(countLines, t.inputs.path(corpus))
		if err != nil {
			return err
		}
		return t.timedAnswer(far, want, answer)
	}
	entrants := []entrant{{dsfsName, func(t *trial) error {
		return race(t, func() (string, error) {
			point, err := t.mount(t.dsfs, input, "")
			if err != nil {
				return "", err
			}
			return output(shell(t.ctx, `cd "$1" && `+w.script, point))
		})
	}}}
	if !installed("curl") {
		return entrants
	}
	const pipes = `seq -f "$1/%03g.jsonl.zst" 0 "$2" |
		xargs -P 8 -n 1 sh -c 'curl -sf "$0" | zstd -dc | wc -l' | awk '{lines += $1} END {print lines}'`
	return append(entrants, entrant{"eight of curl | zstd", func(t *trial) error {
		return race(t, func() (string, error) {
			return output(shell(t.ctx, pipes, t.origin.url+"/"+input, fmt.Sprint(b.inputs.pieces()-1)))
		})
	}})
}

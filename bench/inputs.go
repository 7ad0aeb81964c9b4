package main

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"
)

const (
	corpus = "corpus.jsonl"
	// quarter is the start of the corpus, for the slow encoders and for jq.
	quarter = "quarter.jsonl"

	zst        = "threaded.jsonl.zst"
	singleZst  = "single.jsonl.zst"
	quarterZst = "quarter.jsonl.zst"
	level19Zst = "quarter-19.jsonl.zst"
	hugeZst    = "huge.jsonl.zst"
	gz         = "corpus.jsonl.gz"
	bz2        = "quarter.jsonl.bz2"
	level9Zst  = "corpus-9.jsonl.zst"
	xz         = "quarter.jsonl.xz"

	mailbox      = "mail.tar.gz"
	mailboxCount = 100_000
	shardFolder  = "shards"
	shardCount   = 1000
	shardSize    = 1_000_000
)

// shard is a compressed input: a plain file, put through a script.
type shard struct {
	plain, encode string
	copies        int // of the encoder's output, end to end
}

var shards = map[string]shard{
	zst:        {corpus, "zstd -3 -T2", 1},
	singleZst:  {corpus, "zstd -3 --single-thread", 1},
	quarterZst: {quarter, "zstd -3 -T2", 1},
	level19Zst: {quarter, "zstd -19 -T2", 1},
	hugeZst:    {corpus, "zstd -3 -T2", 10},
	gz:         {corpus, "gzip -6", 1},
	bz2:        {quarter, "bzip2 -9", 1},
	level9Zst:  {corpus, "zstd -9 -T2", 1},
	xz:         {quarter, "xz -6 -T2", 1},
}

// inputs is a folder of files that all come from one corpus.
type inputs struct {
	dir  string
	from string // the user's file, if any
	size int64
}

// newInputs gives each corpus a folder of its own, so that stale inputs are never reused.
func newInputs(data, from string, size int64) (*inputs, error) {
	name := "go"
	if from != "" {
		info, err := os.Stat(from)
		if err != nil {
			return nil, err
		}
		size = min(size, info.Size())
		if size < 1<<20 {
			return nil, fmt.Errorf("%s is too small: the least is 1 MiB", from)
		}
		name = fmt.Sprintf("%s-%d", info.Name(), info.ModTime().Unix())
	}
	dir, err := filepath.Abs(filepath.Join(data, fmt.Sprintf("%s-%d", name, size)))
	if err != nil {
		return nil, err
	}
	return &inputs{dir, from, size}, os.MkdirAll(dir, 0o700)
}

func (in *inputs) String() string {
	if in.from != "" {
		return humanize.IBytes(uint64(in.size)) + " of " + filepath.Base(in.from)
	}
	return humanize.IBytes(uint64(in.size)) + " of JSON Lines cut from Go's source"
}

func (in *inputs) path(name string) string { return filepath.Join(in.dir, name) }

// ensure makes an input, and those that it comes from, unless they are there.
func (in *inputs) ensure(ctx context.Context, name string) error {
	if _, err := os.Stat(in.path(name)); err == nil {
		return nil
	}
	if name != corpus {
		if err := in.ensure(ctx, cmp.Or(shards[name].plain, corpus)); err != nil {
			return err
		}
	}
	log.Printf("making %s", in.path(name))
	draft := in.path(name + ".part")
	err := os.RemoveAll(draft)
	if err == nil {
		err = in.make(ctx, name, draft)
	}
	if err != nil {
		return fmt.Errorf("making %s: %w", name, err)
	}
	return os.Rename(draft, in.path(name))
}

func (in *inputs) make(ctx context.Context, name, path string) error {
	switch name {
	case corpus:
		return writeFile(path, func(out io.Writer) error { return in.writeCorpus(ctx, out) })
	case quarter:
		return writeFile(path, func(out io.Writer) error { return copyLines(out, in.path(corpus), in.size/4) })
	case table:
		return writeFile(path, in.writeTable)
	case csvTable:
		return writeFile(path, in.writeCSV)
	case zippedMailbox:
		return writeFile(path, in.writeZippedMailbox)
	case numericTable:
		return writeFile(path, in.writeNumericTable)
	case shardFolder, tinyFolder:
		return smallFolders[name].make(ctx, in, path)
	case pieceFolder:
		return in.makePieces(ctx, path)
	case zstLinks, parquetLinks:
		return in.makeLinks(ctx, name, path)
	case shortLines:
		return in.makeShortLines(ctx, path)
	case mailbox:
		if err := writeFile(path+".tar", in.writeMailbox); err != nil {
			return err
		}
		_, err := output(shell(ctx, `gzip -6 < "$1.tar" > "$1" && rm "$1.tar"`, path))
		return err
	}
	// Through a pipe, as real shards are made: the encoder does not know the size.
	s := shards[name]
	if _, err := output(shell(ctx, `cat "$1" | `+s.encode+` > "$2"`, in.path(s.plain), path)); err != nil || s.copies == 1 {
		return err
	}
	_, err := output(shell(ctx, `mv "$1" "$1.once" && for _ in $(seq $2); do cat "$1.once" || exit; done > "$1" && rm "$1.once"`,
		path, strconv.Itoa(s.copies)))
	return err
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(out), out.Flush(), file.Close())
}

func (in *inputs) writeCorpus(ctx context.Context, out io.Writer) error {
	if in.from != "" {
		return copyLines(out, in.from, in.size)
	}
	text, err := goSource(ctx)
	if err != nil {
		return err
	}
	return writeDocuments(out, text, in.size)
}

func memberName(n int) string {
	return fmt.Sprintf("owner%02d/folder%02d/%d.txt", n/2000, n/100%20, n)
}

// eachMember visits the members of a mailbox, which are the corpus's first lines.
func (in *inputs) eachMember(visit func(name string, content []byte) error) error {
	n := 0
	return eachLine(in.path(corpus), func(line []byte) (bool, error) {
		err := visit(memberName(n), line)
		n++
		return n < mailboxCount, err
	})
}

func (in *inputs) writeMailbox(out io.Writer) error {
	archive := tar.NewWriter(out)
	err := in.eachMember(func(name string, content []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	})
	return errors.Join(err, archive.Close())
}

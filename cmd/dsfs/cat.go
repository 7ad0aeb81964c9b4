package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"dsfs/internal/base/tree"
	"dsfs/internal/cli/pick"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/format"
	"dsfs/internal/content/rows"
	"dsfs/internal/vfs/walk"
	"dsfs/readers"
)

func (a *app) catCommand() *cobra.Command {
	var pick string
	var raw bool
	cmd := &cobra.Command{
		Use:   "cat SOURCE [PATH...]",
		Short: "Write files to standard output",
		Long: `Write the decoded files to standard output, one after another, stopping at the
first that fails.

Between two text files, a missing final newline is added and a byte order mark
is dropped, so that no two records fuse. One file alone is written byte for
byte.`,
		Example: `  dsfs cat https://example.org/x.jsonl.zst | head
  dsfs cat pile pile/europarl/@lines=1000-1009/train.jsonl
  printf '7\n3\n' | dsfs cat --pick - ./x.jsonl.gz`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			if pick == "" && cmd.Flags().Changed("pick") {
				return misuse{errors.New("--pick is empty: is a shell variable unset?")}
			}
			what := parseOperands(args)
			if pick != "" {
				// No progress is drawn, since the numbers may be typed on the terminal.
				return a.read(purpose{sources: what.sources}, func(s *sourceTree) error {
					return a.pick(cmd.Context(), s, walk.Walk{Root: s.root, Paths: what.paths}, pick)
				})
			}
			return a.stream(purpose{sources: what.sources}, func(b *batch) error {
				return a.cat(cmd.Context(), b, walk.Walk{Root: b.root, Paths: what.paths}, raw)
			})
		}),
	}
	cmd.Flags().StringVar(&pick, "pick", "", "write only the lines whose numbers (from 1) `FILE` lists, in that order; - is standard input")
	cmd.Flags().BoolVar(&raw, "raw", false, "add and drop nothing between files")
	return cmd
}

// catHead is how much of a file decides whether it is text.
const catHead = 64 << 10

func (a *app) cat(ctx context.Context, b *batch, files walk.Walk, raw bool) error {
	out, err := derive.NewJoiner(a.stdout, rows.JoinOptions{}, readers.Checkpoint{})
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(nil, catHead)
	afterText := false
	write := func(item walk.Item) error {
		file, err := b.openFile(ctx, item)
		if err != nil {
			return err
		}
		defer file.Close()
		in.Reset(file)
		head, err := in.Peek(catHead)
		if err != nil && err != io.EOF {
			return cmp.Or(out.Verbatim(bytes.NewReader(head)), err)
		}
		if len(head) == 0 {
			return nil
		}
		// As for grep and git, a file with a NUL near its start is not text either.
		hasNUL := bytes.IndexByte(head, 0) >= 0
		text := !raw && !hasNUL && format.CheckHead(item.Path, head) == nil
		joined := afterText && text
		afterText = text
		if joined {
			return out.Append(in, 0, nil)
		}
		return out.Verbatim(in)
	}
	for item := range files.Items(ctx) {
		if item.Err == nil {
			item.Err = write(item)
		}
		if item.Err != nil {
			return itemError(item)
		}
		b.done.Add(1)
	}
	return ctx.Err()
}

func (a *app) pick(ctx context.Context, s *sourceTree, files walk.Walk, list string) error {
	var only *walk.Item
	for item := range files.Items(ctx) {
		if item.Err != nil {
			return itemError(item)
		}
		if only != nil {
			return misuse{fmt.Errorf("--pick reads one file, but there are several (%s, %s): give its PATH", only.Path, item.Path)}
		}
		only = &item
	}
	if only == nil {
		return errors.New("--pick reads one file, but there is none")
	}
	numbers := os.Stdin
	if list != "-" {
		var err error
		if numbers, err = os.Open(list); err != nil {
			return fmt.Errorf("--pick: %w", err)
		}
		defer numbers.Close()
	}
	file, err := only.Entry.Open(ctx, tree.Wait)
	if err == nil {
		err = pick.Write(ctx, s.Engine, only.Path, file, numbers, a.stdout)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", only.Path, err)
	}
	return nil
}

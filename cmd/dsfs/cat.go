package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/views"
	"dsfs/internal/vfs/walk"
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
			return a.read(purpose{sources: args[:1]}, func(s *stack) error {
				files := walk.Walk{Root: s.root, Paths: args[1:]}
				if pick != "" {
					return a.pick(cmd.Context(), s, files, pick)
				}
				return a.cat(cmd.Context(), files, raw)
			})
		}),
	}
	cmd.Flags().StringVar(&pick, "pick", "", "write only the lines whose numbers (from 1) `FILE` lists, in that order; - is standard input")
	cmd.Flags().BoolVar(&raw, "raw", false, "add and drop nothing between files")
	return cmd
}

const (
	catBuffer = 1 << 20
	// A file up to smallObject is started early, because its time is mostly latency.
	smallObject = 2 << 20
)

func (a *app) cat(ctx context.Context, files walk.Walk, raw bool) error {
	buffer := make([]byte, catBuffer)
	seam := seam{raw: raw}
	for item, file := range walk.Map(ctx, files, walk.Pace{Jobs: 4, Ahead: 4}, openEarly) {
		if item.Err == nil {
			item.Err = copyFile(ctx, a.stdout, file, &seam, buffer)
		}
		if item.Err != nil {
			return itemError(item)
		}
	}
	return nil
}

func openEarly(ctx context.Context, item walk.Item) (tree.File, error) {
	file, err := item.Entry.Open(ctx, tree.Wait)
	if err != nil {
		return nil, err
	}
	if stored := file.Info().Stored; stored > 0 && stored <= smallObject {
		_, _ = file.ReadAt(ctx, make([]byte, 1), 0, tree.Plan{}) // the real read reports any error
	}
	return file, nil
}

func copyFile(ctx context.Context, out io.Writer, file tree.File, seam *seam, buffer []byte) error {
	// Small reads come first, so that `dsfs cat | head` decodes little.
	for off, size := int64(0), 64<<10; ; size = min(2*size, len(buffer)) {
		n, err := file.ReadAt(ctx, buffer[:size], off, tree.Plan{})
		if n > 0 {
			if err := seam.write(out, buffer[:n], off == 0); err != nil {
				return err
			}
			off += int64(n)
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// seam joins files. As for grep and git, a file with a NUL near its start is
// not text, and it is left as it is.
type seam struct {
	raw      bool
	text     bool // the last bytes written were from a text file
	openLine bool // and did not end with LF
}

func (s *seam) write(out io.Writer, p []byte, starts bool) error {
	last := p[len(p)-1]
	if starts {
		text := !s.raw && bytes.IndexByte(p, 0) < 0
		if s.text && text {
			if s.openLine {
				if _, err := io.WriteString(out, "\n"); err != nil {
					return err
				}
			}
			if p = bytes.TrimPrefix(p, []byte("\uFEFF")); len(p) == 0 {
				last = '\n'
			}
		}
		s.text = text
	}
	s.openLine = last != '\n'
	_, err := out.Write(p)
	return err
}

func (a *app) pick(ctx context.Context, s *stack, files walk.Walk, list string) error {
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
		err = views.Pick(ctx, s.Engine, file, numbers, a.stdout)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", only.Path, err)
	}
	return nil
}

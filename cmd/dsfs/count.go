package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/format"
	"dsfs/internal/content/records"
	"dsfs/internal/vfs/walk"
)

func (a *app) countCommand() *cobra.Command {
	var jobs count
	cmd := &cobra.Command{
		Use:   "count SOURCE [PATH...]",
		Short: "Count lines, as wc -l does",
		Long: `Print the number of newlines in each file, and a total if there are several.
Files are counted in parallel. An indexed file is answered from its index, with
no data fetched. Parquet and Arrow files give their rows, from their metadata.
Other binary files show "-". If any file fails, there is no total.`,
		Example: `  dsfs count ./shards
  dsfs count shards/*.gz
  dsfs count pile 'pile/all/train/0*.jsonl'`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			what := parseOperands(args)
			return a.scan(cmd.Context(), purpose{sources: what.sources}, func(ctx context.Context, b *batch) error {
				return b.outcome(ctx, a.count(ctx, b, what.paths, jobs))
			})
		}),
	}
	declareJobs(cmd, &jobs)
	return cmd
}

func (a *app) count(ctx context.Context, b *batch, paths []string, jobs count) error {
	var total int64
	for item, n := range walk.Map(ctx, walk.Walk{Root: b.root, Paths: paths}, pace(jobs), b.count) {
		if !b.ok(item) {
			continue
		}
		b.done.Add(1)
		total += max(n, 0)
		if _, err := fmt.Fprintf(a.stdout, "%s %s\n", numberText(ifKnown(n)), a.name(item.Path)); err != nil {
			return err
		}
	}
	complete := ctx.Err() == nil && b.failed.Load() == 0
	if !complete || b.done.Load() == 1 {
		return nil
	}
	_, err := fmt.Fprintf(a.stdout, "%d total\n", total)
	return err
}

// count gives the LFs of text, the rows of a table, and otherwise tree.Unknown.
func (b *batch) count(ctx context.Context, item walk.Item) (int64, error) {
	file, err := tree.Pin(ctx, tree.Wait, item.Entry.Open)
	if err != nil {
		return 0, err
	}
	name, err := datafiles.WithSuffix(ctx, item.Path, file)
	if err != nil {
		return 0, err
	}
	if f, _ := records.FormatOf(name); f.Columnar() {
		return columnar.Open(b.Engine, file).Rows(ctx, tree.Wait)
	}
	text, err := isText(ctx, item.Path, file)
	if !text {
		return tree.Unknown, err
	}
	_, newlines, err := tree.LinesOf(ctx, file, tree.Wait)
	return newlines, err
}

// isText goes by the name if that says text and the file's lines are already
// known, so that no data is fetched for it.
func isText(ctx context.Context, name string, file tree.File) (bool, error) {
	if naming.Text(name) {
		totals, err := file.Totals(ctx, tree.PerFile, tree.WantAll)
		if err != nil || totals.Lines != tree.Unknown {
			return err == nil, err
		}
	}
	err := format.CheckText(ctx, name, file)
	if errors.Is(err, format.ErrBinary) {
		return false, nil
	}
	return err == nil, err
}

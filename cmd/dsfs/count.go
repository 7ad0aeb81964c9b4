package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"dsfs/internal/base/tree"
	"dsfs/internal/vfs/walk"
)

func (a *app) countCommand() *cobra.Command {
	var jobs count
	cmd := &cobra.Command{
		Use:   "count SOURCE [PATH...]",
		Short: "Count lines, as wc -l does",
		Long: `Print the number of newlines in each file, and a total if there are several.
Files are counted in parallel. An indexed file is answered from its index, with
no data fetched. If any file fails, there is no total.`,
		Example: `  dsfs count ./shards
  dsfs count pile 'pile/all/train/0*.jsonl'`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			return a.scan(cmd.Context(), purpose{sources: args[:1]}, func(ctx context.Context, b *batch) error {
				return b.outcome(ctx, a.count(ctx, b, args[1:], jobs))
			})
		}),
	}
	declareJobs(cmd, &jobs)
	return cmd
}

func (a *app) count(ctx context.Context, b *batch, paths []string, jobs count) error {
	var total int64
	for item, newlines := range walk.Map(ctx, walk.Walk{Root: b.root, Paths: paths}, pace(jobs), b.newlines) {
		if !b.ok(item) {
			continue
		}
		total += newlines
		if _, err := fmt.Fprintf(a.stdout, "%d %s\n", newlines, a.name(item.Path)); err != nil {
			return err
		}
	}
	if ctx.Err() != nil || b.failed.Load() > 0 || b.done.Load() == 1 {
		return nil
	}
	_, err := fmt.Fprintf(a.stdout, "%d total\n", total)
	return err
}

func (b *batch) newlines(ctx context.Context, item walk.Item) (int64, error) {
	file, err := item.Entry.Open(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	newlines, err := file.Newlines(ctx, tree.End)
	if err == nil {
		b.done.Add(1)
	}
	return newlines, err
}

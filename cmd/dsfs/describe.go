package main

import (
	"context"

	"github.com/spf13/cobra"

	"dsfs/internal/base/printable"
	"dsfs/internal/cli/describe"
	"dsfs/internal/vfs/walk"
)

func (a *app) describeCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "describe SOURCE [PATH...]",
		Short: "Say how large a corpus is and what it holds, without a scan",
		Long: `Sum up the files beneath PATH by format: their codecs, how many are indexed,
their stored and decoded sizes, their lines or rows, and their fields. Totals
are exact where files are indexed. Otherwise they are estimated from at most
32 MiB of samples, and marked with "~".`,
		Example: `  dsfs describe ./shards
  dsfs describe --json fineweb fineweb/sample/10BT`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			what := parseOperands(args)
			return a.stream(purpose{sources: what.sources}, func(b *batch) error {
				return a.describe(cmd.Context(), b, what.paths, asJSON)
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}

func (a *app) describe(ctx context.Context, b *batch, paths []string, asJSON bool) error {
	report, err := describe.Corpus{
		Workspace: b.Engine, Root: b.root, Paths: paths,
		Fetched: func() int64 { return b.Stats().Fetched },
		Failed:  func(item walk.Item) { b.ok(item) },
	}.Describe(ctx)
	switch {
	case err != nil:
	case b.failed.Load() > 0:
		// Totals that lack a folder or a file would pass for the corpus's.
		return exitStatus(exitFailed)
	case asJSON:
		err = printable.WriteJSON(a.stdout, report, true)
	default:
		err = report.WriteText(a.stdout)
	}
	return err
}

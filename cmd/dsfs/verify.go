package main

import (
	"context"

	"github.com/spf13/cobra"

	"dsfs/internal/base/tree"
	"dsfs/internal/vfs/walk"
)

func (a *app) verifyCommand() *cobra.Command {
	var jobs count
	cmd := &cobra.Command{
		Use:   "verify SOURCE [PATH...]",
		Short: "Decode everything again and check it",
		Long: `Fetch and decode each file afresh, whatever the cache holds. Check it against
the checksums of its format, and against its index if it has one. Every file
that fails is named, with the cause.`,
		Example:           `  dsfs verify s3://my-bucket/shards/`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			return a.scan(cmd.Context(), purpose{sources: args[:1], verify: true}, func(ctx context.Context, b *batch) error {
				verify := func(ctx context.Context, _ string, file tree.File, _ bool) error { return b.Verify(ctx, file) }
				b.eachFile(ctx, walk.Walk{Root: b.root, Paths: args[1:]}, pace(jobs), verify)
				if err := b.outcome(ctx, nil); err != nil {
					return err
				}
				return b.summary("verified")
			})
		}),
	}
	declareJobs(cmd, &jobs)
	return cmd
}

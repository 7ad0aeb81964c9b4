package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"dsfs/internal/base/tree"
	"dsfs/internal/dataset"
	"dsfs/internal/vfs/walk"
)

func (a *app) verifyCommand() *cobra.Command {
	var jobs count
	var versionsOnly bool
	cmd := &cobra.Command{
		Use:   "verify SOURCE [PATH...]",
		Short: "Decode everything again and check it",
		Long: `Fetch and decode each file afresh, whatever the cache holds. Check it against
the checksums of its format, and against its index if it has one. Every file
that fails is named, with the cause.

A file also fails if an index store recorded another version of it. If SOURCE is
a lock and there is no PATH, each object is first compared with the lock, and
nothing is decoded unless all agree.`,
		Example: `  dsfs verify s3://my-bucket/shards/
  dsfs verify --versions-only corpus.lock`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			what := parseOperands(args)
			return a.scan(cmd.Context(), purpose{sources: what.sources, verify: true}, func(ctx context.Context, b *batch) error {
				wholeSource := len(args) == 1
				if dataset.IsLock(args[0]) && wholeSource {
					if err := b.compareLock(ctx, args[0]); err != nil {
						return err
					}
				}
				verify := func(ctx context.Context, _ string, file tree.File, _ bool) error {
					if err := b.CheckVersions(ctx, file); err != nil || versionsOnly {
						return err
					}
					return b.Verify(ctx, file)
				}
				b.eachFile(ctx, walk.Walk{Root: b.root, Paths: what.paths}, pace(jobs), verify)
				if err := b.outcome(ctx, nil); err != nil {
					return err
				}
				return b.summary("verified")
			})
		}),
	}
	declareJobs(cmd, &jobs)
	cmd.Flags().BoolVar(&versionsOnly, "versions-only", false, "compare versions with the lock or the index store, and decode no shard")
	return cmd
}

// compareLock names each object that is not as the lock has it.
func (b *batch) compareLock(ctx context.Context, source string) error {
	differing := 0
	objects, err := dataset.CompareLock(ctx, b.Engine, source, func(err error) {
		differing++
		b.console.complain(err)
	})
	if err == nil && differing > 0 {
		return fmt.Errorf("%d of %s did not match the lock", differing, english.Plural(objects, "object", ""))
	}
	return err
}

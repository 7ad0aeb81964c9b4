package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/cli/share"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/records"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/internal/vfs/walk"
)

func (a *app) indexCommand() *cobra.Command {
	var jobs count
	part := partFlag{share.All}
	cmd := &cobra.Command{
		Use:   "index SOURCE [PATH...]",
		Short: "Build indexes ahead of time",
		Long: `Scan files now, so that later their sizes, line counts and seeks are instant.
What is done is skipped, and a scan that was interrupted is resumed. With
--index-store, the indexes are written there, for other machines to use.
Of Parquet and Arrow files, only the metadata is read.

With --part, each machine that runs the same command does a fixed share of the
files. An archive counts as one file.`,
		Example: `  dsfs index ./shards
  dsfs index --index-store gs://my-bucket/indexes --part auto c4 c4/en`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			what := parseOperands(args)
			return a.scan(cmd.Context(), purpose{sources: what.sources}, func(ctx context.Context, b *batch) error {
				b.KeepFacts()
				b.eachFile(ctx, walk.Walk{Root: b.root, Paths: what.paths, Keep: part.Has}, pace(jobs), b.indexFile)
				// The files that succeeded belong in the summaries even if others failed.
				if err := b.outcome(ctx, b.Summarize(ctx)); err != nil {
					return err
				}
				return b.summary("indexed")
			})
		}),
	}
	declareJobs(cmd, &jobs)
	cmd.Flags().Var(&part, "part", "do part `KofN`, counted from 0; auto asks Slurm or Kubernetes")
	return cmd
}

// fileWork is what index or verify does to a file, which may be an archive's member.
type fileWork func(ctx context.Context, name string, file tree.File, member bool) error

// eachFile makes each archive one job, since listing it is most of the work, and
// one unit of a share, so that only one machine fetches it.
func (b *batch) eachFile(ctx context.Context, files walk.Walk, pace walk.Pace, do fileWork) {
	files.Archives = walk.EnterNone
	files.Tables = true
	work := func(ctx context.Context, item walk.Item) (struct{}, error) {
		if !item.Entry.Archive {
			return struct{}{}, b.oneFile(ctx, item, files.Prefix != "", do)
		}
		b.eachFile(ctx, walk.Walk{Root: item.Entry.Dir, Prefix: item.Path}, pace, do)
		return struct{}{}, nil
	}
	for item := range walk.Map(ctx, files, pace, work) {
		b.ok(item)
	}
}

// oneFile takes the parts of a joined file one by one, as it holds only some open.
func (b *batch) oneFile(ctx context.Context, item walk.Item, member bool, do fileWork) error {
	file, err := item.Entry.Open(ctx, tree.Wait)
	if err != nil {
		return err
	}
	if err := do(ctx, item.Path, file, member); err != nil {
		return err
	}
	for part, err := range rows.Parts(ctx, file) {
		if err == nil {
			err = do(ctx, part.Name, part.File, member)
		}
		if err != nil {
			return err
		}
	}
	b.done.Add(1)
	return nil
}

func (b *batch) indexFile(ctx context.Context, name string, file tree.File, member bool) error {
	// An archive may have millions of small members, whose facts are not worth storing.
	isSmallMember := member && engine.IsSmallShard(file)
	suffixed := name
	if !isSmallMember {
		var err error
		if suffixed, err = datafiles.WithSuffix(ctx, name, file); err != nil {
			return err
		}
	}
	if filetype.ByName(suffixed).Records.Columnar() {
		return b.indexTable(ctx, file)
	}
	if !isSmallMember {
		// Without these facts a view only costs more, and that view reports what is wrong.
		needed, _ := rows.Source{Workspace: b.Engine, Name: suffixed, File: file}.Learn(ctx)
		if needed != nil {
			_ = b.Index(ctx, needed)
		}
		records.Learn(ctx, b.Engine, suffixed, file)
	}
	return b.Index(ctx, file)
}

// indexTable reads only the metadata of Parquet or Arrow, which says where each row is.
func (b *batch) indexTable(ctx context.Context, file tree.File) error {
	metadata, err := columnar.Open(b.Engine, file).Metadata(ctx)
	if err != nil {
		return err
	}
	for _, part := range metadata {
		if err := b.Index(ctx, part); err != nil {
			return err
		}
	}
	return b.IndexSize(ctx, file)
}

// partFlag is the value of --part.
type partFlag struct{ share.Share }

func (p *partFlag) Set(text string) (err error) {
	p.Share, err = share.Parse(text, os.Getenv)
	return err
}

func (p *partFlag) Type() string { return "part" }

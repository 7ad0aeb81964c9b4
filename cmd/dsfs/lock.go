package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"dsfs/internal/dataset"
)

func (a *app) lockCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lock SOURCE",
		Short: "Record the version of every object, to repeat a run exactly",
		Long: `Print the URL, size and version of every object of SOURCE, with its manifest if
it has one. Save that as NAME.lock, and use it as a SOURCE: it shows the same
tree, ignores objects that were added since, and needs no listing. An object
that was replaced is read at its old version if the store has kept that, and is
otherwise an error. A lock holds no login and no signature.`,
		Example: `  dsfs lock gs://my-bucket/shards/ > corpus.lock
  dsfs mount corpus.lock /mnt/data`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			options := dataset.Options{Log: newLog(a.stderr, slog.LevelWarn)}
			return a.read(purpose{sources: args}, func(s *sourceTree) error {
				return dataset.WriteLock(cmd.Context(), s.Engine, args[0], options, a.stdout)
			})
		}),
	}
}

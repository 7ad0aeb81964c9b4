package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dsfs/fs"
	"dsfs/internal/base/mountpoint"
	"dsfs/internal/cli/status"
)

// savingTime is how long unmount waits for the daemon to finish with the cache.
const savingTime = 10 * time.Second

func (a *app) unmountCommand() *cobra.Command {
	var lazy bool
	cmd := &cobra.Command{
		Use:     "unmount DIR",
		Aliases: []string{"umount"},
		Short:   "End a mount",
		Long: `End the mount on DIR, or clear away one whose daemon was killed. A mount that is
in use is refused, unless --lazy is given.`,
		Example: "  dsfs unmount /mnt/data",
		Args:    takes(1, 1),
		RunE: does(func(cmd *cobra.Command, args []string) error {
			if lazy {
				return fs.Detach(args[0])
			}
			if err := fs.Unmount(args[0]); err != nil {
				return err
			}
			awaitDaemon(cmd.Context(), args[0])
			return nil
		}),
	}
	cmd.Flags().BoolVar(&lazy, "lazy", false, "free DIR now, and let the daemon stay until its open files are closed")
	return cmd
}

// awaitDaemon lets the next command count on the indexes that the mount built.
func awaitDaemon(ctx context.Context, dir string) {
	dir, _ = mountpoint.Resolve(dir)
	ctx, cancel := context.WithTimeout(ctx, savingTime)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		reports, _ := status.Query(ctx, dir)
		if !slices.ContainsFunc(reports, func(r status.Report) bool { return r.Dir == dir }) {
			return
		}
	}
}

package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"dsfs/internal/cli/status"
)

func (a *app) statusCommand() *cobra.Command {
	var options status.Options
	cmd := &cobra.Command{
		Use:   "status [DIR]",
		Short: "Show what mounts and servers are doing, and who waits for them",
		Long: `Show each of your mounts and servers, or the mount that holds DIR: its cache,
the bytes fetched and served, its scans, the programs that wait for it, and
recent errors with their causes. If a program seems to hang, look here first.`,
		Example: `  dsfs status
  dsfs status --watch /mnt/data`,
		Args: takes(0, 1),
		RunE: does(func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				options.Dir = args[0]
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			// It needs the file itself, to ask for the terminal's size.
			err := status.Show(ctx, os.Stdout, options)
			if errors.Is(err, syscall.EPIPE) {
				return nil
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&options.JSON, "json", false, "print a JSON array")
	cmd.Flags().BoolVarP(&options.Watch, "watch", "w", false, "keep the view up to date until Ctrl-C")
	return cmd
}

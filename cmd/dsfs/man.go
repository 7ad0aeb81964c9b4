package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

func (a *app) manCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "man DIR",
		Short: "Write the man pages into a folder",
		Long: `Write a man page for dsfs and one for each command, made from the same text as
--help. The .deb and .rpm packages install them for you.`,
		Example: "  dsfs man ~/.local/share/man/man1",
		Args:    takes(1, 1),
		RunE: does(func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Source: "dsfs " + release, Manual: "User Commands"}, args[0])
		}),
	}
}

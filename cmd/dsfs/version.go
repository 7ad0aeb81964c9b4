package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// release is the newest release in CHANGELOG.md, from which the packages take their version.
const release = "0.3.0"

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  dsfs version",
		Args:    takes(0, 0),
		RunE: does(func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.stdout, "dsfs %s (%s %s/%s)\n", release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		}),
	}
}

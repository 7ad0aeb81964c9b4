package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"dsfs/internal/dataset/catalog"
)

func (a *app) catalogCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "catalog [NAME]",
		Short: "List the built-in datasets, or print one's manifest",
		Long: `List the built-in datasets, or print the manifest that defines one. A printed
manifest can be edited and used as a SOURCE.`,
		Example: `  dsfs catalog
  dsfs catalog pile > my-pile.yaml`,
		Args:              takes(0, 1),
		ValidArgsFunction: completeSource,
		RunE: does(func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listCatalog()
			}
			manifest, err := catalog.Manifest(args[0])
			if err == nil {
				_, err = a.stdout.Write(manifest)
			}
			return err
		}),
	}
}

func (a *app) listCatalog() error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, dataset := range catalog.List() {
		fmt.Fprintf(table, "%s\t%s\n", dataset.Name, dataset.Description)
	}
	return table.Flush()
}

// completeSource offers the built-in datasets, and the shell's own file names if none fits.
func completeSource(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, dataset := range catalog.List() {
		if len(args) == 0 && strings.HasPrefix(dataset.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(dataset.Name, dataset.Description))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

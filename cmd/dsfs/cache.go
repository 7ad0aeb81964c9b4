package main

import (
	"encoding/json"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"dsfs/internal/engine/indexstore"
)

func (a *app) cacheCommand() *cobra.Command {
	var asJSON, indexes bool
	show := does(func(*cobra.Command, []string) error { return a.showCache(asJSON) })
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or shrink the cache",
		Long: `Show or shrink the cache. Only dsfs's own files are ever deleted, and mounts
that share the cache go on working. Sizes are of disk taken, as du counts it.

Indexes that arose from reading are evictable: data makes way for them up to
half of --cache-size, and beyond that the least recently used go. Those that
dsfs index made or used, and the output of commands, stay until --indexes is
given.`,
		Example: `  dsfs cache
  dsfs cache prune --cache-size 2GiB`,
		Args: knownCommand,
		RunE: show,
	}
	info := &cobra.Command{
		Use:     "info",
		Short:   "Show where the cache is and what it holds",
		Example: "  dsfs cache info --json",
		Args:    takes(0, 0),
		RunE:    show,
	}
	prune := &cobra.Command{
		Use:     "prune",
		Short:   "Delete the least recently used data, down to --cache-size",
		Example: "  dsfs cache prune --cache-size 2GiB",
		Args:    takes(0, 0),
		RunE:    does(func(*cobra.Command, []string) error { return a.pruneCache(a.cacheSize.bytes, indexes) }),
	}
	clearAll := &cobra.Command{
		Use:     "clear",
		Short:   "Delete all cached data",
		Example: "  dsfs cache clear --indexes",
		Args:    takes(0, 0),
		RunE:    does(func(*cobra.Command, []string) error { return a.pruneCache(0, indexes) }),
	}
	for _, c := range []*cobra.Command{cmd, info} {
		c.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	}
	for _, c := range []*cobra.Command{prune, clearAll} {
		c.Flags().BoolVar(&indexes, "indexes", false, "delete all indexes too")
	}
	cmd.AddCommand(info, prune, clearAll)
	return cmd
}

func (a *app) showCache(asJSON bool) error {
	folder, err := a.cacheFolder()
	if err != nil {
		return err
	}
	usage, err := indexstore.Inspect(folder)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(a.stdout).Encode(struct {
			Folder     string `json:"folder"`
			Limit      int64  `json:"limit"`
			DataBytes  int64  `json:"data_bytes"`
			DataFiles  int64  `json:"data_files"`
			IndexBytes int64  `json:"index_bytes"`
			IndexFiles int64  `json:"index_files"`
			Evictable  int64  `json:"evictable_index_bytes"`
			TotalBytes int64  `json:"total_bytes"`
		}{folder, a.cacheSize.bytes, usage.DataBytes, usage.DataFiles, usage.IndexBytes, usage.IndexFiles, usage.EvictableBytes, usage.TotalBytes})
	}
	_, err = fmt.Fprintf(a.stdout, "folder   %s\ndata     %s of %s, in %s\nindexes  %s, in %s; %s evictable\ntotal    %s\n", a.name(folder),
		sizeText(usage.DataBytes), sizeText(a.cacheSize.bytes), english.Plural(int(usage.DataFiles), "file", ""),
		sizeText(usage.IndexBytes), english.Plural(int(usage.IndexFiles), "file", ""), sizeText(usage.EvictableBytes),
		sizeText(usage.TotalBytes))
	return err
}

func (a *app) pruneCache(size int64, indexes bool) error {
	folder, err := a.cacheFolder()
	if err != nil {
		return err
	}
	if err := indexstore.Prune(folder, size, indexes); err != nil {
		return err
	}
	return a.showCache(false)
}

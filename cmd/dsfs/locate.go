package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"dsfs/internal/base/tree"
	"dsfs/internal/cli/locate"
	"dsfs/internal/vfs/walk"
)

func (a *app) locateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "locate SOURCE PATH ROW...",
		Short: "Find the shard that a row of a view comes from",
		Long: `For each ROW of the file at PATH, print the URL of its shard, a tab, and its row
number there. Rows are counted from 1, as @lines counts them. PATH may hold any
views, and may be a manifest's concat, mix, keep or drop.`,
		Example:           `  dsfs locate ./shards @join/@shuffle=1/@part=3of8/train.jsonl 51200 51201`,
		Args:              takes(3, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			rows, err := parseRows(args[2:])
			if err != nil {
				return misuse{err}
			}
			return a.scan(cmd.Context(), purpose{sources: args[:1]}, func(ctx context.Context, b *batch) error {
				return a.locate(ctx, b, args[1], rows)
			})
		}),
	}
}

func parseRows(texts []string) ([]int64, error) {
	rows := make([]int64, len(texts))
	for i, text := range texts {
		row, err := strconv.ParseInt(text, 10, 64)
		if err != nil || row < 1 {
			return nil, fmt.Errorf("%q is not a row: write plain digits, and count from 1", text)
		}
		rows[i] = row
	}
	return rows, nil
}

func (a *app) locate(ctx context.Context, b *batch, path string, rows []int64) error {
	entry, err := b.onlyFile(ctx, path)
	if err != nil {
		return err
	}
	file, err := locate.Open(ctx, b.Engine, entry)
	if err != nil {
		return itemError(walk.Item{Path: path, Err: err})
	}
	for _, row := range rows {
		place, err := file.Row(ctx, row)
		if err != nil {
			return itemError(walk.Item{Path: path, Err: err})
		}
		if _, err := fmt.Fprintf(a.stdout, "%s\t%d\n", a.name(place.URL), place.Row); err != nil {
			return err
		}
	}
	return nil
}

// onlyFile gives the one file that a PATH stands for.
func (b *batch) onlyFile(ctx context.Context, path string) (tree.Entry, error) {
	var found tree.Entry
	for item := range (walk.Walk{Root: b.root, Paths: []string{path}}).Items(ctx) {
		if item.Err != nil {
			return found, itemError(item)
		}
		if found.Open != nil {
			return found, errors.New("PATH must be one file; to number the rows of a folder, put @join/all.SUFFIX after it")
		}
		found = item.Entry
	}
	if found.Open == nil && ctx.Err() == nil {
		return found, fmt.Errorf("%s holds no file", path)
	}
	return found, ctx.Err()
}

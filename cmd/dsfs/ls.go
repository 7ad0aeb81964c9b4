package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/records"
	"dsfs/internal/vfs/walk"
)

func (a *app) lsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "ls SOURCE [PATH...]",
		Short: "List files with their sizes and line counts",
		Long: `List every file beneath PATH: its stored size, its decoded size, its lines as
wc -l counts them, and whether it is indexed. What only a scan could tell is
shown as "-". An archive is entered only when PATH names it, because listing one
may fetch all of it. Parquet and Arrow files show their rows as LINES, and with
--json their schema. Other binary files have no line count.`,
		Example: `  dsfs ls ./shards
  dsfs ls --json c4 c4/realnewslike`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			what := parseOperands(args)
			return a.stream(purpose{sources: what.sources}, func(b *batch) error {
				return b.outcome(cmd.Context(), a.ls(cmd.Context(), b, what.paths, asJSON))
			})
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// row describes one file. A number that is not known yet is null.
type row struct {
	Path    string `json:"path"`
	Type    string `json:"type"` // file, archive or link
	Stored  *int64 `json:"stored"`
	Size    *int64 `json:"size"`
	Lines   *int64 `json:"lines"`
	Indexed bool   `json:"indexed"`
	Codec   string `json:"codec,omitempty"`
	Source  string `json:"source,omitempty"`
	Target  string `json:"target,omitempty"`
	// Of a joined file.
	ID string `json:"id,omitempty"`
	// Of Parquet and Arrow.
	Rows   *int64          `json:"rows,omitempty"`
	Fields []records.Field `json:"fields,omitempty"`
}

func (a *app) ls(ctx context.Context, b *batch, paths []string, asJSON bool) error {
	files := walk.Walk{Root: b.root, Paths: paths, Archives: walk.EnterNamed, Links: true, Ignored: true}
	describe := b.row
	if asJSON {
		describe = b.rowWithID
	}
	// The work is all small requests.
	for item, row := range walk.Map(ctx, files, walk.Pace{Jobs: 16, Ahead: 256}, describe) {
		if !b.ok(item) {
			continue
		}
		text := a.tableRow(row, b.done.Load() == 0)
		if asJSON {
			text = jsonRow(row, b.done.Load() == 0)
		}
		b.done.Add(1)
		if _, err := fmt.Fprint(a.stdout, text); err != nil {
			return err
		}
	}
	if !asJSON {
		return nil
	}
	end := "\n]\n"
	if b.done.Load() == 0 {
		end = "[]\n"
	}
	_, err := fmt.Fprint(a.stdout, end)
	return err
}

func (b *batch) row(ctx context.Context, item walk.Item) (row, error) {
	switch {
	case item.Entry.Archive:
		return row{Path: item.Path, Type: "archive"}, nil
	case item.Entry.Link != "":
		return row{Path: item.Path, Type: "link", Target: item.Entry.Link}, nil
	}
	r := row{Path: item.Path, Type: "file"}
	file, err := item.Entry.Open(ctx, tree.PerFile)
	if errors.Is(err, fault.ErrWouldWait) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	totals, err := file.Totals(ctx, tree.PerFile, tree.WantAll)
	if err != nil {
		return r, err
	}
	r.Size = ifKnown(totals.Size)
	name := b.indexedName(ctx, item.Path, file)
	if f, _ := records.FormatOf(name); f.Columnar() {
		// Its metadata is all the index that a table has.
		_, err := columnar.Open(b.Engine, file).Rows(ctx, tree.MetadataOnly)
		r.Indexed = err == nil
		table, err := records.Describe(ctx, tree.PerFile, b.Engine, name, file)
		if err == nil {
			r.Rows = ifKnown(table.Rows)
			r.Fields = table.Fields
		} else if !errors.Is(err, fault.ErrWouldWait) {
			return r, err
		}
	} else if totals.Newlines != tree.Unknown {
		text, err := isText(ctx, item.Path, file)
		if err != nil {
			return r, err
		}
		if text {
			r.Lines = &totals.Newlines
		}
	}
	info := file.Info()
	r.Indexed = r.Indexed || info.State == tree.Indexed
	r.Codec = info.Codec
	r.Source = info.Source
	if info.Stored > 0 {
		r.Stored = &info.Stored
	}
	return r, nil
}

// indexedName adds its suffix to Parquet that has none, if it has been indexed as that.
// To tell otherwise would fetch a block of every file that has no suffix.
func (b *batch) indexedName(ctx context.Context, name string, file tree.File) string {
	suffixed, possible := datafiles.AsParquet(name)
	if !possible {
		return name
	}
	if _, err := columnar.Open(b.Engine, file).Rows(ctx, tree.MetadataOnly); err != nil {
		return name
	}
	return suffixed
}

// rowWithID adds the id of a joined file, which takes the version of every file of its corpus.
func (b *batch) rowWithID(ctx context.Context, item walk.Item) (row, error) {
	r, err := b.row(ctx, item)
	if err == nil && item.Entry.Corpus != nil {
		r.ID, err = item.Entry.Corpus.ID(ctx, tree.Wait)
	}
	return r, err
}

func ifKnown(n int64) *int64 {
	if n == tree.Unknown {
		return nil
	}
	return &n
}

func numberText(n *int64) string {
	if n == nil {
		return "-"
	}
	return strconv.FormatInt(*n, 10)
}

// tableRow uses fixed widths, so that rows need not wait for each other.
func (a *app) tableRow(r row, first bool) string {
	const format = "%12s %13s %11s  %-7s  %s\n"
	state := string(tree.Cold)
	name := r.Path
	switch {
	case r.Indexed:
		state = string(tree.Indexed)
	case r.Target != "":
		state = r.Type
		name += " -> " + r.Target
	case r.Type == "archive":
		state = r.Type
		name += "/"
	}
	text := fmt.Sprintf(format, numberText(r.Stored), numberText(r.Size), numberText(cmp.Or(r.Lines, r.Rows)), state, a.name(name))
	if first {
		return fmt.Sprintf(format, "STORED", "SIZE", "LINES", "STATE", "PATH") + text
	}
	return text
}

func jsonRow(r row, first bool) string {
	encoded, _ := json.Marshal(r) // strings and numbers cannot fail
	text := printable.JSON(string(encoded))
	if first {
		return "[\n" + text
	}
	return ",\n" + text
}

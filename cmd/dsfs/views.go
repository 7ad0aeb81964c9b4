package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// viewExample is a line of `dsfs help views`.
type viewExample struct{ path, meaning string }

// viewGroups is that help. A test holds it to the views that exist.
var viewGroups = []struct {
	title    string
	examples []viewExample
}{
	{"Some of each file's lines", []viewExample{
		{"@lines=1-1000", "lines 1 to 1000; also @lines=5 and @lines=5-"},
		{"@part=3of8", "part 3, counted from 0; add ,even for equal parts"},
		{"@every=0of10", "every tenth line"},
		{"@sample=1%,seed=7", "a uniform sample; also @sample=500, and ,rest"},
		{"@skip=900,parts=8", "what is left after each of 8 parts has read 900"},
		{"@shuffle=7", "all lines in a seeded order; add ,full for uniform"},
		{"@rank=3of8,lanes=64", "a rank's share; add ,from=ROWS to resume"},
		{"@clean", "no empty lines, no BOM, and LF for each line end"},
	}},
	{"Many files as one", []viewExample{
		{"@join/all.jsonl", "all the .jsonl files beneath, end to end"},
		{"@join/train.jsonl", "one split; also validation and test"},
		{"@join=en-,seed=7", "the files that start with en-, in a seeded order"},
		{"@join,files=3of8", "every eighth file"},
		{"@join,id=HEX", "an error unless the corpus has this id"},
	}},
	{"Records of JSON, CSV, Parquet, Arrow and WARC", []viewExample{
		{"@jsonl", "as JSON Lines; @jsonl=id,text chooses fields"},
		{"@csv=label,text", "as CSV"},
		{"@tsv=label,text", "with tabs and no quotes, for cut and awk"},
		{"@field=text", "one field, as plain lines"},
		{"@where=lang,eq,en", "the records that meet a condition"},
		{"@each=items", "a record for each element of a list"},
		{"@table,sep=pipe", "any text as CSV; also ,noheader ,skip=N ,encoding="},
	}},
	{"Other views", []viewExample{
		{"@raw", "the objects as they are stored"},
		{"@stream", "no wait for a size, so some programs see no data"},
	}},
}

// viewsTopic has no Run, which makes it a topic of `dsfs help`.
func viewsTopic() *cobra.Command {
	var text strings.Builder
	text.WriteString(`A view is a folder that is never listed, and shows the files beneath its parent
in another way. Put it in any path, under a mount or in a PATH:

  head /mnt/data/@lines=1000-1009/a.jsonl
  dsfs cat ./shards/@field=text/@join/@shuffle=1/@part=0of8/all.txt
`)
	for _, group := range viewGroups {
		fmt.Fprintf(&text, "\n%s:\n", group.title)
		for _, example := range group.examples {
			fmt.Fprintf(&text, "  %-22s %s\n", example.path, example.meaning)
		}
	}
	text.WriteString(`
Views apply from left to right. Add ,header to a view of lines to keep the first
line on top, or ,noheader to treat it as a row. For programs that split a path
at = or a comma, write _ and +, as in @sample_500+seed_7.`)
	return &cobra.Command{
		Use:   "views",
		Short: "Choose lines, fields and orders with a path",
		Long:  text.String(),
	}
}

// viewOf gives the view that a path starts with, such as "@part" for "@Part=0of8".
func viewOf(path string) string {
	if end := strings.IndexAny(path, "=_,+/"); end >= 0 {
		path = path[:end]
	}
	return strings.ToLower(path)
}

func isViewName(name string) bool {
	for _, group := range viewGroups {
		if slices.ContainsFunc(group.examples, func(e viewExample) bool { return viewOf(e.path) == viewOf(name) }) {
			return true
		}
	}
	return false
}

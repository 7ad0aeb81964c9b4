package describe

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dsfs/internal/base/printable"
	"dsfs/internal/content/records"
)

// Totals measures some files. A number that is not known is null.
type Totals struct {
	Files   int    `json:"files"`
	Indexed *int64 `json:"indexed"` // files
	Stored  *int64 `json:"stored"`
	Size    *int64 `json:"size"`  // decoded
	Lines   *int64 `json:"lines"` // of text, as wc -l counts them
	Rows    *int64 `json:"rows"`  // of Parquet and Arrow
	// Unmeasured counts the files that Size, Lines and Rows leave out.
	Unmeasured int `json:"unmeasured"`
	// Estimated names the numbers above that are not exact.
	Estimated []string `json:"estimated"`
}

// Format is the files of one record format, or of one suffix.
type Format struct {
	Format string   `json:"format"`
	Codecs []string `json:"codecs"`
	Totals
	Fields []records.Field `json:"fields,omitempty"`
	// Problem says why there are no fields.
	Problem string `json:"problem,omitempty"`
}

// Report describes a corpus. Its formats are in falling order of stored size.
type Report struct {
	Totals
	Formats []Format `json:"formats"`
	// LeftOut counts the files and folders that are not data, and those that a joined file does not hold.
	LeftOut         int      `json:"left_out"`
	LeftOutExamples []string `json:"left_out_examples,omitempty"`
}

func newReport(groups []*group) Report {
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.stored.value, a.stored.value) })
	report := Report{Formats: []Format{}}
	var all group
	for _, g := range groups {
		slices.Sort(g.codecs)
		report.Formats = append(report.Formats, Format{g.name, append([]string{}, g.codecs...), g.totals(), g.fields, g.problem})
		all.files += g.files
		all.unmeasured += g.unmeasured
		all.unopened = all.unopened || g.unopened
		all.stored.merge(g.stored)
		all.indexed.merge(g.indexed)
		all.addScaled(g.contents, 1, false)
	}
	report.Totals = all.totals()
	return report
}

func (g *group) totals() Totals {
	t := Totals{Files: g.files, Unmeasured: int(math.Round(g.unmeasured)), Estimated: []string{}}
	number := func(name string, s sum, partial bool) *int64 {
		if !s.known {
			return nil
		}
		if s.estimate || partial {
			t.Estimated = append(t.Estimated, name)
		}
		return new(int64(math.Round(s.value)))
	}
	partial := g.unmeasured > 0
	t.Indexed = number("indexed", g.indexed, false)
	t.Stored = number("stored", g.stored, g.unopened)
	t.Size = number("size", g.size, partial)
	t.Lines = number("lines", g.lines, partial)
	t.Rows = number("rows", g.rows, partial)
	return t
}

// WriteText writes the report for people.
func (r Report) WriteText(out io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FORMAT\tCODEC\tFILES\tINDEXED\tSTORED\tSIZE\tLINES\tROWS")
	for _, f := range r.Formats {
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable.String(f.Format), cmp.Or(strings.Join(f.Codecs, ","), "-"), f.cells())
	}
	if len(r.Formats) != 1 {
		fmt.Fprintf(table, "total\t\t%s\n", r.cells())
	}
	for _, f := range r.Formats {
		if f.Fields != nil {
			fmt.Fprintf(table, "\nFields of %s:\n", f.Format)
		} else if f.Problem != "" {
			fmt.Fprintf(table, "\nNo fields of %s: %s\n", f.Format, printable.String(f.Problem))
		}
		for _, field := range f.Fields {
			fmt.Fprintf(table, "  %s\t%s\n", printable.String(field.Name), printable.String(field.Type))
		}
	}
	_ = table.Flush() // a strings.Builder cannot fail
	if len(r.Estimated) > 0 || r.Unmeasured > 0 || r.LeftOut > 0 {
		text.WriteString("\n")
	}
	if len(r.Estimated) > 0 {
		text.WriteString("~ marks an estimate.")
		if r.Indexed == nil || *r.Indexed < int64(r.Files) {
			text.WriteString(" After 'dsfs index', SIZE and LINES are exact.")
		}
		text.WriteString("\n")
	}
	if r.Unmeasured > 0 {
		fmt.Fprintf(&text, "SIZE, LINES and ROWS leave out %s that could not be sampled.\n", english.Plural(r.Unmeasured, "file", ""))
	}
	if r.LeftOut > 0 {
		text.WriteString(r.leftOutText())
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (r Report) leftOutText() string {
	count := english.Plural(r.LeftOut, "file or folder is", "files or folders are")
	if len(r.LeftOutExamples) == 0 {
		return count + " left out of the join: metadata, or another format or split.\n"
	}
	return fmt.Sprintf("%s left out as not data, such as %s.\n", count, printable.String(strings.Join(r.LeftOutExamples, ", ")))
}

func (t Totals) cells() string {
	bytes := func(n int64) string { return humanize.IBytes(uint64(n)) }
	cell := func(name string, n *int64, show func(int64) string) string {
		if n == nil {
			return "-"
		}
		if !slices.Contains(t.Estimated, name) {
			return show(*n)
		}
		// An estimate has three digits at most.
		unit := math.Pow10(max(len(fmt.Sprint(*n))-3, 0))
		return "~" + show(int64(math.Round(float64(*n)/unit)*unit))
	}
	return strings.Join([]string{
		humanize.Comma(int64(t.Files)), cell("indexed", t.Indexed, humanize.Comma), cell("stored", t.Stored, bytes),
		cell("size", t.Size, bytes), cell("lines", t.Lines, humanize.Comma), cell("rows", t.Rows, humanize.Comma),
	}, "\t")
}

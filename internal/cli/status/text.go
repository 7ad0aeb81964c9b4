package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dsfs/fs"
	"dsfs/internal/base/printable"
	"dsfs/internal/vfs"
)

const (
	// margin is the width of the labels' column.
	margin = 11
	// maxItems is how many sources, scans, waiters or errors the text shows.
	maxItems = 8
	barWidth = 20
)

var (
	bold   = ansi.Style{}.Bold()
	red    = ansi.Style{}.ForegroundColor(ansi.Red)
	yellow = ansi.Style{}.ForegroundColor(ansi.Yellow)
)

// page lays reports out for people. Long text is wrapped, never cut.
type page struct {
	width int
	color bool
	lines []string
}

func (p *page) reports(reports []Report) {
	if len(reports) == 0 {
		p.lines = append(p.lines, "No dsfs mounts for this user.")
	}
	for i, r := range reports {
		if i > 0 {
			p.lines = append(p.lines, "")
		}
		p.report(r)
	}
}

func (p *page) report(r Report) {
	if r.Dead {
		p.heading(r.Dir + "  (dead)")
		p.row("problem", red, r.Problem)
		return
	}
	if r.Problem != "" {
		p.heading(fmt.Sprintf("The daemon with pid %d is stopped or stuck", r.PID))
		p.row("problem", red, r.Problem)
		return
	}
	p.heading(fmt.Sprintf("%s  (pid %d, up %v)", r.Dir, r.PID, r.Uptime))
	section(p, "sources", nil, r.Sources, func(source string) []string { return []string{source} })
	if r.Log != "" {
		// Whole, so that it can be copied.
		p.lines = append(p.lines, label("log")+printable.String(r.Log))
	}
	p.row("traffic", nil, fmt.Sprintf("%s fetched in %s, %s served",
		size(r.Fetched), english.Plural(int(r.Requests), "request", ""), size(r.Served)))
	p.row("cache", nil, r.Cache.String())
	if r.CallSites != nil {
		p.row("sizes", nil, callSitesText(*r.CallSites))
	}
	section(p, "waiting", yellow, r.Waiters, Waiter.lines)
	for _, w := range r.Waiters {
		if w.Advice != "" {
			p.row("", nil, w.Advice)
			break // that for the longest wait is enough
		}
	}
	// Those that are running come first.
	running := slices.DeleteFunc(slices.Clone(r.Scans), func(s Scan) bool { return s.Paused })
	paused := slices.DeleteFunc(slices.Clone(r.Scans), func(s Scan) bool { return !s.Paused })
	section(p, "scans", nil, append(running, paused...), Scan.lines)
	section(p, "errors", red, r.Errors, Error.lines)
}

func callSitesText(sites fs.CallSites) string {
	switch sites.State {
	case fs.CallSitesOn:
		return "call-site rule on: Python's open() and C's stdio start at once"
	case fs.CallSitesChildren:
		return "call-site rule on only under `dsfs mount ... -- COMMAND`: " + sites.Reason
	default:
		return "call-site rule off: " + sites.Reason
	}
}

func (c Cache) String() string {
	text := fmt.Sprintf("memory %s of %s, disk %s of %s", size(c.MemoryUsed), size(c.MemoryLimit), size(c.DiskUsed), size(c.DiskLimit))
	if c.Hits+c.Misses > 0 {
		text += fmt.Sprintf(", %.0f%% hits", 100*c.HitRate)
	}
	return text
}

var needs = map[vfs.Need]string{
	vfs.NeedScan:    "the scan of",
	vfs.NeedData:    "data from",
	vfs.NeedLookup:  "the lookup of",
	vfs.NeedListing: "the listing of",
}

func (w Waiter) lines() []string {
	who := w.Program
	if w.PID != 0 {
		who += fmt.Sprintf(" (pid %d)", w.PID)
	}
	return []string{fmt.Sprintf("%s, %v, for %s %s", who, w.Waited, needs[w.Need], w.Path)}
}

func (s Scan) lines() []string {
	share := min(max(s.Progress, 0), 1)
	full := int(share * barWidth)
	text := fmt.Sprintf("[%s%s] %2d%%, %s decoded", strings.Repeat("=", full), strings.Repeat(" ", barWidth-full), int(100*share), size(s.Decoded))
	if s.Paused {
		text += ", paused"
	} else if s.Left > 0 {
		text += fmt.Sprintf(", %v left", s.Left)
	}
	return []string{s.Source, text}
}

func (e Error) lines() []string {
	return []string{fmt.Sprintf("%s, %v ago", e.Path, since(e.Time)), e.Cause}
}

func (s Seconds) String() string {
	return time.Duration(float64(s) * float64(time.Second)).Round(time.Second).String()
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func label(text string) string { return fmt.Sprintf("  %-*s", margin-2, text) }

// section shows the first few items. style is for each one's first line.
func section[T any](p *page, title string, style ansi.Style, items []T, lines func(T) []string) {
	for _, item := range items[:min(len(items), maxItems)] {
		texts := lines(item)
		p.row(title, style, texts[0])
		for _, text := range texts[1:] {
			p.row("", nil, text)
		}
		title = ""
	}
	if len(items) > maxItems {
		p.row("", nil, fmt.Sprintf("and %d more, which --json lists", len(items)-maxItems))
	}
}

func (p *page) heading(text string) { p.wrap("", bold, text) }

func (p *page) row(title string, style ansi.Style, text string) { p.wrap(label(title), style, text) }

func (p *page) wrap(prefix string, style ansi.Style, text string) {
	for line := range strings.SplitSeq(ansi.Wrap(printable.String(text), max(p.width-len(prefix), 1), ""), "\n") {
		if p.color && style != nil {
			line = style.Styled(line)
		}
		p.lines = append(p.lines, prefix+line)
		prefix = strings.Repeat(" ", len(prefix))
	}
}

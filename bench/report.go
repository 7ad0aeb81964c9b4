package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

type report struct {
	Machine   string    `json:"machine"`
	Corpus    string    `json:"corpus"`
	Runs      int       `json:"runs"`
	Workloads []outcome `json:"workloads"`
}

type outcome struct {
	Name  string `json:"name"`
	About string `json:"about"`
	Rows  []row  `json:"entrants"` // dsfs first
}

type row struct {
	Entrant string `json:"name"`
	Failure string `json:"failure,omitempty"`
	figures
}

// speedup returns how many times faster dsfs was than row i, or 0 if there is no comparison.
func (o outcome) speedup(i int) float64 {
	if i == 0 || o.Rows[0].Failure != "" {
		return 0
	}
	return o.Rows[i].Seconds / o.Rows[0].Seconds
}

func machine() string {
	description := fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	cpus, _ := os.ReadFile("/proc/cpuinfo") // the model is only a nicety
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(cpus); model != nil {
		return string(model[1]) + ", " + description
	}
	return description
}

func (r report) save(folder string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(folder, 0o777),
		os.WriteFile(filepath.Join(folder, "results.json"), append(data, '\n'), 0o666),
		os.WriteFile(filepath.Join(folder, "results.md"), []byte(r.markdown()), 0o666),
		os.WriteFile(filepath.Join(folder, "results.svg"), []byte(r.chart()), 0o666))
}

func (r report) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s. %s. Medians of %d.\n\n", r.Corpus, r.Machine, r.Runs)
	text.WriteString("| Workload | Entrant | Time | dsfs is | Fetched | Peak memory | Index |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, o := range r.Workloads {
		for i, row := range o.Rows {
			cells := []string{"", strings.ReplaceAll(row.Entrant, "|", `\|`), "failed", "", "", "", ""}
			if i == 0 {
				cells[0] = fmt.Sprintf("`%s`: %s", o.Name, o.About)
			}
			if row.Failure == "" {
				cells[2] = formatSeconds(row.Seconds)
				cells[3] = formatSpeedup(o.speedup(i))
				cells[4] = formatFetched(row.figures)
			}
			if row.PeakMemory > 0 {
				cells[5] = fmt.Sprintf("%.0f MiB", row.PeakMemory/(1<<20))
			}
			if row.Index > 0 {
				cells[6] = fmt.Sprintf("%.2f%%", 100*row.Index/row.Object)
			}
			fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
		}
	}
	return text.String()
}

// figure writes three significant digits, or all of a whole number's.
func figure(n float64) string {
	switch {
	case n >= 99.95 || n == 0:
		return fmt.Sprintf("%.0f", n)
	case n >= 9.995:
		return fmt.Sprintf("%.1f", n)
	}
	return fmt.Sprintf("%.2f", n)
}

func formatSeconds(seconds float64) string {
	switch {
	case seconds >= 1:
		return figure(seconds) + " s"
	case seconds >= 1e-3:
		return figure(seconds*1e3) + " ms"
	}
	return figure(seconds*1e6) + " µs"
}

func formatSpeedup(ratio float64) string {
	switch {
	case ratio == 0:
		return ""
	case ratio < 1:
		return figure(1/ratio) + "× slower"
	}
	return figure(ratio) + "× faster"
}

// formatFetched also compares with the object.
func formatFetched(f figures) string {
	text := figure(f.Fetched/1e6) + " MB"
	switch {
	case f.Fetched >= f.Object/2:
		text += fmt.Sprintf(" (%.2f×)", f.Fetched/f.Object)
	case f.Fetched > 0:
		text += fmt.Sprintf(" (%.2f%%)", 100*f.Fetched/f.Object)
	}
	return text
}

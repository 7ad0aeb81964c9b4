package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 860
	plotLeft   = 370 // the names and the labels of losses are to its left
	plotRight  = 750
	plotTop    = 56
	rowHeight  = 20
)

// chart draws the table's comparisons as bars on a logarithmic scale: to the
// right of 1× where dsfs is faster, and to the left where it is slower.
func (r report) chart() string {
	type bar struct {
		workload, rival string
		speedup         float64
	}
	var bars []bar
	least := 0.5
	most := 2.0
	for _, o := range r.Workloads {
		name := o.Name
		for i, row := range o.Rows {
			if speedup := o.speedup(i); speedup > 0 {
				bars = append(bars, bar{name, row.Entrant, speedup})
				name = ""
				least = min(least, speedup)
				most = max(most, speedup)
			}
		}
	}
	x := func(speedup float64) float64 {
		return plotLeft + (plotRight-plotLeft)*math.Log(speedup/least)/math.Log(most/least)
	}
	bottom := plotTop + rowHeight*len(bars)

	var svg strings.Builder
	text := func(x float64, y int, anchor, content string) {
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d" text-anchor="%s">%s</text>`+"\n", x, y, anchor, html.EscapeString(content))
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#222">`+"\n",
		chartWidth, bottom+12)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	svg.WriteString(`<text x="12" y="22" font-size="15" font-weight="bold">Speed of dsfs against each alternative (logarithmic scale)</text>` + "\n")
	for power := math.Ceil(math.Log10(least)); power <= math.Log10(most); power++ {
		tick := math.Pow(10, power)
		fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="#ccc"/>`+"\n", x(tick), plotTop-4, bottom)
		text(x(tick), plotTop-10, "middle", fmt.Sprintf("%g×", tick))
	}
	for i, b := range bars {
		top := plotTop + rowHeight*i
		end := x(b.speedup)
		colour := "#2a72b5"
		anchor := "start"
		label := end + 5
		if b.speedup < 1 {
			colour = "#d9822b"
			anchor = "end"
			label = end - 5
		}
		fmt.Fprintf(&svg, `<rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/>`+"\n", min(end, x(1)), top+3, max(math.Abs(end-x(1)), 1), colour)
		text(12, top+14, "start", b.workload)
		text(140, top+14, "start", b.rival)
		text(label, top+14, anchor, formatSpeedup(b.speedup))
	}
	return svg.String() + "</svg>\n"
}

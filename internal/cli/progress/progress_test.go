package progress

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
)

func TestBarsFitAndTextGetsThrough(t *testing.T) {
	scans := []Scan{
		{Name: "https://example.org/" + strings.Repeat("日本語", 30) + "/07.zst", Progress: 0.5, Left: 27*time.Hour + 59*time.Second},
		{Name: "red\x1b[31m", Progress: 1},
	}
	looks := make(chan struct{}, 100)
	var screen bytes.Buffer
	display := Start(&screen, func() Snapshot {
		looks <- struct{}{}
		return Snapshot{Done: 1234, Fetched: 3 << 20, Scans: scans}
	})
	for range 5 {
		<-looks
	}
	_, _ = display.Write([]byte("a last row\n"))
	display.Stop()

	for _, want := range []string{"語/07.zst", " 50%  27h0m59s left", `red\x1b[31m`, "1,234 done, 2 scanning, 3.0 MiB fetched", "a last row\n"} {
		if !strings.Contains(screen.String(), want) {
			t.Errorf("%q is missing from %q", want, &screen)
		}
	}
	for line := range strings.Lines(screen.String()) {
		if ansi.StringWidth(line) > 80 {
			t.Errorf("too wide: %q", line)
		}
	}
}

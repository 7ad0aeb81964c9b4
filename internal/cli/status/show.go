package status

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"dsfs/internal/base/printable"
)

const (
	watchInterval = time.Second
	plainWidth    = 80
)

// Options are the arguments of `dsfs status`.
type Options struct {
	Dir   string // empty for every mount
	JSON  bool   // an array of Reports; under Watch, one to a line
	Watch bool   // again every second, until the context ends
}

// Show is `dsfs status`. It uses colour and redraws in place only if out is a
// terminal.
func Show(ctx context.Context, out io.Writer, options Options) error {
	reports, err := Query(ctx, options.Dir)
	if err != nil {
		return err
	}
	_, _, terminal := terminalSize(out)
	live := terminal && options.Watch && !options.JSON
	if live {
		_, _ = io.WriteString(out, ansi.SetModeAltScreenSaveCursor+ansi.HideCursor)
		defer io.WriteString(out, ansi.ShowCursor+ansi.ResetModeAltScreenSaveCursor) //nolint:errcheck // nothing more can be done
	}
	for {
		err := write(out, reports, options, live)
		if err != nil || !options.Watch {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchInterval):
		}
		// A mount that has gone shows as none, and may come back.
		reports, _ = Query(ctx, options.Dir)
		if ctx.Err() != nil {
			return nil
		}
	}
}

func write(out io.Writer, reports []Report, options Options, live bool) error {
	if options.JSON {
		return printable.WriteJSON(out, append([]Report{}, reports...), !options.Watch)
	}
	width, height, terminal := terminalSize(out)
	p := page{width: width, color: terminal && os.Getenv("NO_COLOR") == ""}
	p.reports(reports)
	text := strings.Join(p.lines, "\n") + "\n"
	if live {
		text = frame(p.lines, width, height)
	} else if options.Watch {
		text += "\n"
	}
	_, err := io.WriteString(out, text)
	return err
}

// frame draws over the last one, without clearing the screen first, which
// would flicker.
func frame(lines []string, width, height int) string {
	lines = strings.Split(ansi.Hardwrap(strings.Join(lines, "\n"), width, true), "\n")
	footer := "Ctrl-C to quit"
	if room := max(height-1, 0); len(lines) > room {
		lines = lines[:room]
		footer = "More below; `dsfs status` shows it all. " + footer
	}
	var text strings.Builder
	text.WriteString(ansi.CursorHomePosition)
	for _, line := range lines {
		text.WriteString(ansi.EraseLineRight + line + "\n")
	}
	return text.String() + ansi.EraseScreenBelow + ansi.Truncate(footer, width, "")
}

func terminalSize(out io.Writer) (width, height int, terminal bool) {
	file, isFile := out.(interface{ Fd() uintptr })
	if !isFile || os.Getenv("TERM") == "dumb" {
		return plainWidth, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width <= 0 {
		return plainWidth, 0, false
	}
	return width, height, true
}

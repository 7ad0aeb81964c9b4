package warc

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
)

func TestHeaderIsWholeOnlyAtItsBlankLine(t *testing.T) {
	const header = "WARC/1.1\r\nTo: a\nEmpty:\r\nto:b \r\n\tc\r\ncontent-length: 4\r\n\r\n"
	const record = header + "body\r\n\r\n"
	var h Header
	for size := range len(record) + 1 {
		text := []byte(record[:size])
		if whole, err := h.Parse(text); err != nil || whole != (size >= len(header)) || string(text) != record[:size] {
			t.Fatalf("%q: %t, %v; the text is now %q", record[:size], whole, err, text)
		}
	}
	if got := fmt.Sprintf("%s", h.Fields); got != "[{To a, b c} {Empty } {content-length 4}]" || h.Size != len(header) || h.BodySize != 4 {
		t.Errorf("got %s in %d bytes, and a body of %d", got, h.Size, h.BodySize)
	}
}

func TestLimitsAndDamage(t *testing.T) {
	const start = "WARC/1.0\nContent-Length: 0\n"
	ofSize := func(size int) string { return start + "A:" + strings.Repeat("a", size-len(start)-4) + "\n\n" }
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"longest":           {ofSize(MaxHeader), nil},
		"too long":          {ofSize(MaxHeader + 1), fault.ErrLimit},
		"most lines":        {start + strings.Repeat("A: a\n", MaxFields-1) + "\n", nil},
		"too many lines":    {start + strings.Repeat("A: a\n", MaxFields) + "\n", fault.ErrLimit},
		"no colon":          {start + "A\n\n", fault.ErrCorrupt},
		"no name":           {start + ": a\n\n", fault.ErrCorrupt},
		"two lengths":       {start + "Content-Length: 1\n\n", fault.ErrCorrupt},
		"a negative length": {"WARC/1.0\nContent-Length: -1\n\n", fault.ErrCorrupt},
	} {
		if whole, err := new(Header).Parse([]byte(c.text)); !errors.Is(err, c.want) || err == nil && !whole {
			t.Errorf("%s: %t, %v", name, whole, err)
		}
	}
}

package codecs

import (
	"strings"
	"testing"

	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/testenv"
	"dsfs/readers"
)

// matches returns the names of the codecs that claim input.
func matches(input string) string {
	var names []string
	for _, codec := range All() {
		if codec.Match([]byte(input[:min(len(input), readers.HeadSize)])) {
			names = append(names, codec.Name())
		}
	}
	return strings.Join(names, " ")
}

func TestEachProgramIsRecognised(t *testing.T) {
	for _, codec := range All() {
		t.Run(codec.Name(), func(t *testing.T) {
			for _, plain := range [][]byte{nil, codectest.Text(1, 5000)} {
				if got := matches(string(codectest.Pipe(t, plain, testenv.Program(t, codec.Name()), "-c"))); got != codec.Name() {
					t.Errorf("%d bytes compressed: matched by %q", len(plain), got)
				}
			}
		})
	}
}

func TestLookalikes(t *testing.T) {
	const skippable = "\x50\x2a\x4d\x18\x02\x00\x00\x00hi"
	for input, want := range map[string]string{
		"":                                 "",
		"(":                                "",
		"BZh is how this text starts":      "",
		"<html>Not Found</html>":           "",
		skippable + "\x28\xb5\x2f\xfd":     "zstd",
		skippable + "\x04\x22\x4d\x18":     "lz4",
		skippable:                          "zstd",
		"\x50\x2a\x4d\x18\xff\xff\xff\xff": "zstd",
	} {
		if got := matches(input); got != want {
			t.Errorf("%q: matched by %q, want %q", input, got, want)
		}
	}
}

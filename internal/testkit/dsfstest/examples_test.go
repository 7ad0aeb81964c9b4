package dsfstest

import (
	"slices"
	"testing"
)

func TestParseExamples(t *testing.T) {
	page := "```sh\n$ not run\n```\n```console\n$ a \\\n  b\none\ntwo\n$ c\n```\ntext\n```console\n$ d\ncosts $ 5\n```\n"
	want := []example{{"a \\\n  b\n", "one\ntwo\n"}, {"c\n", ""}, {"d\n", "costs $ 5\n"}}
	if got := parseExamples(page); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShows(t *testing.T) {
	for _, c := range []struct {
		shown, output string
		want          bool
	}{
		{"", "", true},
		{"", "x", false},
		{"1  a.b\n", "   1 a.b\n", true},
		{"1 a.b\n", "1 axb\n", false},
		{"a\n...\nz\n", "a\nb\nc\nz\n", true},
		{"a\n...\nz\n", "a\nb\nc\n", false},
		{"[... MiB]", "[1.5 MiB]", true},
	} {
		if got := shows(c.shown, c.output); got != c.want {
			t.Errorf("shows(%q, %q) = %v", c.shown, c.output, got)
		}
	}
}

package printable

import "testing"

func TestString(t *testing.T) {
	for in, want := range map[string]string{
		"données 数据.jsonl": "données 数据.jsonl",
		"a\nb\x1b[2J":      `a\nb\x1b[2J`,
		"\xff\u202e":       `\xff\u202e`,
	} {
		if got := String(in); got != want {
			t.Errorf("String(%q) = %q, want %q", in, got, want)
		}
	}
}

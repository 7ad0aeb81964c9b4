package jsonscan

import (
	"bytes"
	"strings"
	"testing"
)

// In these texts, | is a line break inside a value, and / is any other.
var brokenTexts = []string{
	`{"a":1}/{"a":2}/`,
	"/ /{\"a\":\"[\"} \r//\uFEFF[1]/2/\"s\"/null/",
	`{"a":1}/{| "a"|:|[|{"b":1}|,|{"b":2}||]|}/{"a":2}`,
	`{|"a":1|}{|"a":2|}/`,
	`[|1,|2|]/`,
	`{"a":1}/{|"a":1,/`,
	`{"a":1,/{"a":2}/{"a":3}/`,
	`{"a":/{|"a":2|}/{"a":3}/`,
	`plain text,/and more:/}/`,
}

func TestLineBreaksAreJudgedInAnyExcerpt(t *testing.T) {
	for _, marked := range brokenTexts {
		text := []byte(strings.NewReplacer("|", "\n", "/", "\n").Replace(marked))
		for lf, c := range text {
			if c != '\n' {
				continue
			}
			want := Outside
			if marked[lf] == '|' {
				want = Inside
			}
			if got := (Excerpt{text, true, true}).BreakAt(lf); got != want {
				t.Errorf("%s at %d: got %d, want %d", marked, lf, got, want)
			}
			for margin := range text {
				start, end := max(lf-margin, 0), min(lf+1+margin, len(text))
				got := Excerpt{text[start:end], start == 0, end == len(text)}.BreakAt(lf - start)
				if got != want && got != SeemsInside && got != Unseen {
					t.Errorf("%s at %d, with %d bytes around it: got %d, want %d", marked, lf, margin, got, want)
				}
			}
		}
	}
}

func FuzzLineBreaks(f *testing.F) {
	for _, marked := range brokenTexts {
		f.Add([]byte(strings.NewReplacer("|", "\n", "/", "\n").Replace(marked)))
	}
	f.Add([]byte("{\n\"a\":\n[1,\n2]\n}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		text = TrimSpace(text)
		end, err := ScanValue(text)
		whole := Excerpt{text, true, true}
		for lf, c := range text {
			if c != '\n' {
				continue
			}
			got := whole.BreakAt(lf)
			if err == nil && lf < end && got != Inside {
				t.Errorf("%q at %d: got %d", text, lf, got)
			}
		}
		first := bytes.IndexByte(text, '\n')
		if err == nil && first >= 0 && first < end && whole.NextDoubt(0) != first {
			t.Errorf("%q: the break at %d is not doubted", text, first)
		}
	})
}

func TestStartsMalformed(t *testing.T) {
	for head, want := range map[string]bool{
		"":                       false,
		"\uFEFF\r\n{} \r\n{},\n": false,
		"{}{}\n":                 false,
		"{\"a\":1,\r\n":          false,
		`{"a":tr`:                false,
		"{},\n{},\n":             true,
		"1,2\n":                  true,
		"no,\n":                  true,
		"{'a': 1}\n":             true,
	} {
		if got := StartsMalformed([]byte(head)); got != want {
			t.Errorf("%q: got %t", head, got)
		}
	}
}

package manifest

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/derive/members"
	"dsfs/internal/content/derive/mix"
	"dsfs/internal/content/rows"
)

var (
	here  = Place{Folder: "/data/"}
	there = PlaceOf("https://host/a/m.yaml?signature=1")
)

const everything = `version: 1
description: >
  Two
  lines
base: gs://bucket/top
index_store: indexes
files:
  a/{n=0..1}.jsonl: &shard a/{n}.zst
  hidden: {url: folder/, unlisted: true}
  listed: {list: urls.txt, base: "https://host/"}
  all.TSV: {concat: "*.tsv.gz"}
  members.txt: {concat_members: a.tar, match: "*.txt", hidden: true}
  records.jsonl: {records: a.zip, meta: {id: stem}, meta_format: python}
  rows.jsonl: {csv: {concat: [a.tsv.gz, b.tsv]}, quotes: false}
  no{n=a,b}: {filter: *shard, field: a.b, equals: 007}
  mixed.jsonl:
    mix: [catalog:pile/x, {command: [sh, "", 1], weight: 0.5}]
    rows: 1e3
    seed: 7
  joined.jsonl: {odinsynth: a.tar.bz2, specs: s.gz}
  named: {url: content, as: d.tar.gz}
  split: {parts: "x/d.tar.gz.part-*", view: "@lines=1"}
  split.jsonl: {records: {parts: [d.zip.001, d.zip.002]}}
  rows2.jsonl: {csv: content, as: t.tsv}
`

func parse(text string, place Place) (*Manifest, error) {
	return Parse("m.yaml", strings.NewReader(text), place)
}

func TestEveryKindOfSource(t *testing.T) {
	m, err := parse(everything, here)
	if err != nil {
		t.Fatal(err)
	}
	if m.Description != "Two lines" || m.IndexStore != "/data/indexes/" || m.Place.Folder != "gs://bucket/top/" || !m.Entries[1].Unlisted {
		t.Errorf("%+v", m)
	}
	tsv := rows.JoinOptions{Header: rows.WithHeader, Delimiter: '\t'}
	for i, want := range []Source{
		Stored{URL: "a/{n}.zst"},
		Stored{URL: "folder/"},
		List{"urls.txt", "https://host/"},
		Concat{[]Source{Stored{URL: "*.tsv.gz"}}, rows.JoinOptions{Delimiter: '\t'}},
		ConcatMembers{Stored{URL: "a.tar"}, members.ConcatOptions{Selection: members.Selection{Glob: "*.txt", Hidden: true}}},
		Records{Stored{URL: "a.zip"}, members.RecordOptions{Meta: []members.MetaKey{{Key: "id", From: members.Stem}}, PythonStr: true}},
		CSV{Concat{[]Source{Stored{URL: "a.tsv.gz"}, Stored{URL: "b.tsv"}}, tsv}, derive.CSVOptions{Delimiter: '\t', Assumed: true, NoQuotes: true, Header: true}},
		Filter{Stored{URL: "a/{n}.zst"}, "a.b", "007"},
		Mix{[]Source{Builtin{"pile/x"}, Command{Args: []string{"sh", "", "1"}}}, mix.Options{Weights: []float64{1, 0.5}, Rows: 1000, Seed: 7}, rows.JoinOptions{}},
		Odinsynth{Stored{URL: "a.tar.bz2"}, Stored{URL: "s.gz"}},
		Stored{"content", "d.tar.gz"},
		View{Parts{[]string{"x/d.tar.gz.part-*"}, "d.tar.gz"}, "@lines=1"},
		Records{Parts{[]string{"d.zip.001", "d.zip.002"}, "d.zip"}, members.RecordOptions{Meta: []members.MetaKey{{Key: "path", From: members.Path}}}},
		CSV{Stored{"content", "t.tsv"}, derive.CSVOptions{Delimiter: '\t', Assumed: true, Header: true}},
	} {
		if got := m.Entries[i].Source; !reflect.DeepEqual(got, want) {
			t.Errorf("line %d is %+v, want %+v", m.Entries[i].Line, got, want)
		}
	}
}

func TestAsEditorsSaveIt(t *testing.T) {
	want, _ := parse(everything, here)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everything)
	for name, text := range map[string]string{
		"CRLF":          strings.ReplaceAll(everything, "\n", "\r\n"),
		"BOM":           "\uFEFF" + everything,
		"UTF-16":        utf16,
		"quoted number": strings.NewReplacer("seed: 7", `seed: "7"`, "weight: 0.5", "weight: '0.5'", "hidden: true", `hidden: "true"`).Replace(everything),
		"empty hint":    everything + "hint:\n",
		"no final LF":   strings.TrimSpace(everything),
		"blank lines":   everything + "\n  \n\n",
	} {
		if got, err := parse(text, here); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestMistakesGiveLineAndCause(t *testing.T) {
	const top = "version: 1\nfiles:\n"
	for text, want := range map[string]string{
		"":                                                   "1: the manifest is empty",
		"version:\u00a01\nfiles: a":                          "1: this line has a no-break space",
		"```yaml\nversion: 1":                                "1: this line is a Markdown fence",
		"<html>":                                             "1: expected a manifest",
		"files: {a: b}":                                      "1: `version` is missing",
		"version: 2\nnew: 1":                                 `1: this dsfs reads manifests of version 1, not "2"`,
		"version: 1\nFiles: {a: b}":                          `2: unknown key "Files"; the keys here are base, description, files,`,
		"version: 1\nheaders: {a: b}":                        `2: unknown key "headers"`,
		top:                                                  "2: expected lines of `PATH: SOURCE`",
		top + "  a: b\n---\nc: d":                            "4: a manifest is one YAML document",
		top + "\ta: b":                                       "3: this line is indented with a tab",
		top + "  a: b\n\tc: d":                               "4: this line is indented with a tab",
		top + "  a: b\n  a: c":                               `4: "a" appears twice`,
		top + "  a:":                                         "3: expected a URL, but there is no value",
		top + "  a: ~":                                       "3: expected a URL, but there is no value",
		top + "  a: [b, c]":                                  "3: expected a URL or a mapping; to join",
		top + "  a: !include b":                              "3: tags such as",
		top + "  a: ftp://h/b":                               `3: unknown scheme "ftp"`,
		top + "  ../a: b":                                    `3: ".." cannot be a name`,
		top + "  a{0..9}: b":                                 "3: {0..9} needs a name",
		top + "  a{n=0..9}: b":                               "3: the source never mentions {n}",
		top + "  a: b{n}":                                    "3: {n} has no values",
		top + "  a: b\n  {n=0..9}.x: b{n}":                   "4: did not find expected key; put quotes",
		top + "  a: {concat: [b{0..9}]}":                     "3: did not find expected ',' or ']'; put quotes",
		top + "  a:\n    concta: b":                          `4: unknown key "concta"`,
		top + "  a:\n    url: b\n    csv: c":                 `5: unknown key "csv"`,
		top + "  a: {concat: []}":                            "3: expected the files to join, but the list is empty",
		top + "  a: {csv: '*.csv'}":                          "3: one file is needed here",
		top + "  a: {csv: b, delimiter: ab}":                 "3: `delimiter` must be one",
		top + "  a: {csv: b, header: false}":                 "3: a table with no header needs `columns`",
		top + "  a: {csv: b, header: maybe}":                 "3: `header` must be true or false",
		top + "  a: {records: b.gz}":                         "3: expected an archive",
		top + "  a: {filter: b, field: c}":                   "3: `equals` is missing",
		top + "  a: {filter: b, feild: c}":                   `3: unknown key "feild"`,
		top + "  a: {url: 'b*', as: c.gz}":                   "3: `as` names one object",
		top + "  a: {url: b, as: tar}":                       "3: `as` must be a file name",
		top + "  a: {parts: b/}":                             "3: `parts` takes a pattern",
		top + "  a: {mix: [{url: b, epochs: 1}, c]}":         "3: if one input has `epochs`, they all",
		top + "  a: {mix: [{url: b, epochs: 1}], rows: 5}":   "3: `epochs` decides",
		top + "  a: {mix: [{url: b, epochs: 1, weight: 2}]}": "3: an input has `weight` or `epochs`",
		top + "  a: {mix: [{url: b, epochs: 0}]}":            "3: `epochs` must be",
		top + "  a: {url: b, keep: c, drop: d}":              "3: a source has `keep` or `drop`",
		top + "  a: {url: b, keep: [1, 2]}":                  "3: `keep` names a file",
		top + "  a: {url: b/, drop: c}":                      "3: one file is needed",
		top + "  a: {mix: [b]}":                              "3: `rows` is missing",
		top + "  a: {mix: [b], rows: 1.5}":                   "3: `rows` must be a whole number",
		top + "  a: {odinsynth: b.tar}":                      "3: `specs` is missing",
		top + "  a: {command: ls -l}":                        "3: expected a list of arguments",
		top + "  a: {url: b, weight: 1}":                     `3: unknown key "weight"`,
		top + "  a: &a {concat: [*a, *a, *a]}":               "3: limit exceeded: sources may be nested at most 8 deep",

		top + "  a: {mix: [b], rows: 1, seed: -1}":            "3: `seed` must be a whole number, 0 or more",
		top + "  a: {mix: [{url: b, weight: .nan}], rows: 1}": "3: a `weight` must be",
	} {
		if _, err := parse(text, here); err == nil || !strings.HasPrefix(err.Error(), "m.yaml:"+want) {
			t.Errorf("%q:\n got %v\nwant m.yaml:%s", text, err, want)
		}
	}
}

func TestPartsAreNamedAfterTheWhole(t *testing.T) {
	for _, ref := range []string{"d.tar.gz.*", "d.tar.gz*", "d.tar.gz.0?", "d.tar.gz.{00..09}", "d.tar.gz.a{a..f}", "d.tar.gz_part_*", "https://h/d.tar.gz.{0,1}?dl=1"} {
		m, err := parse(fmt.Sprintf("version: 1\nfiles: {a: {parts: %q}}", ref), here)
		if err != nil || m.Entries[0].Source.(Parts).As != "d.tar.gz" {
			t.Errorf("%s: %+v, %v", ref, m, err)
		}
	}
	if m, err := parse("version: 1\nfiles: {a: {parts: 'd.tar.gz.{0,1}?sig=a/b'}}", there); err != nil || m.Entries[0].Source.(Parts).As != "d.tar.gz" {
		t.Errorf("with a slash in the query: %+v, %v", m, err)
	}
}

func TestLimits(t *testing.T) {
	bomb := "version: 1\nfiles:\n  a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := range 7 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d {concat: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 50))
	}
	for _, text := range []string{bomb, strings.Repeat("#", MaxSize+1)} {
		if _, err := parse(text, here); !errors.Is(err, fault.ErrLimit) {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}

func TestRemoteManifestCannotNameLocalFiles(t *testing.T) {
	for _, text := range []string{
		"files: {a: /data/x}", "files: {a: 'file:///data/x'}", "files: {a: '~/x'}", "files: {a: '/data/*'}",
		"files: {a: {list: /data/x}}", "files: {a: {list: x, base: /data}}", "files: {a: {records: /x.tar}}",
		"base: /data\nfiles: {a: b}", "index_store: /data\nfiles: {a: b}",
	} {
		if _, err := parse("version: 1\n"+text, there); !errors.Is(err, errLocal) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	f.Add("version: 1\nfiles:\n  a: &a {mix: [*a], rows: 1}")
	named := regexp.MustCompile(`^m\.yaml:(\d+:)? \S`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parse(text, there)
		if err != nil {
			if !named.MatchString(err.Error()) {
				t.Fatalf("the error names no place: %q", err)
			}
			return
		}
		if IsLocal(m.Place.Folder) || IsLocal(m.IndexStore) || !m.Place.Remote {
			t.Fatalf("a remote manifest has become local: %+v", m)
		}
		for _, entry := range m.Entries {
			if entry.Source == nil {
				t.Fatalf("line %d has no source", entry.Line)
			}
		}
	})
}

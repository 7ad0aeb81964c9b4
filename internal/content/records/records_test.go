package records

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

// rig keeps no data on disk, so after a restart every read is a replay.
type rig struct {
	*enginetest.Rig
	t       *testing.T
	objects int
}

func newRig(t *testing.T) *rig {
	return &rig{t: t, Rig: enginetest.New(t, func(o *engine.Options) { o.CacheSize, o.Spacing = 0, 20_000 })}
}

// put stores content, and gives its URL, which ends with name.
func (r *rig) put(name, content string) string {
	r.objects++
	url := fmt.Sprintf("gs://b/%d/%s", r.objects, name)
	r.Objects.Set(url, []byte(content))
	return url
}

// parse takes a view as a path spells it, without the @.
func parse(t testing.TB, spelled string) View {
	t.Helper()
	if rest, ok := strings.CutPrefix(spelled, "table"); ok {
		options := map[string]string{}
		for option := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == ',' }) {
			name, value, valued := strings.Cut(option, "=")
			if valued {
				name += "="
			}
			options[name] = value
		}
		v, err := ParseTable(options)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	kind, list, _ := strings.Cut(spelled, "=")
	v, err := ParseView(kind, strings.FieldsFunc(list, func(r rune) bool { return r == ',' }))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// open applies views, which have slashes between them.
func (r *rig) open(views, url string) (tree.File, error) {
	in := Input{Name: url, File: r.Open(url)}
	for spelled := range strings.SplitSeq(views, "/") {
		view := parse(r.t, spelled)
		f, err := view.Open(r.Engine, in)
		if err != nil {
			return nil, err
		}
		in.Name, _ = view.Name(in.Name)
		in.File = f
	}
	return in.File, nil
}

func (r *rig) read(view, url string) (string, error) {
	f, err := r.open(view, url)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(tree.NewReader(r.t.Context(), f, 0, tree.End))
	return string(text), err
}

func (r *rig) expect(view, name, content, want string) {
	r.t.Helper()
	if got, err := r.read(view, r.put(name, content)); err != nil || got != want {
		r.t.Errorf("@%s of %s %.200q:\n got %.300q, %v\nwant %.300q", view, name, content, got, err, want)
	}
}

// refuse wants no bytes, and an error that names the file and has all the parts.
func (r *rig) refuse(view, name, content string, kind error, parts ...string) {
	r.t.Helper()
	url := r.put(name, content)
	got, err := r.read(view, url)
	for _, part := range append(parts, url) {
		if got != "" || !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
			r.t.Errorf("@%s of %s %.100q: got %.50q, %v; want %v with %q", view, name, content, got, err, kind, part)
			return
		}
	}
}

func lines(texts ...string) string { return strings.Join(texts, "\n") + "\n" }

var objects = []string{
	`{"id": 1, "text": "a\nb\r\"c\", \u00e9\ud83d\ude00\ud83d", "meta": {"tags": ["x y", 2], "n": 1.50}}`,
	`{"text": null, "id": 2, "meta.n": true}`,
	`{"id": 0, "id": 3, "text": ""}`,
}

func TestJSON(t *testing.T) {
	r := newRig(t)
	for name, content := range map[string]string{
		"clean.jsonl": lines(objects...),
		"saved.JSON":  "\uFEFF\r\n" + strings.Join(objects, "\r\n \r\n\uFEFF"),
		"array.json":  "\uFEFF [\r\n  " + strings.Join(objects, " ,\r\n  ") + "\r\n]\r\n",
		"joined.json": "[]\n[" + objects[0] + "]\n[" + objects[1] + "," + objects[2] + "]",
	} {
		r.expect("field=text", name, content, lines("a b \"c\", é😀\uFFFD", "", ""))
		r.expect("field=meta", name, content, lines(`{"tags":["x y",2],"n":1.50}`, "", ""))
		r.expect("field=meta.n", name, content, lines("1.50", "true", ""))
		r.expect("field=meta.tags.0", name, content, lines("x y", "", ""))
		r.expect("jsonl=meta.tags,id", name, content, lines(`{"meta.tags":["x y",2],"id":1}`, `{"meta.tags":null,"id":2}`, `{"meta.tags":null,"id":3}`))
		r.expect("csv=id,text,meta.tags", name, content, lines("id,text,meta.tags", "1,\"a\nb\r\"\"c\"\", é😀\uFFFD\",\"[\"\"x y\"\",2]\"", "2,,", `3,"",`))
		r.expect("csv=meta.n", name, content, lines("meta.n", "1.50", "true", `""`))
		if strings.Contains(content, "[\r") || strings.HasPrefix(content, "[") {
			r.expect("jsonl", name, content, lines(`{"id":1,"text":"a\nb\r\"c\", \u00e9\ud83d\ude00\ud83d","meta":{"tags":["x y",2],"n":1.50}}`,
				`{"text":null,"id":2,"meta.n":true}`, `{"id":0,"id":3,"text":""}`))
			r.expect("where=id,eq,2", name, content, lines(`{"text":null,"id":2,"meta.n":true}`))
		} else {
			r.expect("jsonl", name, content, content)
		}
	}
	for _, empty := range []string{"", "\n", " [ ] "} {
		r.expect("field=text", "x.json", empty, "")
		r.expect("csv=a,b", "x.json", empty, "a,b\n")
	}
}

func TestBadJSON(t *testing.T) {
	r := newRig(t)
	const good = `{"a":1}`
	for content, parts := range map[string][]string{
		good + "\n\n" + `{"a":1,"b":tru}`:    {"line 3:", `"tru}" at byte 12`},
		good + "\n" + `{"a":"cut`:            {"line 2:", "ends inside"},
		good + "\n[1]\n":                     {"line 2:", "expected a JSON object"},
		good + "x":                           {"line 1:", `found "x"`},
		good + "\n{\"a\":1,\n" + good + "\n": {"line 2:", "ends inside"},
		"{\n \"a\": 1\n \"b\": 2}\n":         {"line 3:", "expected a JSON object"},
		good + "{\n \"a\": 1\n":              {"ends inside a JSON object"},
		"{\"a\":\"caf\xe9\"}":                {"line 1:", "not UTF-8"},
		"[" + good + ",\n" + good:            {"line 2:", "ends inside the JSON array"},
		"[" + good + ",\n" + `{"a":"cu`:      {"line 2:", "ends inside the JSON array"},
		"[" + good + ",\n{\n\"a\" 1}]":       {"line 3:", "element 2"},
		"[" + good + ",3]":                   {"element 2"},
		"[" + good + ",]":                    {"element 2"},
		"[" + good + " " + good + "]":        {"expected a comma"},
		"[" + good + "]\n\n" + good + "\n":   {"line 3:", "follows the end"},
	} {
		r.refuse("field=a", "x.json", content, fault.ErrCorrupt, parts...)
	}
	r.refuse("jsonl", "x.json", "\xff\xfe{\x00", fault.ErrUnsupported, "UTF-16")
	r.refuse("csv", "x.jsonl", good, fault.ErrUnsupported, "name the fields")
	r.refuse("field=a", "x.json", `{"a":`+strings.Repeat("[", 20_000), fault.ErrLimit, "10000 deep")
}

func TestMisspeltFieldGivesNoBytes(t *testing.T) {
	r := newRig(t)
	many := strings.Repeat(`{"id":1,"m":{"k":2}}`+"\n", 2*chunkSize)
	for _, view := range []string{"field=txet", "jsonl=id,txet", "csv=id,txet", "where=txet,ne,1"} {
		r.refuse(view, "x.jsonl", many[:len(many)*3/4], ErrNoField, `"txet"`, `"id", "m", "m.k"`)
		r.refuse(view, "x.csv", "id,text\n", ErrNoField, `"txet"`, `"id", "text"`)
	}
	r.refuse("field=text", "x.jsonl", `{"Text":1}`, ErrNoField, "letter case and spaces")
	r.refuse("field=url", "x.wet", warcRecord("a", "body"), ErrNoField, `"warc_type", "warc_target_uri", "content_length", "text"`)
	r.expect("field=late", "x.jsonl", many+`{"late":"yes"}`, strings.Repeat("\n", 2*chunkSize)+"yes\n")
}

func TestWhere(t *testing.T) {
	r := newRig(t)
	across := strings.Repeat(`\n`, scratchSize-5) + "needle"
	values := []string{
		0: `"é\u00e9"`, 1: `3.0`, 2: `"3"`, 3: `null`, 4: `[3]`, 5: `9007199254740993`, 6: `-Infinity`, 7: `NaN`,
		8: `"` + across + `"`, 9: `"` + strings.Repeat("x", scratchSize) + `nee\u0064le"`,
	}
	var all []string
	for _, v := range values {
		all = append(all, `{"v": `+v+"} \r\n")
	}
	content := "{}\n\n" + strings.Join(all, "")
	for condition, passing := range map[string][]int{
		"eq,3": {1, 2}, "eq,éé": {0}, "ne,3": {0, 3, 4, 5, 6, 7, 8, 9}, "eq,null": {3},
		"lt,3": {6}, "le,3": {1, 2, 6}, "gt,9007199254740992": {5}, "ge,9007199254740994": nil, "ge,-1e3": {1, 2, 5},
		"has,éé": {0}, "has,3": {2}, "has,needle": {8, 9}, "has,needles": nil,
		"minlen,2": {0, 8, 9}, "minlen,3": {8, 9}, "maxlen,2": {0, 2}, fmt.Sprint("maxlen,", scratchSize+1): {0, 2, 8},
	} {
		want := ""
		for _, i := range passing {
			want += all[i]
		}
		r.expect("where=v,"+condition, "x.jsonl", content, want)
	}
	r.expect("where=n,gt,1", "x.csv", "\uFEFF\"n\";t\r\n1;a\r\n\r\n2;\"b\nc\"\r\nNA;d\r\n 3.5;e", "\"n\";t\r\n2;\"b\nc\"\r\n 3.5;e")
	r.expect("where=n,gt,1", "x.csv", "n,t\n", "n,t\n")
	r.refuse("where=n,gt,1", "x.csv", "n;t\n2;a\n1,5;b\n", fault.ErrUnsupported, "line 3:", "decimal comma")
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	r := newRig(t)
	const clean = "city,note\nOslo,\"a;b,\n\"\"c\"\"\"\nBergen,\n"
	for _, saved := range []struct{ name, content string }{
		{"x.csv", clean},
		{"x.CSV", "\uFEFF\r\n\"city\",note,,\r\n\r\nOslo,\"a;b,\n\"\"c\"\"\",,\r\n \r\nBergen,,,\r\n,,,\r\n\r\n,,,"},
		{"x.csv", "city;note\rOslo;\"a;b,\n\"\"c\"\"\"\rBergen;\r"},
		{"x.csv", "sep=|\r\ncity|note\r\nOslo|\"a;b,\n\"\"c\"\"\"\r\nBergen|\r\n"},
		{"x.csv", "sep=|\r\r\ncity|note\r\nOslo|\"a;b,\n\"\"c\"\"\"\r\nBergen|\r\n"},
		{"x.tsv", "city\tnote\nOslo\t\"a;b,\n\"\"c\"\"\"\nBergen\t\n"},
		{"x.tsv", clean},
		{"x.csv", "city, note\nOslo, \"a;b,\n\"\"c\"\"\"\nBergen, \n"},
	} {
		r.expect("csv", saved.name, saved.content, clean)
		r.expect("jsonl", saved.name, saved.content, lines(`{"city":"Oslo","note":"a;b,\n\"c\""}`, `{"city":"Bergen","note":""}`))
		r.expect("field=note", saved.name, saved.content, lines(`a;b, "c"`, ""))
		r.expect("csv=note", saved.name, saved.content, "note\n\"a;b,\n\"\"c\"\"\"\n\"\"\n")
	}
	r.expect("jsonl", "x.csv", "id;price, EUR\n1;2\n", `{"id":"1","price, EUR":"2"}`+"\n")
	r.expect("field=a", "x.csv", "a\nb;c\n\"\"\nd\n", "b;c\n\nd\n")
	r.expect("csv=b", "x.csv", "a,a,b\n1,2,3\n", "b\n3\n")
	r.refuse("field=a", "x.csv", "a,a,b\n1,2,3\n", fault.ErrUnsupported, `two columns are named "a"`)
	r.refuse("jsonl", "x.csv", "1,0.5\n0,0.7\n", fault.ErrUnsupported, "not a header")
	r.refuse("jsonl", "x.csv", "a,b\n\"1\n\",2\n3\n", fault.ErrCorrupt, "line 4:", "1 fields")
}

func TestControlCharactersKeepTheirReleasedEscapes(t *testing.T) {
	r := newRig(t)
	table := Table(r.Engine, r.Open(r.put("x.csv", "a\b\n\f\t\x7f\u2028.\n")), TableOptions{Header: true})
	const want = `{"a\u0008":"\u000c\t` + "\x7f\u2028.\"}\n"
	if got, err := io.ReadAll(tree.NewReader(t.Context(), table, 0, tree.End)); err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestColumnsKeepLittleSpareMemory(t *testing.T) {
	if key := newColumn(strings.Repeat("a", 100)).key; cap(key) > 2*len(key) {
		t.Errorf("%d bytes take %d", len(key), cap(key))
	}
}

func TestRowsOfNulls(t *testing.T) {
	r := newRig(t)
	const table = "a,b\n,\n1,2\n,\n,\n3,\n"
	const saved = ",\n" + table + ",\n\n\"\",\"\"\n,"
	r.expect("csv", "x.csv", saved, table)
	r.expect("csv", "x.tsv", strings.ReplaceAll(saved, ",", "\t"), table)
	r.expect("field=a", "x.csv", saved, "\n1\n\n\n3\n")
	r.expect("where=a,ne,1", "x.csv", saved, "a,b\n,\n,\n,\n3,\n")

	nulls := strings.Repeat(",\n", 50_000)
	want := "a,b\n" + nulls + "1,2\n" + nulls + "3,4\n"
	r.expect("csv", "x.csv", want+nulls, want)

	manifests := Table(r.Engine, r.Open(r.put("x.csv", saved)), TableOptions{Header: true})
	if n, err := tree.Lines(t.Context(), manifests); err != nil || n != 2 {
		t.Errorf("a manifest's csv has %d lines, %v", n, err)
	}
}

func TestTitleAboveTheHeader(t *testing.T) {
	r := newRig(t)
	for _, title := range []string{"Report\n", "Report,,\n,,\n", "Sales, 2024\n\n", "Report\nExported on 3 May\n", "a, b, c, d\n"} {
		for _, delimiter := range []string{",", ";"} {
			content := strings.ReplaceAll(title+"a,b,c\n1,2,3\n4,5,6\n", ",", delimiter)
			kind := fault.ErrUnsupported
			if strings.HasPrefix(title, "a, b") { // which is as likely a header above rows that are cut
				kind = fault.ErrCorrupt
			}
			r.refuse("jsonl", "x.csv", content, kind, "title", "@table,skip=")
			table := Table(r.Engine, r.Open(r.put("x.csv", content)), TableOptions{Header: true, Assumed: true})
			if _, err := tree.Size(t.Context(), table); err == nil || !strings.Contains(err.Error(), "title") {
				t.Errorf("a manifest's csv of %q gives %v", content, err)
			}
		}
	}
	r.refuse("field=a", "x.csv", "Report\na,b\n1,2\n", fault.ErrUnsupported, "title")
}

func TestOneColumnThatHoldsOtherDelimiters(t *testing.T) {
	r := newRig(t)
	for content, want := range map[string]string{
		"tags\nred|green\nblue|red\n": lines(`{"tags":"red|green"}`, `{"tags":"blue|red"}`),
		"place\n59.9;10.7\n60;5\n":    lines(`{"place":"59.9;10.7"}`, `{"place":"60;5"}`),
		"a,b,\n1,2, \n3,4, \n":        lines(`{"a":"1","b":"2"}`, `{"a":"3","b":"4"}`),
	} {
		table := Table(r.Engine, r.Open(r.put("x.csv", content)), TableOptions{Header: true, Assumed: true})
		if got, err := io.ReadAll(tree.NewReader(t.Context(), table, 0, tree.End)); err != nil || string(got) != want {
			t.Errorf("a manifest's csv of %q gives %q, %v", content, got, err)
		}
	}
	r.expect("jsonl", "x.csv", "place\n1;2\n3;4\n", lines(`{"place":"1;2"}`, `{"place":"3;4"}`))
	r.expect("field=tags", "x.csv", "tags\nred|green\nblue|red\n", "red|green\nblue|red\n")
	r.refuse("jsonl", "x.csv", "tags\nred|green\nblue|red\n", fault.ErrUnsupported, "title", "@table,sep=comma")
}

func TestDelimitersInsideNamesAndValues(t *testing.T) {
	r := newRig(t)
	r.expect("jsonl", "x.tsv", "r,g,b\tname\n1,2,3\tx\n", lines(`{"r,g,b":"1,2,3","name":"x"}`))
	r.expect("jsonl", "x.csv", "id,r|g|b\n7,1|2|3\n", lines(`{"id":"7","r|g|b":"1|2|3"}`))
	r.expect("jsonl", "x.csv", "id;price, EUR\n1;2,5\n", lines(`{"id":"1","price, EUR":"2,5"}`))
	r.expect("jsonl", "x.csv", "id,n,x;y\n1,2,3;4\n", lines(`{"id":"1","n":"2","x;y":"3;4"}`))
}

func TestHeaderInAnotherCaseOrWithSpaces(t *testing.T) {
	r := newRig(t)
	for _, header := range []string{"id,lang\n", "ID,Lang\n", " id , lang \n", "Id,\u00a0LANG\n"} {
		content := header + "1,en\n2,de\n"
		r.expect("field=lang", "x.csv", content, "en\nde\n")
		r.expect("csv=lang,id", "x.csv", content, "lang,id\nen,1\nde,2\n")
		r.expect("jsonl=lang", "x.csv", content, lines(`{"lang":"en"}`, `{"lang":"de"}`))
		r.expect("where=lang,eq,de", "x.csv", content, header+"2,de\n")
	}
	r.expect("csv", "x.csv", " id , Lang\n1, en\n", "id,Lang\n1, en\n")
	r.expect("where=lang,eq,de", "x.csv", "id, lang\n1, en\n2, de\n", "id, lang\n2, de\n")
	r.expect("where=lang,eq,de", "x.csv", "id,lang \n1,en   \n2,de   \n", "id,lang \n2,de   \n")
	r.expect("jsonl", "x.csv", "a,a \n1,2\n", lines(`{"a":"1","a ":"2"}`))
	r.expect("field=A", "x.csv", "a,A\n1,2\n", "2\n")
	r.refuse("field=ab", "x.csv", "Ab,AB\n1,2\n", fault.ErrUnsupported, `two columns are named "ab"`)
}

func warcRecord(uri, body string) string {
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: %s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", uri, len(body), body)
}

func TestWARC(t *testing.T) {
	r := newRig(t)
	content := "WARC/1.1\nwarc-type:warcinfo\nX-To: a\nX-To: b\n  c\ncontent-length: 0\n\n\n\n" + warcRecord("u", "WARC/1.0\r\n\r\ncaf\xe9 \xf0\x9f\x98 \x80\x80")
	r.expect("jsonl", "x.warc.wet", content, lines(
		`{"warc_type":"warcinfo","x_to":"a, b c","content_length":"0","text":""}`,
		`{"warc_type":"conversion","warc_target_uri":"u","content_length":"23","text":"WARC/1.0\r\n\r\ncaf� � ��"}`))
	r.expect("field=text", "x.warc", content, lines("", "WARC/1.0    caf� � ��"))
	r.expect("csv=warc_target_uri,warc_type", "x.warc", content, lines("warc_target_uri,warc_type", ",warcinfo", "u,conversion"))
	good := warcRecord("u", "body")
	for bad, part := range map[string]string{
		good[:len(good)-6]:                 "ends inside",
		good[:20]:                          "ends inside",
		strings.Replace(good, "4", "2", 1): "past its Content-Length",
		strings.Replace(good, "4", "x", 1): `Content-Length is "x"`,
		"WARC/1.0\r\n\r\n":                 "no Content-Length",
		"<html>":                           "expected a WARC record",
	} {
		r.refuse("jsonl", "x.warc", good+bad, fault.ErrCorrupt, "line 8:", part)
	}
	r.refuse("jsonl", "x.warc", "WARC/1.0\r\nContent-Length: 999999999999\r\n\r\n", fault.ErrLimit, "128 MiB")
}

func TestParseView(t *testing.T) {
	for spelled, want := range map[string]string{
		"field": "one field", "field,a,b": "one field", "field,": "empty", "csv,a,a": "twice", "where,a,eq": "FIELD,OP,VALUE",
		"where,a,is,1": "unknown operator", "where,a,lt,x": "needs a number", "where,a,lt,NaN": "needs a number", "where,a,minlen,-1": "characters",
	} {
		parts := strings.Split(spelled, ",")
		if _, err := ParseView(parts[0], parts[1:]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", spelled, err, want)
		}
	}
	for _, c := range [][3]string{
		{"jsonl", "a.b.Parquet", "a.b.jsonl"}, {"field=x", "a.warc.wet", "a.warc.txt"}, {"where=a,eq,b", "a.TSV", "a.TSV"},
		{"csv", "README.md", ""}, {"csv", ".json", ""},
	} {
		if shown, ok := parse(t, c[0]).Name(c[1]); ok != (c[2] != "") || ok && shown != c[2] {
			t.Errorf("@%s shows %s as %q, %t", c[0], c[1], shown, ok)
		}
	}
}

func TestDescribeText(t *testing.T) {
	r := newRig(t)
	for content, want := range map[[2]string]Description{
		{"x.json", lines(objects[1], objects[0])}: {JSONLines, tree.Unknown, []Field{
			{"text", "string"}, {"id", "number"}, {"meta.n", "bool"}, {"meta", "object"}, {"meta.tags", "list"},
		}},
		{"x.json", `[{"a":{}}]`}:                           {JSON, tree.Unknown, []Field{{"a", "object"}}},
		{"x.csv", "a;b\n"}:                                 {CSV, tree.Unknown, []Field{{"a", "string"}, {"b", "string"}}},
		{"x.jsonl", `{"a":"` + strings.Repeat("x", 1<<20)}: {JSONLines, tree.Unknown, nil},
	} {
		got, err := Describe(t.Context(), tree.Wait, r.Engine, content[0], r.Open(r.put(content[0], content[1])))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%.50q: %v %s", content, err, diff)
		}
	}
}

// Indexes that were stored for these steps are found by their names, and resume
// from a count of lines.
func TestManifestStepsKeepTheirReleasedIdentities(t *testing.T) {
	r := newRig(t)
	input := r.Open(r.put("x", ""))
	for step, f := range map[string]tree.File{
		`filter/1 "a.b" "c"`:              Filter(r.Engine, input, "a.b", "c"),
		`csv/1 ';' true false true ["x"]`: Table(r.Engine, input, TableOptions{Delimiter: ';', Assumed: true, Header: true, Columns: []string{"x"}}),
	} {
		if f.ID() != input.ID().Then(step) {
			t.Errorf("%s is filed under %s", step, f.ID().Name)
		}
	}
	if state := (position{offset: 9, lines: 300}).state(); string(state) != "\xac\x02" {
		t.Errorf("the state is %q", state)
	}
}

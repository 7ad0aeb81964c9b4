package records

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

func TestAnySequenceOfObjectsIsRecords(t *testing.T) {
	r := newRig(t)
	for _, content := range []string{
		"{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n", `{"a":1}{"a":2}`, "{\"a\":1}\r{\"a\":2}\r", "\uFEFF{\"a\":\r\n1} \uFEFF{\"a\":2}\r\n",
	} {
		for _, name := range []string{"x.json", "x.jsonl"} {
			r.expect("jsonl", name, content, lines(`{"a":1}`, `{"a":2}`))
			r.expect("field=a", name, content, "1\n2\n")
			r.expect("where=a,gt,1", name, content, lines(`{"a":2}`))
		}
	}
	many := strings.Repeat(`{"a":1}`+"\n", 20_000)
	r.expect("field=a", "x.jsonl", many+strings.ReplaceAll(many, "\n", ""), strings.Repeat("1\n", 40_000))
}

func TestEach(t *testing.T) {
	r := newRig(t)
	const want = `{"t":"a"}` + "\n" + `{"t":["b"]}` + "\n"
	for _, content := range []string{
		"{\n \"v\": {\"data\": [0]},\n \"data\": [\n  {\"t\": \"a\"},\n  {\"t\": [\"b\"]}\n ],\n \"z\": 1\n}",
		lines(`{"data":[{"t":"a"}]}`, `{}`, `{"data":null}`, `{"data":[]}`, `{"d\u0061ta":[{"t":["b"]}]}`),
		"\uFEFF" + `[{"data":[{"t":"a"}],"x":[{}]},{"data":[{"t":["b"]}]}]`,
	} {
		r.expect("each=data", "x.json", content, want)
	}
	r.expect("each=a.1.b", "x.json", `{"a":[{"b":[0]},{"b":["x",2.50,null]}]}`, lines(`{"a.1.b":"x"}`, `{"a.1.b":2.50}`, `{"a.1.b":null}`))
	r.expect("each=a/each=b/field=b", "x.json", `{"a":[{"b":[1,2]},{"b":[3]}]}`, "1\n2\n3\n")
	r.expect("each=a", "x.json", `{"a":[]}`, "")
	r.refuse("each=dta", "x.json", `{"data":[{}]}`, ErrNoField, `"data"`)
	r.refuse("each=a", "x.json", `{"a":{"b":1}}`, fault.ErrUnsupported, "needs a list")
	for _, damaged := range []string{`{"a":[{}],"b":[1`, `{"a":[{} {}]}`, `{"a":[{},]}`, `{"a":[{}],"b":tru}`, `{"a":[{}]}]`, `{"a":[1}`} {
		r.refuse("each=a", "x.json", damaged, fault.ErrCorrupt, "line 1:")
	}
}

func TestEachTakesTheLastOfEqualKeys(t *testing.T) {
	r := newRig(t)
	r.expect("each=d/field=d", "x.json", lines(`{"d":[1],"d":[2]}`, `{"d":0,"\u0064":[3]}`, `{"d":[4],"d":null}`), "2\n3\n")
	r.expect("each=a.b/field=n", "x.json", lines(
		`{"a":{"b":[{"n":0}]},"a":{"b":[{"n":0}],"b":[{"n":1}]}}`,
		`{"a":{"b":[{"n":0}]},"a":{}}`,
		`{"a.b":[{"n":0}],"a":{"b":[{"n":2}]},"a.b":[{"n":0}],"b":0}`,
		`{"a.b":[{"n":0}],"a.b":[{"n":3}]}`,
	), "1\n2\n3\n")

	// pandas flattens a column that is null in some rows into both of these keys.
	r.expect("each=a.b/field=n", "x.json", lines(`{"a.b":[{"n":1}],"a":null}`, `{"a.b":[{"n":2}],"a":{"c":[]},"d":0}`), "1\n2\n")

	// Records lie across the chunks in which the file is read.
	r.expect("each=d/field=d", "x.json", strings.Repeat(`{"d":[1],"d":[2]}`, 50_000), strings.Repeat("2\n", 50_000))

	long := "[" + strings.Repeat("1,", maxSurveyed) + "1]"
	for view, content := range map[string]string{
		"each=d":   `{"d":` + long + `,"d":[2]}`,
		"each=a.b": `{"a":{"b":` + long + `},"a":{}}`,
		"each=c.d": `{"c.d":` + long + `,"c":{"d":[2]}}`,
	} {
		_, err := r.read(view, r.put("x.json", content))
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "comes again") {
			t.Errorf("@%s of a long record: got %v", view, err)
		}
	}
	r.expect("each=d/field=d", "x.json", `{"d":[1],"e":{"d":`+long+`},"e":0}`, "1\n")
}

func TestEachStreamsAndSeeksInOneLargeObject(t *testing.T) {
	r := newRig(t)
	var elements []string
	for i := range 60_000 {
		elements = append(elements, fmt.Sprintf(`{"id":%d}`, i))
	}
	list := "[" + strings.Join(elements, ",") + "]"
	url := r.put("x.json", `{"before":{"l":`+list+`},"in":{"data":`+list+`},"after":`+list+`}`)
	want := lines(elements...)
	if got, err := r.read("each=in.data", url); err != nil || got != want {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
	r.Restart()
	f, _ := r.open("each=in.data", url)
	off := int64(len(want) - 1000)
	if got, err := io.ReadAll(tree.NewReader(t.Context(), f, off, tree.End)); err != nil || string(got) != want[off:] {
		t.Errorf("the end is %.50q, %v", got, err)
	}
}

// Each table is refused with some advice, and following that advice reads it.
func TestAdviceOnTablesWorks(t *testing.T) {
	r := newRig(t)
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("id\ttext\n1\té\n")
	for _, c := range []struct{ name, content, option, want string }{
		{"x.csv", "3,Rain,\n2,Goal,x\n", "noheader", "1,2,3\n3,Rain,\n2,Goal,x\n"},
		{"x.csv", "0,1\n5,6\n", "header", "0,1\n5,6\n"},
		{"x.csv", "id,text\n1,\"a \\\"b\\\", \\\\ C:\\d\"\n", "quote=backslash", "id,text\n1,\"a \"\"b\"\", \\ C:\\d\"\n"},
		{"x.tsv", "id\ttext\n1\t\"No,\" she said.\n", "quote=none", "id,text\n1,\"\"\"No,\"\" she said.\"\n"},
		{"x.tsv", "id\ttext\n1\t\"a\n2\tb\"", "quote=none", "id,text\n1,\"\"\"a\"\n2,\"b\"\"\"\n"},
		{"x.tsv", "id\ttext\n1\t\"a\n2\tb\"\n", "quote=double", "id,text\n1,\"a\n2\tb\"\n"},
		{"x.csv", "id,text\n1,caf\xe9\n", "encoding=latin1", "id,text\n1,café\n"},
		{"x.tsv", utf16, "encoding=utf-16", "id,text\n1,é\n"},
		{"x.csv", "Report\r\n\r\nid;n\r\n1;2\r\n3;4\r\n", "skip=2", "id,n\n1,2\n3,4\n"},
		{"x.csv", "tags\nred|green\nblue|red\n", "sep=comma", "tags\nred|green\nblue|red\n"},
	} {
		r.refuse("csv", c.name, c.content, fault.ErrUnsupported, "put @table,"+c.option+" first")
		r.refuse("table", c.name, c.content, fault.ErrUnsupported, "write @table,"+c.option)
		r.expect("table,"+c.option, c.name, c.content, c.want)
		r.expect("table,"+c.option+"/csv", c.name, c.content, c.want)
	}
}

func TestTableOptions(t *testing.T) {
	r := newRig(t)
	r.expect("table,noheader,sep=space", "x.data", " 1.5   2 a\n10.5  20 \"b c\"\n", "1,2,3\n1.5,2,a\n10.5,20,b c\n")
	r.expect("table,sep=space", "x", "a b c\n1  3\n", "a,b,c\n1,,3\n")
	r.expect("table,sep=\x01,noheader/jsonl", "x.txt", "a\x01b\n", lines(`{"1":"a","2":"b"}`))
	r.expect("table,skip=5", "x.txt", "a\n", "")
	r.expect("csv=id", "x.csv", "id,caf\xe9\n1,\xe9\n", "id\n1\n")
	r.refuse("table,encoding=shift_jis", "x.csv", "a\n\x81\n", fault.ErrUnsupported, "not shift_jis")

	r.refuse("table,encoding=utf-16", "x.csv", "a\x00\n\x00b\x00c", fault.ErrCorrupt, "ends inside a character")
	r.refuse("table,encoding=gb18030", "x.csv", "a\n\x81\x30", fault.ErrCorrupt, "ends inside a character")
	r.expect("table,encoding=iso-2022-jp", "x.csv", "a\n\x1b$BF|\x1b(B", "a\n日\n")
	if _, err := ParseTable(map[string]string{"encoding=": "iso-2022-kr"}); err == nil {
		t.Error("an encoding that has no decoder is accepted")
	}

	text := "id,text\n" + strings.Repeat("1,日本語です\n", 30_000)
	stored, _ := japanese.ShiftJIS.NewEncoder().String(text)
	r.expect("table,encoding=sjis", "x.csv", stored, text)

	for name, want := range map[string]string{"a.txt": "a.csv", "a": "a.csv", "a.en-001-of-002": "a.en-001-of-002.csv", "a.parquet": ""} {
		if shown, ok := parse(t, "table").Name(name); ok != (want != "") || (ok && shown != want) {
			t.Errorf("@table shows %s as %q, %t", name, shown, ok)
		}
	}
}

func TestTSV(t *testing.T) {
	r := newRig(t)
	content := lines(`{"a":"\"x\ty\r\nz","b":[1, "c"]}`, `{"a":null}`)
	r.expect("tsv=a,b", "x.jsonl", content, "a\tb\n\"x y  z\t[1,\"c\"]\n\t\n")
	r.expect("tsv=a/jsonl", "x.jsonl", content, lines(`{"a":"\"x y  z"}`, `{"a":""}`))
	r.expect("csv=a,b/field=b", "x.jsonl", content, "[1,\"c\"]\n\n")
	r.refuse("tsv", "x.jsonl", content, fault.ErrUnsupported, "@tsv=id,text")
}

func warcResponse(warcHeader, httpHeader, body string) string {
	block := "HTTP/1.1 200 OK\r\nnot a header\r\n" + httpHeader + "\r\n\r\n" + body
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: response\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n", warcHeader, len(block), block)
}

func packed[W io.WriteCloser](text string, pack func(io.Writer) W) string {
	var out bytes.Buffer
	w := pack(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestWARCPayloads(t *testing.T) {
	r := newRig(t)
	page := "<p>" + strings.Repeat("plain ", 300) + "é</p>"
	zipped := packed(page, gzip.NewWriter)
	rawDeflate := func(out io.Writer) *flate.Writer {
		w, _ := flate.NewWriter(out, flate.BestSpeed)
		return w
	}
	const truncated = "WARC-Truncated: length\r\n"
	for _, c := range []struct{ warc, http, body, want string }{
		{"", "Content-Length: 3", page, page},
		{"", "transfer-encoding: Chunked\r\nContent-Encoding: gzip", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(zipped), zipped), page},
		{"", "Content-Encoding: br", packed(page, brotli.NewWriter), page},
		{"", "Content-Encoding: deflate", packed(page, zlib.NewWriter), page},
		{"", "Content-Encoding: deflate", packed(page, rawDeflate), page},
		{"", "Transfer-Encoding: chunked\r\nContent-Encoding: gzip", page, page},
		{"", "Content-Type: text/html; charset=windows-1251", "\xef\xf0\xe8", "при"},
		{"", "Content-Type: text/html", `<meta charset="koi8-r">` + "\xd0", `<meta charset="koi8-r">п`},
		{truncated, "Transfer-Encoding: chunked", "2\r\nab\r\n9\r\ncd", "abcd"},
		{"", "Transfer-Encoding: chunked", "2\r\nab\r\n9\r\ncd", ""},
		{"", "Content-Encoding: gzip", zipped[:len(zipped)-3], ""},
		{"", "Content-Type: text/plain", "BMW", "BMW"},
		{"", "Content-Type: image/png", "\x89PNG\r\n\x1a\n\x00", ""},
	} {
		r.expect("field=payload", "x.warc", warcResponse(c.warc, c.http, c.body), c.want+"\n")
	}
	response := warcResponse("", "A: b", "page")
	content := warcRecord("u", "HTTP/1.1 404 No\r\n\r\n") + response
	r.expect("jsonl=http_status,payload", "x.warc", content, lines(`{"http_status":null,"payload":null}`, `{"http_status":200,"payload":"page"}`))
	r.expect("where=http_status,eq,200", "x.warc", content, response)
}

// Indexes exist of results for which such numbers were rounded, and must not be served.
func TestAConditionOnAHugeNumberIsExactAndHasANewID(t *testing.T) {
	r := newRig(t)
	content := lines(`{"n":18446744073709551614}`, `{"n":18446744073709551615}`)
	r.expect("where=n,gt,18446744073709551614", "x.jsonl", content, lines(`{"n":18446744073709551615}`))
	url := r.put("y.jsonl", content)
	for operand, isReleased := range map[string]bool{"5": true, "18446744073709551614": false, "inf": false} {
		f, err := r.open("where=n,gt,"+operand, url)
		if err != nil {
			t.Fatal(err)
		}
		released := tree.ID{}.Then(fmt.Sprintf("@where/1 %s %q", JSONLines, []string{"n", "gt", operand}))
		if strings.HasSuffix(f.ID().Name, released.Name) != isReleased {
			t.Errorf("the ID is %s", f.ID().Name)
		}
	}
}

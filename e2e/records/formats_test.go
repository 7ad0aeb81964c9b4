package records

import (
	"bytes"
	"fmt"
	"io"
	"net/http/httputil"
	"os"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/dsfstest"
)

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	stored, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// responseOf gives a WARC record of a page that was sent in Shift JIS, gzipped and in chunks.
func responseOf(t *testing.T, page string) string {
	t.Helper()
	var block bytes.Buffer
	block.WriteString("HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=Shift_JIS\r\n")
	block.WriteString("Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n")
	chunks := httputil.NewChunkedWriter(&block)
	_, _ = chunks.Write(archivetest.Gzip(t, encoded(t, japanese.ShiftJIS, page)))
	_ = chunks.Close()
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", block.Len(), &block)
}

// listOf gives Parquet with one row, which holds the texts as a list.
func listOf(t *testing.T, texts []string) string {
	t.Helper()
	type row struct {
		Text []string `parquet:"text,list"`
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{texts}}); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// Each format holds the same texts, which are long enough for several checkpoints.
func TestEveryShapeOfRecordsStreamsSplitsAndSeeks(t *testing.T) {
	const count = 300
	var all, objects, responses []string
	for i, text := range texts(count) {
		text = fmt.Sprint(i, "日本語", strings.Repeat(text, 40))
		all = append(all, text)
		objects = append(objects, fmt.Sprintf("{\r\n  \"text\": %q\r\n}", text))
		responses = append(responses, responseOf(t, text))
	}
	want := strings.Join(all, "\n") + "\n"
	secondHalf := strings.Join(all[count/2:], "\n") + "\n"
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)

	for name, c := range map[string]struct{ file, content, views string }{
		"each":     {"a.json", `{"v": [1], "data": [` + strings.Join(objects, ",") + `], "z": {}}`, "@each=data/@field=text"},
		"list":     {"a.parquet", listOf(t, all), "@each=text:string/@field=text"},
		"sequence": {"a.json", strings.Join(objects, ""), "@field=text"},
		"indented": {"a.jsonl", strings.Join(objects, "\r\n"), "@jsonl/@lines=1-/@field=text"},
		"sjis":     {"a.txt", encoded(t, japanese.ShiftJIS, want), "@table,noheader,encoding=shift_jis/@field=1"},
		"utf16":    {"a.tsv", encoded(t, utf16, "text\r\n"+want), "@table,encoding=utf-16/@field=text"},
		"warc":     {"a.warc", wetOf("no response") + strings.Join(responses, ""), "@where=http_status,eq,200/@field=payload"},
	} {
		t.Run(name, func(t *testing.T) {
			env := dsfstest.New(t)
			env.Write("data/"+c.file+".zst", archivetest.Zstd(t, c.content))
			if got := env.Run("cat", "--cache-dir", "cold", "./data", c.views+"/a.txt"); got != want {
				t.Errorf("it gives %d bytes, not %d: %.100q", len(got), len(want), got)
			}

			// The mount has only the indexes, so it resumes from their checkpoints.
			env.Run("index", "--index-store", "indexes", "--cache-dir", "indexer", "./data", c.views)
			mount := env.Mount("--index-store", "indexes", "./data")
			if got := lastBytes(t, mount.Path(c.views+"/a.txt"), 1000); got != want[len(want)-1000:] {
				t.Errorf("it ends with %q", got)
			}
			if got := string(mount.Read(c.views + "/@join/@part=1of2/all.txt")); got != secondHalf {
				t.Errorf("its second half has %d bytes, not %d: %.100q", len(got), len(secondHalf), got)
			}
			if got := string(mount.Read(c.views + "/a.txt")); got != want {
				t.Errorf("the mount gives %d bytes, not %d: %.100q", len(got), len(want), got)
			}
		})
	}
}

func lastBytes(t *testing.T, path string, count int64) string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Seek(-count, io.SeekEnd); err != nil {
		t.Fatal(err)
	}
	last, err := io.ReadAll(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(last)
}

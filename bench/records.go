package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
)

const (
	table    = "corpus.parquet"
	csvTable = "texts.csv"
	// groupRows is the size of a row group, as in FineWeb.
	groupRows = 1000
	// longText is the length, in characters, from which a record passes the filter.
	longText = 2000
	// checkEvery spaces the records whose text is checked. Parsing them all
	// would take longer than the work that is timed.
	checkEvery = 100
)

// textOf returns the field "text" of a line of JSON.
func textOf(line []byte) (string, error) {
	var record struct {
		Text *string `json:"text"`
	}
	if err := json.Unmarshal(line, &record); err != nil || record.Text == nil {
		return "", fmt.Errorf(`not JSON with a field "text": %.60q`, line)
	}
	return *record.Text, nil
}

// writeTable writes the corpus's texts as Parquet, with a few narrow columns beside them.
func (in *inputs) writeTable(out io.Writer) error {
	type record struct {
		ID    int64   `parquet:"id"`
		Text  string  `parquet:"text,plain"`
		URL   string  `parquet:"url,plain"`
		Score float64 `parquet:"score"`
	}
	writer := parquet.NewGenericWriter[record](out, parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(1<<20), parquet.DataPageVersion(1))
	var id int64
	err := eachLine(in.path(corpus), func(line []byte) (bool, error) {
		text, err := textOf(line)
		if err == nil {
			_, err = writer.Write([]record{{id, text, fmt.Sprintf("https://example.org/%d", id), float64(len(text)%1000) / 1000}})
		}
		id++
		return true, err
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

// writeCSV writes the corpus's texts as CSV, with a number beside each.
func (in *inputs) writeCSV(out io.Writer) error {
	writer := csv.NewWriter(out)
	if err := writer.Write([]string{"id", "text"}); err != nil {
		return err
	}
	id := 0
	err := eachLine(in.path(corpus), func(line []byte) (bool, error) {
		text, err := textOf(line)
		if err != nil {
			return false, err
		}
		id++
		return true, writer.Write([]string{strconv.Itoa(id), text})
	})
	if err != nil {
		return err
	}
	writer.Flush()
	return writer.Error()
}

// recordDigest stands for JSON Lines, however they are escaped: their number, and a sample of their texts.
func recordDigest(lines io.Reader) (d digest, err error) {
	err = scanLines(lines, func(line []byte) (bool, error) {
		d.lines++
		if d.lines%checkEvery != 1 {
			return true, nil
		}
		text, err := textOf(line)
		d.crc = crc32.Update(d.crc, crc32.IEEETable, []byte(text))
		return true, err
	})
	return d, err
}

// converters print the table sys.argv[1] as JSON Lines. Its format goes in place of %s.
var converters = []struct{ name, module, code string }{
	{"DuckDB", "duckdb", `duckdb.execute("SET enable_progress_bar = false").execute("COPY (FROM read_%s(?)) TO '/dev/stdout' (FORMAT json)", [sys.argv[1]])`},
	{"polars", "polars", `polars.scan_%s(sys.argv[1]).sink_ndjson("/dev/stdout")`},
}

func (b *bench) hasModule(module string) bool {
	return b.python != "" && command(context.Background(), b.python, "-c", "import "+module).Run() == nil
}

// tableToJSONL reads a local file, since DuckDB needs a download to read any other.
func tableToJSONL(b *bench, input string) []entrant {
	format := strings.TrimPrefix(filepath.Ext(input), ".")
	entrants := []entrant{{dsfsName + " cat", func(t *trial) error {
		return t.convert(t.dsfsCommand("cat", t.inputs.path(input), "@jsonl/"+decodedName(input)+".jsonl"), false)
	}}}
	for _, c := range converters {
		if b.hasModule(c.module) {
			entrants = append(entrants, entrant{c.name, func(t *trial) error {
				code := fmt.Sprintf("import sys, %s; print(flush=True); %s", c.module, fmt.Sprintf(c.code, format))
				return t.convert(command(t.ctx, b.python, "-c", code, t.inputs.path(input)), true)
			}})
		}
	}
	return entrants
}

// watchLoaded is watch, but first waits for a program that is slow to load. Such a
// one prints an empty line when it has loaded, and is timed from there.
func (t *trial) watchLoaded(cmd *exec.Cmd, slowToLoad bool, read func(printed io.Reader) error) error {
	return t.watch(cmd, func(printed io.Reader) error {
		if slowToLoad {
			if _, err := io.CopyN(io.Discard, printed, 1); err != nil {
				return err
			}
		}
		return read(printed)
	})
}

// convert times a program that prints the corpus's records.
func (t *trial) convert(cmd *exec.Cmd, slowToLoad bool) error {
	want, err := remember(t.digests, "records", func() (digest, error) {
		file, err := os.Open(t.inputs.path(corpus))
		if err != nil {
			return digest{}, err
		}
		defer file.Close()
		return recordDigest(file)
	})
	if err != nil {
		return err
	}
	return t.watchLoaded(cmd, slowToLoad, func(lines io.Reader) error {
		return t.timed(link{}, 1, func() error {
			got, err := recordDigest(lines)
			if err != nil {
				return err
			}
			return check(got, want)
		})
	})
}

// query is a record view, and the jq that does the same. The two differ in how
// they write line breaks and escapes, so the answer is an amount of output.
type query struct {
	view, suffix, jq string
	// amount is what a record with this text adds to the answer.
	amount func(text string) int64
	// inLines says that the answer is in lines, and not in bytes.
	inLines bool
}

var (
	fieldQuery = query{view: "@field=text", suffix: ".txt", jq: "jq -r .text",
		amount: func(text string) int64 { return int64(len(text)) + 1 }}
	whereQuery = query{view: fmt.Sprint("@where=text,minlen,", longText), suffix: ".jsonl", inLines: true,
		jq: fmt.Sprintf("jq -c 'select(.text | length >= %d)'", longText),
		amount: func(text string) int64 {
			if utf8.RuneCountInString(text) >= longText {
				return 1
			}
			return 0
		}}
)

func (q query) entrants(_ *bench, input string) []entrant {
	entrants := []entrant{{dsfsName + " cat", func(t *trial) error {
		path := filepath.Join(q.view, decodedName(decodedName(input))+q.suffix)
		return q.race(t, input, t.dsfsCommand("cat", t.origin.url+"/"+input, path))
	}}}
	if !installed("jq") {
		return entrants
	}
	for _, e := range pipe(input, func(t *trial, source string) error {
		err := q.race(t, input, shell(t.ctx, source+" | "+q.jq, "", t.origin.url+"/"+input))
		t.figures.PeakMemory = 0 // it would be the shell's
		return err
	}) {
		entrants = append(entrants, entrant{e.name + " | jq", e.run})
	}
	return entrants
}

func (q query) race(t *trial, input string, cmd *exec.Cmd) error {
	want, err := remember(t.answers, q.view, func() (string, error) {
		var sum int64
		err := eachLine(t.inputs.path(shards[input].plain), func(line []byte) (bool, error) {
			text, err := textOf(line)
			sum += q.amount(text)
			return true, err
		})
		return fmt.Sprint(sum), err
	})
	if err != nil {
		return err
	}
	return t.timedAnswer(link{}, want, func() (string, error) {
		var sum int64
		err := t.watch(cmd, func(printed io.Reader) error {
			return scanLines(printed, func(line []byte) (bool, error) {
				sum++
				if !q.inLines {
					sum += int64(len(line)) - 1
				}
				return true, nil
			})
		})
		return fmt.Sprint(sum), err
	})
}

package rows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"
)

// record is a row of every test file. The zero record stands for a blank line.
type record struct {
	ID   int64  `json:"id" parquet:"id"`
	Text string `json:"text" parquet:"text"`
	Tag  string `json:"tag" parquet:"tag"`
}

// awkward holds what texts are made of: all that some format has to quote or escape.
var awkward = []string{"a", "word", "é", "雪", " ", ",", ";", "\t", "|", `"`, `""`, "\n", "\r\n", "\r", "\n\n", `\`, "{", "}", "7", "id", "\u2028"}

func randomRecord(r *rand.Rand, id int64, multiline bool) record {
	text := "t"
	for range r.IntN(7) {
		piece := pick(r, awkward)
		// With two tabs, each line of a quoted field could be a whole row of TSV, which is refused.
		if piece == "\t" && strings.Contains(text, "\t") {
			continue
		}
		if multiline || !strings.ContainsAny(piece, "\r\n") {
			text += piece
		}
	}
	return record{ID: id, Text: text + ".", Tag: pick(r, []string{"news", "blog", "wiki"})}
}

func pick[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

// format is one way to store records.
type format struct {
	name   string
	suffix string
	write  func(t *testing.T, r *rand.Rand, rows []record) []byte
	// byRow says that line views can choose among its rows with no conversion first.
	byRow      bool
	blankLines bool
	// options has the ways to tell a line view about the header.
	options []string
	// convert is the views that make JSON Lines of it.
	convert string
	// keys is what a manifest has to say about it.
	keys string
}

func allFormats() []format {
	formats := []format{
		{name: "JSON Lines", suffix: ".jsonl", write: jsonLines("\n"), byRow: true},
		{name: "JSON Lines with CRLF", suffix: ".jsonl", write: jsonLines("\r\n"), byRow: true},
		{name: "JSON Lines with blank lines", suffix: ".ndjson", write: jsonLines("\n"), byRow: true, blankLines: true},
		{name: "JSON array", suffix: ".json", write: jsonArray},
		{name: "indented JSON", suffix: ".json", write: indentedJSON},
		{name: "Parquet", suffix: ".parquet", write: parquetFile},
		{name: "Arrow", suffix: ".arrow", write: arrowFile},
	}
	for i := range formats {
		formats[i].options = []string{""}
		formats[i].convert = "@jsonl"
	}
	for _, d := range []dialect{
		{suffix: ".csv", delimiter: "comma", end: "\n"},
		{suffix: ".csv", delimiter: "comma", end: "\r\n", bom: true},
		{suffix: ".csv", delimiter: "comma", end: "\r"},
		{suffix: ".csv", delimiter: "semicolon", end: "\r\n"},
		{suffix: ".csv", delimiter: "semicolon", end: "\r\n", bom: true, sepLine: true},
		{suffix: ".csv", delimiter: "pipe", end: "\n"},
		{suffix: ".csv", delimiter: "pipe", end: "\r", sepLine: true},
		{suffix: ".csv", delimiter: "tab", end: "\n"},
		{suffix: ".tsv", delimiter: "tab", end: "\n"},
		{suffix: ".tsv", delimiter: "tab", end: "\r\n", bom: true},
		{suffix: ".csv", delimiter: "comma", end: "\n", noHeader: true},
		{suffix: ".csv", delimiter: "semicolon", end: "\r\n", bom: true, noHeader: true},
		{suffix: ".tsv", delimiter: "tab", end: "\n", noHeader: true},
	} {
		formats = append(formats, d.format())
	}
	return formats
}

func marshal(t *testing.T, row record, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	check(t, encoder.Encode(row))
	return strings.TrimSuffix(text.String(), "\n")
}

// ended joins rows, and sometimes leaves out the last one's ending.
func ended(r *rand.Rand, rows []string, end string) []byte {
	text := strings.Join(rows, end)
	if len(rows) > 0 && (rows[len(rows)-1] == "" || r.IntN(3) > 0) {
		text += end
	}
	return []byte(text)
}

func jsonLines(end string) func(*testing.T, *rand.Rand, []record) []byte {
	return func(t *testing.T, r *rand.Rand, rows []record) []byte {
		lines := make([]string, len(rows))
		for i, row := range rows {
			if row != (record{}) {
				lines[i] = marshal(t, row, "")
			}
		}
		return ended(r, lines, end)
	}
}

func jsonArray(t *testing.T, r *rand.Rand, rows []record) []byte {
	var items []string
	for _, row := range rows {
		items = append(items, marshal(t, row, ""))
	}
	gap := pick(r, []string{"", "\n"})
	return []byte("[" + gap + strings.Join(items, ","+gap) + gap + "]\n")
}

func indentedJSON(t *testing.T, r *rand.Rand, rows []record) []byte {
	var items []string
	for _, row := range rows {
		items = append(items, marshal(t, row, "  "))
	}
	return ended(r, items, pick(r, []string{"", "\n"}))
}

func parquetFile(t *testing.T, r *rand.Rand, rows []record) []byte {
	var file bytes.Buffer
	check(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(int64(1+len(rows)/(1+r.IntN(5))))))
	return file.Bytes()
}

func arrowFile(t *testing.T, r *rand.Rand, rows []record) []byte {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "text", Type: arrow.BinaryTypes.String},
		{Name: "tag", Type: arrow.BinaryTypes.String},
	}, nil)
	var file bytes.Buffer
	writer, err := ipc.NewFileWriter(&file, ipc.WithSchema(schema))
	check(t, err)
	batch := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i, row := range rows {
		batch.Field(0).(*array.Int64Builder).Append(row.ID)
		batch.Field(1).(*array.StringBuilder).Append(row.Text)
		batch.Field(2).(*array.StringBuilder).Append(row.Tag)
		if i == len(rows)-1 || r.IntN(len(rows)) < 3 {
			check(t, writer.Write(batch.NewRecordBatch()))
		}
	}
	check(t, writer.Close())
	return file.Bytes()
}

// dialect is one way to write a table as text.
type dialect struct {
	suffix, delimiter, end string
	bom, sepLine, noHeader bool
}

var delimiters = map[string]string{"comma": ",", "semicolon": ";", "pipe": "|", "tab": "\t"}

func (d dialect) format() format {
	f := format{suffix: d.suffix, write: d.write, byRow: true, options: []string{"", ",header"}, convert: "@jsonl"}
	f.name = d.suffix[1:] + " " + d.delimiter + " " + strings.NewReplacer("\r", "CR", "\n", "LF").Replace(d.end)
	if d.bom {
		f.name += " BOM"
	}
	if d.sepLine {
		f.name += " sep"
	}
	if d.noHeader {
		f.name += " no header"
		f.options = []string{",noheader"}
		f.convert = "@table,noheader,sep=" + d.delimiter + "/@jsonl"
		f.keys = ", header: false"
	}
	return f
}

func (d dialect) write(_ *testing.T, r *rand.Rand, rows []record) []byte {
	delimiter := delimiters[d.delimiter]
	var lines []string
	if d.sepLine {
		lines = append(lines, "sep="+delimiter)
	}
	if !d.noHeader {
		lines = append(lines, strings.Join([]string{"id", "text", "tag"}, delimiter))
	}
	for _, row := range rows {
		text := row.Text
		if strings.ContainsAny(text, delimiter+"\"\r\n") {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		lines = append(lines, strings.Join([]string{fmt.Sprint(row.ID), text, row.Tag}, delimiter))
	}
	if d.bom {
		lines[0] = "\uFEFF" + lines[0]
	}
	return ended(r, lines, d.end)
}

// parseRecords reads what @jsonl gives, whichever format it was made of.
func parseRecords(jsonl []byte) ([]record, error) {
	var records []record
	for line := range bytes.Lines(jsonl) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(line, &fields); err != nil || len(fields) != 3 {
			return nil, fmt.Errorf("not a record of three fields: %q", line)
		}
		names := []string{"id", "text", "tag"}
		if fields["1"] != nil {
			names = []string{"1", "2", "3"}
		}
		var row record
		var err error
		row.ID, err = strconv.ParseInt(strings.Trim(string(fields[names[0]]), `"`), 10, 64)
		if err != nil || json.Unmarshal(fields[names[1]], &row.Text) != nil || json.Unmarshal(fields[names[2]], &row.Tag) != nil {
			return nil, fmt.Errorf("not a record: %q", line)
		}
		records = append(records, row)
	}
	return records, nil
}

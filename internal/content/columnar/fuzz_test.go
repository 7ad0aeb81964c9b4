package columnar_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/condition"
	"dsfs/readers"
)

// FuzzTable damages a sample, and reads it in one of four ways: from a row, from
// any state, from its start and then from one of its checkpoints, or under conditions.
//
// Its input is a few edits and not a file. Both formats are full of offsets, so
// most mutations of a file end in its footer, and minimizing one takes as many
// executions as the square of its size.
func FuzzTable(f *testing.F) {
	files := slices.Concat(splitColumns(f, "types/checksums.parquet"), splitColumns(f, "types/v2.parquet"))
	for _, name := range append(typeSamples(f), "dictionaries.arrows", "invalid-utf8.parquet") {
		files = append(files, sample(f, name))
	}
	files = append(files, writeRows(f, scoredRows(40, 3), parquet.MaxRowsPerRowGroup(10))) // which has statistics
	const ways = 4
	for i := range ways * len(files) {
		f.Add(uint16(i), []byte{byte(i), 1, 1, byte(i % 2)}, []byte{6, 0, 0}[:1+i%2*2])
	}
	f.Fuzz(func(t *testing.T, choice uint16, edits, state []byte) {
		table := openDirect(edited(files[int(choice/ways)%len(files)], edits))
		// A few bytes can claim more rows than there is time to skip.
		rows, countErr := table.Rows(t.Context(), tree.Wait)
		if checkError(t, countErr); rows > 1000 {
			return
		}
		read := func(f tree.File, job readers.Job) (text string, ok bool) {
			text, err := run(t.Context(), f, job, 64<<10)
			checkError(t, err)
			return text, err == nil
		}
		switch choice % ways {
		case 0:
			read(table.CSV(nil).Inputs()[0].(rowCutter).SliceRows(11, 30), readers.Job{})
		case 1:
			read(table.JSONL(nil), readers.Job{From: readers.Checkpoint{Out: 1, State: state}})
		case 2:
			var marks []readers.Checkpoint
			whole, ok := read(table.JSONL(nil), readers.Job{Spacing: 128, Mark: func(c readers.Checkpoint) error { marks = append(marks, c); return nil }})
			if !ok {
				return
			}
			if countErr != nil || rows != int64(strings.Count(whole, "\n")) {
				t.Fatalf("%d rows and %v, but the lines are %q", rows, countErr, whole)
			}
			if len(marks) > 0 {
				from := marks[len(marks)*2/3]
				if rest, ok := read(table.JSONL(nil), readers.Job{From: from}); ok {
					same(t, "the replay", rest, whole[from.Out:])
				}
			}
			inside := []string{"names.c", "json.a.1", "lists.0.0", "point.tags.0"}
			read(table.Field(inside[len(state)%len(inside)]), readers.Job{})
		case 3:
			fields, _ := table.Fields(t.Context(), tree.Wait) // its error is countErr
			if len(fields) == 0 {
				return
			}
			for _, test := range [][2]string{{"ge", "1"}, {"eq", ""}, {"ne", "null"}} {
				c, err := condition.Parse(fields[len(state)%len(fields)].Name, test[0], test[1])
				if err != nil {
					t.Fatal(err)
				}
				passing := table.Where(c)
				text, ok := read(passing.JSONL(nil), readers.Job{Spacing: 8})
				if count, err := passing.Rows(t.Context(), tree.Wait); ok && err == nil && count != int64(strings.Count(text, "\n")) {
					t.Fatalf("%d rows pass, but the lines are %q", count, text)
				}
			}
		}
	})
}

// edited applies up to eight edits of four bytes: a place in two, a kind and a value.
func edited(file, edits []byte) []byte {
	data, isParquet := slices.Clone(file), bytes.HasPrefix(file, []byte("PAR1"))
	for edits = edits[:min(len(edits), 8*4)]; len(edits) >= 4; edits = edits[4:] {
		at := int(binary.LittleEndian.Uint16(edits)) % len(data)
		switch kind, value := edits[2]%3, edits[3]; {
		case kind == 0:
			data[at] = value
		case kind == 1 || !isParquet:
			data[at] += value
		default: // which lets a varint grow
			tail := data[len(data)-8:]
			if size := binary.LittleEndian.Uint32(tail); at >= len(data)-8-int(size) {
				binary.LittleEndian.PutUint32(tail, size+1)
			}
			data = slices.Insert(data, at, value)
		}
	}
	return data
}

// splitColumns makes a small file of each top-level column of a Parquet sample.
// It has no compression and no checksums, so that damage reaches the decoders.
func splitColumns(t testing.TB, name string) (files [][]byte) {
	data := sample(t, name)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	source, firstLeaf := file.Metadata(), 0
	for schema := source.Schema[1:]; len(schema) > 0; {
		elements, leaves := 0, 0
		for open := int32(1); open > 0; elements++ {
			if open += schema[elements].NumChildren.V - 1; schema[elements].NumChildren.V == 0 {
				leaves++
			}
		}
		meta := format.FileMetaData{NumRows: source.NumRows, Schema: append([]format.SchemaElement{{NumChildren: thrift.New[int32](1)}}, schema[:elements]...)}
		out := []byte("PAR1")
		for _, group := range source.RowGroups {
			chunks := slices.Clone(group.Columns[firstLeaf:][:leaves])
			for i := range chunks {
				out = appendChunk(t, out, data, &chunks[i])
			}
			meta.RowGroups = append(meta.RowGroups, format.RowGroup{NumRows: group.NumRows, Columns: chunks})
		}
		files = append(files, withFooter(out[4:], marshal(t, &meta)))
		schema, firstLeaf = schema[elements:], firstLeaf+leaves
	}
	return files
}

// appendChunk appends the plain pages of a chunk in data and its offset index,
// if it has one, and points chunk at them.
func appendChunk(t testing.TB, out, data []byte, chunk *format.ColumnChunk) []byte {
	var index format.OffsetIndex
	if chunk.OffsetIndexOffset > 0 {
		unmarshal(t, data[chunk.OffsetIndexOffset:], &index)
	}
	old, start := chunk.MetaData, int64(len(out))
	first := old.DataPageOffset
	if old.DictionaryPageOffset > 0 {
		first = old.DictionaryPageOffset
	}
	moved := map[int64]int64{}
	for at := first; at < first+old.TotalCompressedSize; {
		moved[at] = int64(len(out))
		var page format.PageHeader
		at += unmarshal(t, data[at:], &page)
		body := data[at:][:page.CompressedPageSize]
		at += int64(len(body))
		if v2 := page.DataPageHeaderV2.V; !v2.IsCompressed.Valid || v2.IsCompressed.V {
			levels := v2.RepetitionLevelsByteLength + v2.DefinitionLevelsByteLength
			values, err := parquet.LookupCompressionCodec(old.Codec).Decode(nil, body[levels:])
			if err != nil {
				t.Fatal(err)
			}
			body = slices.Concat(body[:levels], values)
		}
		page.CRC, page.CompressedPageSize = 0, int32(len(body))
		out = append(append(out, marshal(t, &page)...), body...)
	}
	*chunk = format.ColumnChunk{MetaData: format.ColumnMetaData{
		Type: old.Type, NumValues: old.NumValues, DataPageOffset: start, TotalCompressedSize: int64(len(out)) - start,
		TotalUncompressedSize: 1 << 26, // only in a large group does a reader look for a row's page
	}}
	if len(index.PageLocations) > 0 {
		for i, page := range index.PageLocations {
			index.PageLocations[i].Offset = moved[page.Offset]
		}
		stored := marshal(t, &index)
		chunk.OffsetIndexOffset, chunk.OffsetIndexLength = int64(len(out)), int32(len(stored))
		out = append(out, stored...)
	}
	return out
}

func marshal(t testing.TB, structure any) []byte {
	t.Helper()
	data, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// unmarshal reads a structure from the start of data, and gives its size.
func unmarshal(t testing.TB, data []byte, structure any) int64 {
	t.Helper()
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	if err := thrift.NewDecoder(r).Decode(structure); err != nil {
		t.Fatal(err)
	}
	return int64(r.BytesRead())
}

func TestSplitColumnsKeepTheirRows(t *testing.T) {
	for _, name := range []string{"types/checksums.parquet", "types/v2.parquet"} {
		for _, data := range splitColumns(t, name) {
			table := openDirect(data)
			lines := expectedLines(t, fieldNames(t, table))
			for first := 0; first < len(lines); first += 7 {
				same(t, name, show(t, table.JSONL(nil).Slice(int64(first), tree.End)), strings.Join(lines[first:], ""))
			}
		}
	}
}

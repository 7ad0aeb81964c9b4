package columnar_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/readers"
)

// attempt shows data as JSON Lines. Any error must be of a known kind and name the file.
func attempt(t *testing.T, data []byte) (string, error) {
	t.Helper()
	table := openDirect(data)
	text, err := run(t.Context(), table.JSONL(nil), readers.Job{}, 1<<20)
	checkError(t, err)
	if err == nil {
		if rows, err := table.Rows(t.Context(), tree.Wait); err != nil || rows != int64(strings.Count(text, "\n")) {
			t.Fatalf("%d lines, but %d rows and %v", strings.Count(text, "\n"), rows, err)
		}
	}
	return text, err
}

func checkError(t *testing.T, err error) {
	t.Helper()
	var panicked *fault.Panic
	if errors.As(err, &panicked) {
		t.Fatal(err, panicked.Stack)
	}
	known := errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrLimit) || errors.Is(err, fault.ErrUnsupported)
	if err != nil && (!known || !strings.HasPrefix(err.Error(), "the-sample: ")) {
		t.Fatalf("an unclear error: %v", err)
	}
}

// withFooter wraps a body and a footer as a Parquet file.
func withFooter(body, footer []byte) []byte {
	return slices.Concat([]byte("PAR1"), body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

// crafted makes a Parquet file of the numbers 1 and 2, in one snappy page, after a change to its metadata.
func crafted(t *testing.T, change func(*format.PageHeader, *format.FileMetaData)) []byte {
	page := format.PageHeader{UncompressedPageSize: 8, CompressedPageSize: 10, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 2})}
	meta := format.FileMetaData{
		NumRows: 2,
		Schema:  []format.SchemaElement{{NumChildren: thrift.New[int32](1)}, {Name: "n", Type: thrift.New(format.Int32)}},
		RowGroups: []format.RowGroup{{NumRows: 2, Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{
			Type: format.Int32, Codec: format.Snappy, NumValues: 2, DataPageOffset: 4,
		}}}}},
	}
	change(&page, &meta)
	body := append(marshal(t, &page), 8, 7<<2, 1, 0, 0, 0, 2, 0, 0, 0)
	meta.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = int64(len(body))
	return withFooter(body, marshal(t, &meta))
}

func TestRefusals(t *testing.T) {
	type (
		page = format.PageHeader
		meta = format.FileMetaData
	)
	rows := func(n int64) []byte {
		return crafted(t, func(_ *page, m *meta) {
			m.NumRows, m.RowGroups[0].NumRows, m.RowGroups[0].Columns[0].MetaData.NumValues = n, n, n
		})
	}
	same(t, "the unchanged file", show(t, openDirect(rows(2)).Field("n")), "1\n2\n")
	stream := sample(t, "dictionaries.arrows")
	for _, c := range []struct {
		data []byte
		kind error
		want string
	}{
		{nil, fault.ErrCorrupt, "is empty"},
		{[]byte("version https://git-lfs.github.com/spec/v1\n"), fault.ErrCorrupt, `neither Parquet nor Arrow: it starts with "version`},
		{[]byte("FEA1 and so on"), fault.ErrUnsupported, "version 1 of Feather"},
		{sample(t, "encrypted.parquet"), fault.ErrUnsupported, "is encrypted"},
		{sample(t, "encrypted-columns.parquet"), fault.ErrUnsupported, "is encrypted"},
		{sample(t, "deep.parquet"), fault.ErrLimit, "nest at most 100"},
		{sample(t, "deep.arrows"), fault.ErrLimit, "nest at most 100"},
		{stream[:len(stream)-8], fault.ErrCorrupt, "no end marker"},
		{slices.Concat(stream, stream), fault.ErrCorrupt, "more follows the end"},
		{withFooter(nil, bytes.Repeat([]byte{0xfc}, 1<<20)), fault.ErrCorrupt, "nests"},
		{withFooter(nil, []byte{0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 7}), fault.ErrCorrupt, "malformed"},
		{rows(1), fault.ErrCorrupt, "do not hold the 1 rows"},
		{rows(3), fault.ErrCorrupt, "ends after 2 rows"},
		{crafted(t, func(_ *page, m *meta) { m.NumRows = 3 }), fault.ErrCorrupt, "claims 3 rows"},
		{crafted(t, func(p *page, _ *meta) { p.UncompressedPageSize = 1<<31 - 1 }), fault.ErrLimit, "at most 1024 MiB"},
		{crafted(t, func(p *page, _ *meta) { p.UncompressedPageSize = 1 << 29 }), fault.ErrCorrupt, "cannot hold"},
		{crafted(t, func(p *page, _ *meta) { p.CompressedPageSize = 1 << 29 }), fault.ErrCorrupt, "cannot hold"},
		{crafted(t, func(p *page, _ *meta) { p.CRC = 1 }), fault.ErrCorrupt, "checksum"},
		{crafted(t, func(_ *page, m *meta) { m.RowGroups[0].Columns[0].MetaData.Codec = format.LZO }), fault.ErrUnsupported, "LZO"},
		{crafted(t, func(_ *page, m *meta) { m.RowGroups[0].Columns[0].FilePath = "part-0" }), fault.ErrUnsupported, "another file"},
	} {
		if _, err := attempt(t, c.data); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %v with %q", err, c.kind, c.want)
		}
	}
}

func TestCutFilesAreRefused(t *testing.T) {
	for _, name := range []string{"types/codecs.parquet", "types/polars.arrow", "types/layouts.arrows"} {
		data := sample(t, name)
		for size := range data {
			if _, err := attempt(t, data[:size]); err == nil {
				t.Errorf("%s: its first %d bytes were accepted", name, size)
			}
		}
	}
}

func TestDamagedOffsetIndexShiftsNoRows(t *testing.T) {
	_, lines := corpus()
	data := written(t, 4000)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	index := file.OffsetIndexes()[0]
	page := &index.PageLocations[len(index.PageLocations)/2]
	row := page.FirstRowIndex + 2
	same(t, "the row", show(t, openDirect(data).JSONL(nil).Slice(row, row+1)), lines[row])

	page.FirstRowIndex++
	copy(data[file.Metadata().RowGroups[0].Columns[0].OffsetIndexOffset:], marshal(t, &index))
	_, err = run(t.Context(), openDirect(data).JSONL(nil).Slice(row, row+1), readers.Job{}, 0)
	if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), "does not agree") {
		t.Errorf("got %v", err)
	}
}

func TestRunsOutOfOrderAreAnError(t *testing.T) {
	data := slices.Clone(sample(t, "types/layouts.arrows"))
	var lastEnds []byte
	for _, end := range []uint64{35, 37, 38, 39, 40} {
		lastEnds = binary.LittleEndian.AppendUint64(lastEnds, end)
	}
	data[bytes.Index(data, lastEnds)] = 1
	if _, err := attempt(t, data); !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), "out of order") {
		t.Errorf("got %v", err)
	}
}

func TestRunsInVersion4OfArrowShiftNoColumns(t *testing.T) {
	table := openDirect(sample(t, "version4.arrows"))
	same(t, "the last column", show(t, table.Field("b")), "false\n\ntrue\n")
	same(t, "the runs", show(t, table.Field("runs")), "7\n7\n8\n")
}

func TestBuffersThatNoFieldTakesAreAnError(t *testing.T) {
	// To call the batch version 5 leaves it with one buffer too many.
	data := slices.Clone(sample(t, "version4.arrows"))
	const prefix, version5 = 8, 4
	schemaSize := prefix + binary.LittleEndian.Uint32(data[4:])
	header := data[schemaSize+prefix:]
	message := flatbuffers.Table{Bytes: header, Pos: flatbuffers.GetUOffsetT(header)}
	const versionSlot = 4
	message.MutateInt16Slot(versionSlot, version5)

	text, err := run(t.Context(), openDirect(data).Field("b"), readers.Job{}, 0)
	if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), "do not fit the schema") {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestManyShortListsInAFooterCountAsMemory(t *testing.T) {
	// Each empty column chunk takes one byte here, and some hundreds once it is decoded.
	const groups, chunks = 10_000, 64
	group := slices.Concat([]byte{0x19, 0xfc, chunks}, make([]byte, chunks), []byte{0x26, 0, 0})
	schemaAndRows := []byte("\x29\x1c\x48\x01r\x00\x16\x00")
	groupList := binary.AppendUvarint([]byte{0x19, 0xfc}, groups)
	footer := slices.Concat(schemaAndRows, groupList, bytes.Repeat(group, groups), []byte{0})
	if _, err := attempt(t, withFooter(nil, footer)); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestListsThatAreSkippedInAFooterTakeNoMemory(t *testing.T) {
	data := crafted(t, func(_ *format.PageHeader, meta *format.FileMetaData) {
		unused := meta.RowGroups[0].Columns[0]
		unused.MetaData.NumValues = 0
		unused.MetaData.EncodingStats = make([]format.PageEncodingStats, 60)
		empty := format.RowGroup{Columns: []format.ColumnChunk{unused}}
		meta.RowGroups = append(meta.RowGroups, slices.Repeat([]format.RowGroup{empty}, 10_000)...)
	})
	text, err := attempt(t, data)
	if err != nil || text != "{\"n\":1}\n{\"n\":2}\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestDamageGivesRowsOrAClearError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range typeSamples(t) {
		whole := sample(t, name)
		for range 150 {
			data := slices.Clone(whole)
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			if text, err := attempt(t, data); err == nil && strings.Count(text, "\n") != 40 {
				t.Errorf("%s: damage left %d rows", name, strings.Count(text, "\n"))
			}
		}
	}
}

func TestCancelledRunEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := readers.Job{Spacing: 8, Workers: 3, Mark: func(readers.Checkpoint) error { cancel(); return nil }}
	if _, err := run(ctx, openDirect(sample(t, "types/v2.parquet")).JSONL(nil), job, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

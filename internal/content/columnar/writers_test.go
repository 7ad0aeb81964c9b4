package columnar_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// onePage makes a Parquet file whose one column, n, is a page of so many 32-bit numbers.
func onePage(t *testing.T, createdBy string, codec format.CompressionCodec, count int64, page format.PageHeader, body []byte) []byte {
	page.CompressedPageSize = int32(len(body))
	stored := append(marshal(t, &page), body...)
	return withFooter(stored, marshal(t, &format.FileMetaData{
		NumRows: count, CreatedBy: createdBy,
		Schema: []format.SchemaElement{{NumChildren: thrift.New[int32](1)}, {Name: "n", Type: thrift.New(format.Int32)}},
		RowGroups: []format.RowGroup{{NumRows: count, Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{
			Type: format.Int32, Codec: codec, NumValues: count, DataPageOffset: 4, TotalCompressedSize: int64(len(stored)),
		}}}}},
	}))
}

func TestPagesThatAreMarkedUncompressed(t *testing.T) {
	page := format.PageHeader{
		Type: format.DataPageV2, UncompressedPageSize: 8,
		DataPageHeaderV2: thrift.New(format.DataPageHeaderV2{NumValues: 2, NumRows: 2, IsCompressed: thrift.New(false)}),
	}
	plain := []byte{1, 0, 0, 0, 1, 0, 0, 0}
	longer := append([]byte{8, 7 << 2}, plain...)
	asLong := []byte{8, 3 << 2, 1, 0, 0, 0, 1, 4} // four bytes, and a copy of them
	for name, data := range map[string][]byte{
		"truly":                  onePage(t, "parquet-cpp-arrow version 20.0.0", format.Snappy, 2, page, plain),
		"with two sizes":         onePage(t, "", format.Snappy, 2, page, longer),
		"by a writer that erred": onePage(t, "parquet-cpp version 1.5.1-SNAPSHOT", format.Snappy, 2, page, asLong),
	} {
		same(t, name, show(t, openDirect(data).Field("n")), "1\n1\n")
	}
	version1 := format.PageHeader{UncompressedPageSize: 8, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 2})}
	for _, page := range []format.PageHeader{page, version1} {
		if _, err := attempt(t, onePage(t, "", format.Uncompressed, 2, page, longer)); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("two sizes and no codec gave %v", err)
		}
	}
}

func TestHadoopBlocksOfSeveralChunks(t *testing.T) {
	size := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	chunk := func(n byte) []byte { return append(size(5), 4<<4, n, 0, 0, 0) }
	body := slices.Concat(size(8), chunk(1), chunk(2), size(4), chunk(3))
	page := format.PageHeader{UncompressedPageSize: 12, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 3})}
	same(t, "the rows", show(t, openDirect(onePage(t, "", format.Lz4, 3, page, body)).Field("n")), "1\n2\n3\n")
	if _, err := attempt(t, onePage(t, "", format.Lz4, 3, page, body[:len(body)-9])); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("a block with no chunk gave %v", err)
	}
}

func TestByteArraysWithNoAnnotation(t *testing.T) {
	type row struct {
		Text  []byte `parquet:"text"`
		Image []byte `parquet:"image"`
	}
	rows := []row{{nil, nil}, {[]byte("bonjour à tous, ça va très bien"), []byte("\x89PNG")}, {[]byte("a\tb"), []byte("abc")}}
	noBounds := []parquet.WriterOption{parquet.SkipPageBounds("text"), parquet.SkipPageBounds("image"), parquet.MaxRowsPerRowGroup(1)}
	for _, options := range [][]parquet.WriterOption{nil, noBounds} {
		table := openDirect(writeRows(t, rows, options...))
		same(t, "text", show(t, table.Field("text")), "\nbonjour à tous, ça va très bien\na\tb\n")
		same(t, "binary", show(t, table.Field("image")), "\niVBORw==\nYWJj\n")
		same(t, "casts", show(t, table.Where(parse(t, "text,eq,a\tb")).TSV([]string{"text:binary", "image:string"})), "text\timage\nYQli\tabc\n")
	}
	declared := openDirect(writeRows(t, rows, parquet.KeyValueMetadata("ARROW:schema", "...")))
	same(t, "declared binary", show(t, declared.Field("text").Slice(2, 3)), "YQli\n")

	mixed := openDirect(writeRows(t, []row{{Text: []byte("a")}, {Text: []byte("b\xff")}, {Text: []byte("c")}}))
	_, err := run(t.Context(), mixed.Field("text"), readers.Job{}, 0)
	if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(fmt.Sprint(err), "FIELD:binary") {
		t.Errorf("text among other bytes gave %v", err)
	}
	same(t, "as advised", show(t, mixed.Field("text:binary")), "YQ==\nYv8=\nYw==\n")
}

func TestTSV(t *testing.T) {
	const header = "text\tdouble\tpoint.tags\n"
	lines := []string{"a \"b\", c  d\\\x01\t1.0\t[\"a\",null]\n", "\t1e+16\t[]\n", "\tNaN\t\n", "héllo, 世界, at some length\t-1.5e-7\t\n"}
	file := openDirect(sample(t, "types/v2.parquet")).TSV([]string{"text", "double", "point.tags"})
	checkResuming(t, file, 8, header+strings.Repeat(strings.Join(lines, ""), 10))
	same(t, "the start", show(t, file.Slice(0, 2)), header+lines[0])
	same(t, "some rows", show(t, file.Slice(2, 4)), lines[1]+lines[2])
}

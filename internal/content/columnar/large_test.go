package columnar_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// snappyInFragments compresses as Google's library does: 64 KiB at a time.
func snappyInFragments(data []byte) []byte {
	out := binary.AppendUvarint(nil, uint64(len(data)))
	for fragment := range slices.Chunk(data, 64<<10) {
		block := s2.EncodeSnappy(nil, fragment)
		_, n := binary.Uvarint(block)
		out = append(out, block[n:]...)
	}
	return out
}

func TestLargePagesAreReadPiecemeal(t *testing.T) {
	const count = 3 << 20
	var plain, want []byte
	for i := range uint32(count) {
		n := i / 3 * 2654435761 % 5000
		plain = binary.LittleEndian.AppendUint32(plain, n)
		want = append(strconv.AppendInt(want, int64(n), 10), '\n')
	}
	compress := func(codec format.CompressionCodec) []byte {
		stored, err := parquet.LookupCompressionCodec(codec).Encode(nil, plain)
		if err != nil {
			t.Fatal(err)
		}
		return stored
	}
	page := format.PageHeader{UncompressedPageSize: 4 * count, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: count})}
	for _, c := range []struct {
		codec  format.CompressionCodec
		stored []byte
		most   int64
	}{
		{format.Uncompressed, plain, 10 << 20},
		{format.Snappy, snappyInFragments(plain), 10 << 20},
		{format.Gzip, compress(format.Gzip), 10 << 20},
		{format.Zstd, compress(format.Zstd), directMemory},
		{format.Snappy, s2.EncodeSnappyBetter(nil, plain), directMemory}, // which copies from earlier fragments
	} {
		var most int64
		job := readers.Job{Reserve: func(bytes int64) error { most = max(most, bytes); return nil }}
		got, err := run(t.Context(), openDirect(onePage(t, "", c.codec, count, page, c.stored)).Field("n"), job, 0)
		if err != nil || most > c.most {
			t.Errorf("%v: %d bytes were reserved, and %v", c.codec, most, err)
		}
		same(t, c.codec.String(), got, string(want))

		cut := openDirect(onePage(t, "", c.codec, count, page, c.stored[:len(c.stored)-3]))
		if _, err := run(t.Context(), cut.Field("n").Slice(count-1, count), readers.Job{}, 0); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%v: a cut page gave %v", c.codec, err)
		}
	}
}

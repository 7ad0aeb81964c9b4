package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/content/columnar/column"
)

// These are the parts of Parquet's structures that reading needs. The decoder
// skips the rest.
type (
	footer struct {
		Schema     []format.SchemaElement `thrift:"2,required"`
		Rows       int64                  `thrift:"3,required"`
		Groups     []rowGroup             `thrift:"4,required"`
		Metadata   []keyValue             `thrift:"5,optional"`
		CreatedBy  string                 `thrift:"6,optional"`
		Orders     []columnOrder          `thrift:"7,optional"`
		Encryption thrift.Null[struct{}]  `thrift:"8,optional"`
	}
	keyValue struct {
		Key string `thrift:"1,optional"`
	}
	columnOrder struct {
		ByType thrift.Null[struct{}] `thrift:"1,optional"`
	}
	rowGroup struct {
		Columns []columnChunk `thrift:"1,required"`
		Rows    int64         `thrift:"3,required"`
	}
	columnChunk struct {
		Path      string         `thrift:"1,optional"`
		Meta      columnMetadata `thrift:"3,optional"`
		IndexAt   int64          `thrift:"4,optional"`
		IndexSize int32          `thrift:"5,optional"`
	}
	columnMetadata struct {
		Type         format.Type             `thrift:"1,required"`
		Codec        format.CompressionCodec `thrift:"4,required"`
		Values       int64                   `thrift:"5,required"`
		Decoded      int64                   `thrift:"6,required"`
		Stored       int64                   `thrift:"7,required"`
		DataAt       int64                   `thrift:"9,required"`
		DictionaryAt int64                   `thrift:"11,optional"`
		Statistics   statistics              `thrift:"12,optional"`
	}
	statistics struct {
		SignedMax []byte             `thrift:"1,optional"`
		SignedMin []byte             `thrift:"2,optional"`
		Nulls     thrift.Null[int64] `thrift:"3,optional"`
		Max       []byte             `thrift:"5,optional"`
		Min       []byte             `thrift:"6,optional"`
	}
	pageHeader struct {
		Type       format.PageType    `thrift:"1,required"`
		Decoded    int32              `thrift:"2,required"`
		Stored     int32              `thrift:"3,required"`
		CRC        thrift.Null[int32] `thrift:"4,optional"`
		V1         dataPageV1         `thrift:"5,optional"`
		Dictionary dictionaryPage     `thrift:"7,optional"`
		V2         dataPageV2         `thrift:"8,optional"`
	}
	dataPageV1 struct {
		Values      int32           `thrift:"1,required"`
		Encoding    format.Encoding `thrift:"2,required"`
		DefEncoding format.Encoding `thrift:"3,required"`
		RepEncoding format.Encoding `thrift:"4,required"`
	}
	dictionaryPage struct {
		Values   int32           `thrift:"1,required"`
		Encoding format.Encoding `thrift:"2,required"`
	}
	dataPageV2 struct {
		Values     int32             `thrift:"1,required"`
		Encoding   format.Encoding   `thrift:"4,required"`
		DefSize    int32             `thrift:"5,required"`
		RepSize    int32             `thrift:"6,required"`
		Compressed thrift.Null[bool] `thrift:"7,optional"`
	}
)

var (
	protocol   = new(thrift.CompactProtocol)
	errNesting = errors.New("it nests in a way that Parquet does not")
)

// decode reads one structure from the start of data, and gives its size.
// Where data ends too soon, the error wraps io.EOF or io.ErrUnexpectedEOF.
func decode[T footer | pageHeader | format.OffsetIndex](memory *column.Memory, data []byte, into *T) (size int, err error) {
	r := &boundedReader{BytesReader: protocol.NewReaderFromBytes(data), size: len(data), memory: memory, open: []int32{1}}
	defer func() { memory.Free(r.taken) }()
	err = thrift.NewDecoder(r).Decode(into)
	if r.refused != nil {
		return 0, r.refused
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %w", column.Corrupt("malformed metadata"), err)
	}
	return r.BytesRead(), nil
}

// boundedReader keeps the decoder from allocating whatever a list claims, and
// from recursing without limit through fields that it skips.
type boundedReader struct {
	thrift.BytesReader
	size      int
	open      []int32 // how many structures have yet to end, at each depth
	memory    *column.Memory
	taken     int64 // of memory
	uncounted int64 // structures for which none has been taken yet
	refused   error // a limit, which is no fault of the data
}

// enter notes the start of a field, or of a list that has so many elements.
func (r *boundedReader) enter(kind thrift.Type, structures int32) error {
	const deepest = 32
	if kind == thrift.STRUCT && structures > 0 {
		r.open = append(r.open, structures)
	}
	if len(r.open) > deepest || kind == thrift.MAP || kind == thrift.SET {
		return errNesting
	}
	return nil
}

func (r *boundedReader) ReadField() (thrift.Field, error) {
	field, err := r.BytesReader.ReadField()
	if err != nil {
		return field, err
	}
	if last := len(r.open) - 1; field.Type == thrift.STOP && last >= 0 {
		r.open[last]--
		if r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return field, r.enter(field.Type, 1)
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	switch {
	case err != nil:
		return list, err
	case list.Type == thrift.LIST:
		return list, errNesting
	case int(list.Size) > r.size-r.BytesRead():
		return list, io.ErrUnexpectedEOF
	case list.Type == thrift.STRUCT:
		r.refused = r.makeRoom(int64(list.Size))
	}
	if r.refused != nil {
		return list, r.refused
	}
	return list, r.enter(list.Type, list.Size)
}

// makeRoom takes the memory for a list of structures. Short lists are added up
// until they are worth a request.
func (r *boundedReader) makeRoom(structures int64) error {
	// The most that one decoded structure takes, and how many are too few to count.
	const structureSize, few = 256, 64
	if structures > column.MaxList {
		return column.ErrList
	}
	// The deepest list that is kept is a row group's chunks. Those in a chunk are skipped.
	const rowGroupDepth = 2
	if len(r.open) > rowGroupDepth {
		return nil
	}
	r.uncounted += structures
	if r.uncounted <= few {
		return nil
	}
	size := structureSize * r.uncounted
	if err := r.memory.Take(size); err != nil {
		return err
	}
	r.taken += size
	r.uncounted = 0
	return nil
}

// Discard is how the decoder skips a string.
func (r *boundedReader) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}

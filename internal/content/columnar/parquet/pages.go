package parquet

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
)

const (
	// overrun is how far a page may pass its chunk's end. Early versions of
	// parquet-mr left the dictionary's header out of a chunk's size.
	overrun = 100
	// maxHeader bounds a page's header, which may hold two values as statistics.
	maxHeader = 64 << 20
)

var codecs = map[format.CompressionCodec]*column.Codec{
	format.Uncompressed: nil, format.Snappy: column.Snappy, format.Gzip: column.Gzip, format.Brotli: column.Brotli,
	format.Lz4: column.LZ4Hadoop, format.Zstd: column.Zstd, format.Lz4Raw: column.LZ4Block,
}

// page is a page's header, and where the page is stored.
type page struct {
	pageHeader
	body column.Range
}

// levels gives the number of levels in a data page, and 0 for any other.
func (p *page) levels() int {
	switch p.Type {
	case format.DataPage:
		return int(p.V1.Values)
	case format.DataPageV2:
		return int(p.V2.Values)
	}
	return 0
}

func (p *page) encoding() format.Encoding {
	if p.Type == format.DataPageV2 {
		return p.V2.Encoding
	}
	return p.V1.Encoding
}

// readHeader reads the header at off. With ahead, the pages after it will be read too.
func (c *chunkReader) readHeader(ctx context.Context, off int64, ahead bool) (*page, error) {
	limit := min(c.chunk.End+overrun, c.footerAt)
	if off < c.chunk.Start || off >= c.chunk.End {
		return nil, column.Corrupt("a page at %d lies outside its column", off)
	}
	for size := min(256, c.chunk.End-off); ; size = min(16*size, limit-off, maxHeader) {
		if err := column.Resize(c.memory, &c.header, int(size)); err != nil {
			return nil, err
		}
		plan := tree.Plan{Limit: off + size}
		if ahead {
			plan.Limit = max(plan.Limit, c.limit)
		}
		if err := c.input.Read(ctx, c.header, off, plan); err != nil {
			return nil, err
		}
		p := new(page)
		n, err := decode(c.memory, c.header, &p.pageHeader)
		if (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) && size < min(limit-off, maxHeader) {
			continue
		}
		if err != nil {
			// Not wrapped, so that nobody takes an io.EOF in it for the end of a file.
			return nil, column.Corrupt("the header of the page at %d is malformed", off)
		}
		p.body = column.Range{Start: off + int64(n), End: off + int64(n) + int64(p.Stored)}
		if p.Stored < 0 || p.Decoded < 0 || p.body.End > limit || p.levels() < 0 {
			return nil, column.Corrupt("the page at %d claims %d bytes and %d values, which its column cannot hold", off, p.Stored, p.levels())
		}
		return p, nil
	}
}

// codecOf gives the codec of a page, or nil if it is stored as it is.
func (c *chunkReader) codecOf(p *page) (*column.Codec, error) {
	codec, known := codecs[c.chunk.codec]
	if !known {
		return nil, fmt.Errorf("%w: compression %d, %v", fault.ErrUnsupported, c.chunk.codec, c.chunk.codec)
	}
	sameSize := p.Stored == p.Decoded
	if codec == nil && !sameSize {
		return nil, column.Corrupt("the page at %d is not compressed, but claims both %d and %d bytes", p.body.Start, p.Stored, p.Decoded)
	}
	// Some writers set this mark on pages that they did compress.
	markedUncompressed := p.Type == format.DataPageV2 && p.V2.Compressed.Valid && !p.V2.Compressed.V
	if markedUncompressed && sameSize && !c.chunk.alwaysCompressed {
		return nil, nil
	}
	return codec, nil
}

// describe gives a page's codec, where its values are stored, and their decoded
// size. They follow the levels of a version 2 page, which are never compressed.
func (c *chunkReader) describe(p *page) (codec *column.Codec, values column.Range, size int64, err error) {
	if codec, err = c.codecOf(p); err != nil {
		return nil, values, 0, err
	}
	var levelSize int64
	if p.Type == format.DataPageV2 {
		levelSize = int64(p.V2.RepSize) + int64(p.V2.DefSize)
		if min(p.V2.RepSize, p.V2.DefSize) < 0 || levelSize > p.body.Size() {
			return nil, values, 0, errShortPage
		}
	}
	values = column.Range{Start: p.body.Start + levelSize, End: p.body.End}
	size = int64(p.Decoded) - levelSize
	if codec != nil {
		err = codec.Check(values.Size(), size)
	}
	return codec, values, size, err
}

func (c *chunkReader) read(ctx context.Context, dst *[]byte, r column.Range, plan tree.Plan) error {
	if err := column.Resize(c.memory, dst, int(r.Size())); err != nil {
		return err
	}
	return c.input.Read(ctx, *dst, r.Start, plan)
}

// readBody reads p, checks it and decompresses it into *dst. The levels of a
// version 2 page go to c.levelData instead.
func (c *chunkReader) readBody(ctx context.Context, p *page, dst *[]byte) error {
	codec, values, size, err := c.describe(p)
	if err != nil {
		return err
	}
	stored := dst
	if codec != nil {
		stored = c.compressed
		growth := max(size-int64(cap(*dst)), 0) + max(values.Size()-int64(cap(*stored)), 0)
		if err := c.memory.Require(growth); err != nil {
			return err
		}
	}
	plan := tree.Plan{Sure: p.body.End, Limit: max(p.body.End, c.limit)}
	var levels []byte
	if p.Type == format.DataPageV2 {
		if err := c.read(ctx, &c.levelData, column.Range{Start: p.body.Start, End: values.Start}, plan); err != nil {
			return err
		}
		levels = c.levelData
	}
	if err := c.read(ctx, stored, values, plan); err != nil {
		return err
	}
	if p.CRC.Valid && uint32(p.CRC.V) != crc32.Update(crc32.ChecksumIEEE(levels), crc32.IEEETable, *stored) {
		return column.Corrupt("the page at %d does not match its checksum", p.body.Start)
	}
	if codec == nil {
		return nil
	}
	return codec.Decode(c.memory, dst, *stored, size)
}

func (c *chunkReader) readDictionary(ctx context.Context, p *page) error {
	d := &c.values.dictionary
	if p.Type != format.DictionaryPage || d.loaded {
		return column.Corrupt("the column's dictionary is missing or out of place")
	}
	if encoding := p.Dictionary.Encoding; encoding != format.Plain && encoding != oldDictionary {
		return fmt.Errorf("%w: a dictionary in encoding %d, %v", fault.ErrUnsupported, encoding, encoding)
	}
	if err := c.readBody(ctx, p, &d.data); err != nil {
		return err
	}
	return d.index(c.memory, c.leaf, int(p.Dictionary.Values))
}

// nextPage starts the next data page that has levels, if there is one.
func (c *chunkReader) nextPage(ctx context.Context) (more bool, err error) {
	if err := c.values.finishStream(); err != nil {
		return false, err
	}
	for c.next < c.chunk.End && c.levelsRead != c.chunk.values {
		off := c.next
		p, err := c.readHeader(ctx, off, true)
		if err != nil {
			return false, err
		}
		c.next = p.body.End
		if p.Type == format.DictionaryPage {
			if err := c.readDictionary(ctx, p); err != nil {
				return false, err
			}
		} else if p.levels() > 0 {
			c.positions = append(c.positions, position{off, c.rowsRead})
			c.levelsRead += int64(p.levels())
			return true, c.startPage(ctx, p)
		}
	}
	return false, nil
}

func (c *chunkReader) startPage(ctx context.Context, p *page) error {
	if usesDictionary(p.encoding()) && !c.values.dictionary.loaded {
		// A seek has passed over it.
		first, err := c.readHeader(ctx, c.chunk.Start, false)
		if err != nil {
			return err
		}
		if err := c.readDictionary(ctx, first); err != nil {
			return err
		}
	}
	data, err := c.startStream(ctx, p)
	if err != nil {
		return err
	}
	if c.values.stream != nil {
		_, err = c.startLevels(p, c.levelData)
	} else if err = c.readBody(ctx, p, &c.page); err == nil {
		data, err = c.startLevels(p, c.page)
	}
	if err != nil {
		return err
	}
	c.pageLeft = p.levels()
	c.pageSize = int64(p.Decoded)
	return c.values.start(p.encoding(), data, p.levels())
}

// startLevels finds a page's levels, which in version 1 are at the start of data,
// and gives the rest of that.
func (c *chunkReader) startLevels(p *page, data []byte) (rest []byte, err error) {
	if p.Type == format.DataPageV2 {
		c.repRuns = runs{data: c.levelData[:p.V2.RepSize], width: bits.Len8(c.leaf.rep)}
		c.defRuns = runs{data: c.levelData[p.V2.RepSize:], width: bits.Len8(c.leaf.def)}
		return data, nil
	}
	if c.repRuns, data, err = cutLevels(data, p.V1.RepEncoding, c.leaf.rep); err != nil {
		return nil, err
	}
	c.defRuns, data, err = cutLevels(data, p.V1.DefEncoding, c.leaf.def)
	return data, err
}

// cutLevels takes levels of at most highest off the start of a version 1 page.
func cutLevels(data []byte, encoding format.Encoding, highest byte) (r runs, rest []byte, err error) {
	if highest == 0 {
		return r, data, nil
	}
	if encoding != format.RLE {
		return r, nil, fmt.Errorf("%w: levels in encoding %d, %v", fault.ErrUnsupported, encoding, encoding)
	}
	return cutRuns(data, bits.Len8(highest))
}

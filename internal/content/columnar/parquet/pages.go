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
			plan.Limit = max(plan.Limit, c.chunk.End)
		}
		if err := c.input.Read(ctx, c.header, off, plan); err != nil {
			return nil, err
		}
		p := new(page)
		n, err := decode(c.memory, c.header, &p.pageHeader)
		if (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) && size < min(limit-off, maxHeader) {
			continue
		} else if err != nil {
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

// readBody reads p, checks it and decompresses it into *dst. The levels of a
// version 2 page, which are never compressed, go to c.levelData instead.
func (c *chunkReader) readBody(ctx context.Context, p *page, dst *[]byte) error {
	codec, err := c.codecOf(p)
	if err != nil {
		return err
	}
	var levelSize int64
	if p.Type == format.DataPageV2 {
		levelSize = int64(p.V2.RepSize) + int64(p.V2.DefSize)
		if min(p.V2.RepSize, p.V2.DefSize) < 0 || levelSize > p.body.Size() {
			return errShortPage
		}
	}
	stored := dst
	size := int64(p.Decoded) - levelSize
	if codec != nil {
		if err := codec.Check(p.body.Size()-levelSize, size); err != nil {
			return err
		}
		stored = c.compressed
		if err := c.memory.Require(max(size-int64(cap(*dst)), 0) + max(p.body.Size()-int64(cap(*stored)), 0)); err != nil {
			return err
		}
	}
	plan := tree.Plan{Sure: p.body.End, Limit: max(p.body.End, c.chunk.End)}
	read := func(dst *[]byte, off, end int64) error {
		if err := column.Resize(c.memory, dst, int(end-off)); err != nil {
			return err
		}
		return c.input.Read(ctx, *dst, off, plan)
	}
	levelData, split := &c.levelData, p.body.Start+levelSize
	if p.Type != format.DataPageV2 {
		levelData = new([]byte)
	}
	if err := read(levelData, p.body.Start, split); err != nil {
		return err
	} else if err := read(stored, split, p.body.End); err != nil {
		return err
	}
	if p.CRC.Valid && uint32(p.CRC.V) != crc32.Update(crc32.ChecksumIEEE(*levelData), crc32.IEEETable, *stored) {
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
	} else if encoding := p.Dictionary.Encoding; encoding != format.Plain && encoding != oldDictionary {
		return fmt.Errorf("%w: a dictionary in encoding %d, %v", fault.ErrUnsupported, encoding, encoding)
	} else if err := c.readBody(ctx, p, &d.data); err != nil {
		return err
	}
	return d.index(c.memory, c.leaf, int(p.Dictionary.Values))
}

// nextPage starts the next data page that has levels, if there is one.
func (c *chunkReader) nextPage(ctx context.Context) (more bool, err error) {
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

func (c *chunkReader) startPage(ctx context.Context, p *page) (err error) {
	encoding := p.V1.Encoding
	if p.Type == format.DataPageV2 {
		encoding = p.V2.Encoding
	}
	if usesDictionary(encoding) && !c.values.dictionary.loaded {
		// A seek has passed over it.
		first, err := c.readHeader(ctx, c.chunk.Start, false)
		if err != nil {
			return err
		} else if err := c.readDictionary(ctx, first); err != nil {
			return err
		}
	}
	if err := c.readBody(ctx, p, &c.page); err != nil {
		return err
	}
	data := c.page
	if p.Type == format.DataPageV2 {
		c.repRuns = runs{data: c.levelData[:p.V2.RepSize], width: bits.Len8(c.leaf.rep)}
		c.defRuns = runs{data: c.levelData[p.V2.RepSize:], width: bits.Len8(c.leaf.def)}
	} else if c.repRuns, data, err = cutLevels(data, p.V1.RepEncoding, c.leaf.rep); err != nil {
		return err
	} else if c.defRuns, data, err = cutLevels(data, p.V1.DefEncoding, c.leaf.def); err != nil {
		return err
	}
	c.pageLeft = p.levels()
	return c.values.start(encoding, data, p.levels())
}

// cutLevels takes levels of at most highest off the start of a version 1 page.
func cutLevels(data []byte, encoding format.Encoding, highest byte) (r runs, rest []byte, err error) {
	if highest == 0 {
		return r, data, nil
	} else if encoding != format.RLE {
		return r, nil, fmt.Errorf("%w: levels in encoding %d, %v", fault.ErrUnsupported, encoding, encoding)
	}
	return cutRuns(data, bits.Len8(highest))
}

package index

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"sort"
	"sync"
	"sync/atomic"
)

// Source fills p from an index file. Any error but ctx's wraps ErrDamaged.
type Source func(ctx context.Context, p []byte, off int64) error

// Index is a complete index, or the part of one that a Writer has so far. It
// is safe for concurrent use, and holds no lock while it reads.
type Index struct {
	codec  string
	loaded [4]atomic.Pointer[loadedPage]

	mu          sync.RWMutex
	source      Source
	pages       []pageRef
	open        *page // the page being filled; nil once complete
	totals      Totals
	length      int64 // of the file, once complete
	fingerprint uint32
}

type loadedPage struct {
	number int
	page   *page
}

// Open reads the header and the directory of a complete index of length bytes.
func Open(ctx context.Context, source Source, length int64, id Identity) (*Index, error) {
	if length < int64(headerSize+recordHead+trailerSize) {
		return nil, fmt.Errorf("%w: too short", ErrDamaged)
	}
	header := make([]byte, headerSize)
	if err := source(ctx, header, 0); err != nil {
		return nil, err
	}
	codec, err := decodeHeader(header, id)
	if err != nil {
		return nil, err
	}
	end := length - int64(trailerSize)
	trailer := make([]byte, trailerSize)
	if err := source(ctx, trailer, end); err != nil {
		return nil, err
	}
	start := binary.LittleEndian.Uint64(trailer)
	if string(trailer[8:]) != magic || start > uint64(end-recordHead) {
		return nil, fmt.Errorf("%w: bad trailer", ErrDamaged)
	}
	head := make([]byte, recordHead)
	if err := source(ctx, head, int64(start)); err != nil {
		return nil, err
	}
	kind, at := decodeRecordHead(head, int64(start))
	if kind != kindDirectory || at.offset+at.length != end || at.length > maxDirectory {
		return nil, fmt.Errorf("%w: bad directory", ErrDamaged)
	}
	ix := &Index{codec: codec, source: source, length: length, fingerprint: at.sum}
	directory, err := ix.read(ctx, at)
	if err != nil {
		return nil, err
	}
	if ix.totals, ix.pages, err = decodeDirectory(directory); err != nil {
		return nil, err
	}
	return ix, nil
}

func (ix *Index) read(ctx context.Context, at ref) ([]byte, error) {
	ix.mu.RLock()
	source := ix.source
	length := ix.length
	ix.mu.RUnlock()
	if length > 0 && at.offset+at.length > length {
		return nil, fmt.Errorf("%w: a record lies past the end", ErrDamaged)
	}
	data := make([]byte, at.length)
	if err := source(ctx, data, at.offset); err != nil {
		return nil, err
	}
	if Checksum(data) != at.sum {
		return nil, fmt.Errorf("%w: bad checksum at byte %d", ErrDamaged, at.offset)
	}
	return data, nil
}

// Codec names what produced the file's bytes.
func (ix *Index) Codec() string { return ix.codec }

// Totals describes the file, or, until the index is complete, its whole blocks so far.
func (ix *Index) Totals() (totals Totals, complete bool) {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return ix.totals, ix.open == nil
}

// Fingerprint tells one complete index of a file from another.
func (ix *Index) Fingerprint() uint32 {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return ix.fingerprint
}

// find returns the last page that starts early enough. The first always does.
func (ix *Index) find(ctx context.Context, early func(pageRef) bool) (*page, error) {
	ix.mu.RLock()
	if ix.open != nil && (len(ix.pages) == 0 || early(ix.open.describe(ref{}))) {
		defer ix.mu.RUnlock()
		snapshot := *ix.open // entries are only ever appended
		return &snapshot, nil
	}
	firstLate := sort.Search(len(ix.pages), func(i int) bool { return !early(ix.pages[i]) })
	number := max(firstLate-1, 0)
	at := ix.pages[number]
	ix.mu.RUnlock()
	return ix.load(ctx, number, at)
}

func (ix *Index) load(ctx context.Context, number int, at pageRef) (*page, error) {
	slot := &ix.loaded[number%len(ix.loaded)]
	if loaded := slot.Load(); loaded != nil && loaded.number == number {
		return loaded.page, nil
	}
	data, err := ix.read(ctx, at.ref)
	if err != nil {
		return nil, err
	}
	p, err := decodePage(data, at.firstBlock, at.newlinesBefore)
	if err != nil {
		return nil, err
	}
	if p.describe(at.ref) != at {
		return nil, fmt.Errorf("%w: a page disagrees with the directory", ErrDamaged)
	}
	slot.Store(&loadedPage{number, p})
	return p, nil
}

// Block returns block n, which must be within Totals.
func (ix *Index) Block(ctx context.Context, n int64) (Block, error) {
	p, err := ix.find(ctx, func(p pageRef) bool { return p.firstBlock <= n })
	if err != nil {
		return Block{}, err
	}
	return p.block(int(n - p.firstBlock)), nil
}

// BlockOfNewline returns the block that holds the n-th newline, counted from 1,
// which must be within Totals.
func (ix *Index) BlockOfNewline(ctx context.Context, n int64) (Block, error) {
	p, err := ix.find(ctx, func(p pageRef) bool { return p.newlinesBefore < n })
	if err != nil {
		return Block{}, err
	}
	i := sort.Search(len(p.blocks), func(i int) bool { return p.newlinesBefore+int64(p.blocks[i].newlines) >= n })
	return p.block(i), nil
}

// Span lies between two neighbouring checkpoints.
type Span struct {
	From Checkpoint
	To   Checkpoint // zero if From is the last checkpoint so far
}

// Span returns the span that holds the decoded offset.
func (ix *Index) Span(ctx context.Context, off int64) (Span, error) {
	p, err := ix.find(ctx, func(p pageRef) bool { return p.firstCheckpoint <= off })
	if err != nil {
		return Span{}, err
	}
	next := sort.Search(len(p.checkpoints), func(i int) bool { return p.checkpoints[i].Out > off })
	span := Span{From: p.checkpoints[next-1]}
	if next < len(p.checkpoints) {
		span.To = p.checkpoints[next]
	}
	return span, nil
}

// State loads the state of one of this index's checkpoints.
func (ix *Index) State(ctx context.Context, c Checkpoint) ([]byte, error) {
	if c.state.length == 0 {
		return nil, nil
	}
	return ix.read(ctx, c.state)
}

// eachPage visits the pages of a complete index.
func (ix *Index) eachPage(ctx context.Context, visit func(*page) error) error {
	for number, at := range ix.pages {
		p, err := ix.load(ctx, number, at)
		if err == nil {
			err = visit(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Check reads all of a complete index, to find any damage.
func (ix *Index) Check(ctx context.Context) error {
	return ix.eachPage(ctx, func(p *page) error {
		for _, c := range p.checkpoints[1:] {
			if _, err := ix.State(ctx, c); err != nil {
				return err
			}
		}
		return nil
	})
}

// Digest sums up the content that a complete index describes, wherever its
// checkpoints are.
func (ix *Index) Digest(ctx context.Context) (string, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, ix.totals)
	err := ix.eachPage(ctx, func(p *page) error {
		var entries []byte
		for i := range p.blocks {
			block := p.block(i)
			entries = binary.LittleEndian.AppendUint32(entries, block.Checksum)
			entries = binary.LittleEndian.AppendUint32(entries, uint32(block.Newlines))
		}
		hash.Write(entries)
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// File returns the bytes of a complete index, to be copied elsewhere.
func (ix *Index) File(ctx context.Context) *io.SectionReader {
	return io.NewSectionReader(sourceReader{ctx, ix.source}, 0, ix.length)
}

type sourceReader struct {
	ctx    context.Context
	source Source
}

func (r sourceReader) ReadAt(p []byte, off int64) (int, error) {
	if err := r.source(r.ctx, p, off); err != nil {
		return 0, err
	}
	return len(p), nil
}

package describe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/content/records"
	"dsfs/readers"
	"dsfs/readers/codecs"
)

// headSize is how much decoded text is kept, to find fields in.
const headSize = 3 * blockSize

// decodedLimit bounds the work on a sample that is far smaller than its content.
func decodedLimit(stored int64) int64 { return 32*stored + 16<<20 }

// measure samples a file, and fetches at most allowance. The error is
// records.ErrSampleEnd if that is too little to say anything.
func (s *survey) measure(ctx context.Context, g *group, f *file, allowance *atomic.Int64) (m measurement, err error) {
	defer fault.Recover(&err)
	if g.format.Columnar() {
		return s.measureTable(ctx, f, allowance)
	}
	t := &tally{}
	if f.raw == nil {
		m.codec = f.Info().Codec
		err = t.scan(ctx, f, allowance.Load())
	} else {
		m.codec, err = s.decode(ctx, f, allowance.Load(), t)
	}
	if err != nil {
		return m, err
	}
	scale := 1.0
	if !t.whole {
		scale = float64(f.stored) / float64(t.in)
	}
	m.size.add(float64(t.size)*scale, !t.whole && m.codec != plain)
	if !g.archives && format.CheckHead(f.path, t.head) == nil {
		m.lines.add(float64(t.lines)*scale, !t.whole)
	}
	if g.format != "" {
		if m.description, err = records.DescribeText(g.format, t); err != nil {
			m.problem = fmt.Errorf("%s: %w", f.path, err)
		}
	}
	return m, nil
}

const plain = "plain"

// tally counts decoded bytes, and keeps the first.
type tally struct {
	head        []byte
	size, lines int64
	in          int64 // the stored bytes that they came from
	whole       bool
}

func (t *tally) Write(p []byte) (int, error) {
	t.head = append(t.head, p[:min(len(p), headSize-len(t.head))]...)
	t.size += int64(len(p))
	t.lines += int64(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}

// ReadAt reads the first bytes.
func (t *tally) ReadAt(p []byte, off int64) (int, error) {
	n, err := bytes.NewReader(t.head).ReadAt(p, off)
	if err != nil && (!t.whole || int64(len(t.head)) < t.size) {
		err = records.ErrSampleEnd
	}
	return n, err
}

// scan reads a derived file whole, if all that it is made from fits the
// allowance. Nothing says how far into its inputs a part of it reaches.
func (t *tally) scan(ctx context.Context, f *file, allowance int64) error {
	if f.stored > allowance {
		return records.ErrSampleEnd
	}
	limit := decodedLimit(f.stored)
	_, err := io.Copy(t, tree.NewReader(ctx, f, 0, limit))
	t.whole = t.size < limit
	if err == nil && !t.whole {
		return records.ErrSampleEnd
	}
	return err
}

// decode counts the start of a stored file, and gives its codec's name. It runs
// the codec itself, because a scan by the engine would read ahead.
func (s *survey) decode(ctx context.Context, f *file, allowance int64, t *tally) (string, error) {
	size := min(f.stored, allowance)
	if size < min(f.stored, headSize) {
		return "", records.ErrSampleEnd
	}
	head := make([]byte, min(size, readers.HeadSize))
	if _, err := f.raw.ReadAt(ctx, head, 0, tree.Plan{Sure: min(size, headSize), Limit: min(size, headSize)}); err != nil && err != io.EOF {
		return "", err
	}
	all := codecs.All()
	i := slices.IndexFunc(all, func(c readers.Codec) bool { return c.Match(head) })
	if i < 0 {
		hasCodec := f.Info().Codec != "" && f.Info().Codec != plain
		if hasCodec || f.storedSuffix() != "" {
			// Only its name or its archive tells its codec, or it is damaged.
			err := t.scan(ctx, f, allowance)
			return f.Info().Codec, err
		}
		// Looking at its content refuses an error page that came in place of the data.
		if _, err := format.KindOf(ctx, f.File); err != nil {
			return plain, err
		}
		return plain, t.spread(ctx, f, size)
	}
	in := &storedSample{Reader: f.readRaw(ctx, 0, size), tally: t, cut: size < f.stored, limit: decodedLimit(size)}
	release := func() {}
	defer func() { release() }()
	err := all[i].Decode(in, readers.Job{Out: in, Workers: 1, Reserve: func(bytes int64) error {
		release()
		next, err := s.Workspace.Reserve(ctx, bytes)
		release = func() {}
		if err == nil {
			release = next
		}
		return err
	}})
	t.whole = err == nil
	if errors.Is(err, records.ErrSampleEnd) && t.size > 0 {
		err = nil
	}
	if err == nil && slices.ContainsFunc(all, func(c readers.Codec) bool { return c.Match(t.head[:min(len(t.head), readers.HeadSize)]) }) {
		*t = tally{}
		err = t.scan(ctx, f, allowance) // it is compressed twice
	}
	return all[i].Name(), err
}

// readRaw reads n stored bytes in one request, with no readahead.
func (f *file) readRaw(ctx context.Context, off, n int64) io.Reader {
	return io.NewSectionReader(tree.ReaderAt(ctx, f.raw, tree.Plan{Sure: off + n, Limit: off + n}), off, n)
}

// spread counts size bytes of a plain file: its start, and blocks spread evenly
// over the rest.
func (t *tally) spread(ctx context.Context, f *file, size int64) error {
	const places = 4
	count := func(off, n int64) error {
		n, err := io.Copy(t, f.readRaw(ctx, off, n))
		t.in += n
		return err
	}
	t.whole = size == f.stored
	if t.whole {
		return count(0, size)
	}
	err := count(0, headSize)
	each := (size - headSize) / places / blockSize * blockSize
	step := (f.stored - headSize) / places / blockSize * blockSize
	for i := int64(1); i <= places && err == nil; i++ {
		err = count(headSize+i*step-each, each)
	}
	return err
}

// storedSample is a codec's input and output. It notes how much input had been
// taken at each write, so that a block that is cut off does not skew the ratio.
type storedSample struct {
	io.Reader
	tally *tally
	cut   bool
	limit int64 // of decoded bytes
	taken atomic.Int64
}

func (s *storedSample) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p[:min(len(p), 4096)])
	s.taken.Add(int64(n))
	if err == io.EOF && s.cut {
		err = records.ErrSampleEnd
	}
	return n, err
}

func (s *storedSample) Write(p []byte) (int, error) {
	if s.tally.size > s.limit {
		return 0, records.ErrSampleEnd
	}
	s.tally.in = s.taken.Load()
	return s.tally.Write(p)
}

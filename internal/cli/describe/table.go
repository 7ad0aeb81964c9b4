package describe

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/records"
)

const (
	// A view of large tables is sampled by the first sampledRows of sampledTables files.
	sampledRows   = 1000
	sampledTables = 4
)

// measureTable reads the metadata of Parquet or Arrow.
func (s *survey) measureTable(ctx context.Context, f *file, allowance *atomic.Int64) (m measurement, err error) {
	input := f.File
	// Whatever stored its rows has stored its schema too.
	if f.rows == tree.Unknown {
		if input, err = f.payingFrom(allowance); err != nil {
			return m, err
		}
	}
	size := f.stored
	m.codec = plain
	if !f.isPlain() {
		if size, err = tree.Size(ctx, input); err != nil {
			return m, err
		}
		m.codec = f.Info().Codec
	}
	if m.description, err = records.Describe(ctx, tree.Wait, s.Workspace, f.path, input); err != nil {
		return m, err
	}
	m.size.add(float64(size), false)
	m.rows.add(float64(m.description.Rows), false)
	return m, nil
}

// rowSample is what a view shows of the first rows of some tables.
type rowSample struct {
	size, lines int64
	rows        int64 // of the tables, whether they passed or not
	first       tally // of one table, to find the fields in
}

// sampleRows reads the start of a few files that are views of tables.
func (s *survey) sampleRows(ctx context.Context, candidates []ranked[*file], allowance *atomic.Int64) *rowSample {
	sample := new(rowSample)
	for _, c := range candidates[:min(len(candidates), sampledTables)] {
		f := c.value
		input, rows, err := s.openTable(ctx, f, allowance)
		shown := tally{whole: true}
		if err == nil {
			err = f.view.Write(ctx, &shown, input, sampledRows)
		}
		if err != nil {
			continue // a file that is at fault is reported when it is measured
		}
		if sample.size == 0 {
			sample.first = shown
		}
		sample.size += shown.size
		sample.lines += shown.lines
		sample.rows += min(rows, sampledRows)
	}
	return sample
}

// openTable gives the table that f is a view of, and its rows.
func (s *survey) openTable(ctx context.Context, f *file, allowance *atomic.Int64) (input tree.File, rows int64, err error) {
	stored := &file{File: f.view.Stored(), raw: rawOf(f.view.Stored()), stored: f.stored}
	if input, err = stored.payingFrom(allowance); err != nil {
		return nil, 0, err
	}
	rows, err = columnar.Open(s.Workspace, input).Rows(ctx, tree.Wait)
	return input, rows, err
}

// countRows gives the rows of the table that f is a view of, so that f knows them too.
func (s *survey) countRows(ctx context.Context, f *file, allowance *atomic.Int64) (int64, error) {
	table := columnar.Open(s.Workspace, f.view.Stored())
	rows, err := table.Rows(ctx, tree.MetadataOnly)
	if !errors.Is(err, fault.ErrWouldWait) {
		return rows, err
	}
	if _, _, err := s.openTable(ctx, f, allowance); err != nil {
		return 0, err
	}
	return table.Rows(ctx, tree.Wait) // from the blocks that have just been paid for
}

// measureView applies a sample to the rows of the table that f is a view of.
func (s *survey) measureView(ctx context.Context, g *group, f *file, sample *rowSample, allowance *atomic.Int64) (m measurement, err error) {
	defer fault.Recover(&err)
	rows, err := s.countRows(ctx, f, allowance)
	if err != nil {
		return m, err
	}
	m.codec = f.Info().Codec
	lines, _, err := tree.LinesOf(ctx, f, tree.MetadataOnly)
	switch {
	case err == nil:
		m.lines.add(float64(lines), false)
	case !errors.Is(err, fault.ErrWouldWait):
		return m, err
	case sample.lines == 0:
		return m, records.ErrSampleEnd
	default:
		m.lines.add(float64(rows)*float64(sample.lines)/float64(sample.rows), true)
	}
	if sample.lines > 0 {
		m.size.add(m.lines.value*float64(sample.size)/float64(sample.lines), true)
	}
	if g.format != "" {
		if m.description, err = records.DescribeText(g.format, &sample.first); err != nil {
			m.problem = fmt.Errorf("%s: %w", f.path, err)
		}
	}
	return m, nil
}

// isPlain reports whether the file is stored as it is.
func (f *file) isPlain() bool { return f.raw != nil && f.storedSuffix() == "" }

// payingFrom gives the file in a form that fetches no more than allowance.
func (f *file) payingFrom(allowance *atomic.Int64) (tree.File, error) {
	if f.isPlain() {
		return &metered{File: f.File, f: f, allowance: allowance, paid: map[int64]bool{}}, nil
	}
	if !spend(allowance, f.stored) {
		return nil, records.ErrSampleEnd
	}
	return f.File, nil
}

func spend(allowance *atomic.Int64, bytes int64) bool {
	if allowance.Add(-bytes) < 0 {
		allowance.Add(bytes)
		return false
	}
	return true
}

// metered is a file that is stored as it is, and pays for each block that it reads.
type metered struct {
	tree.File
	f         *file
	allowance *atomic.Int64

	mu   sync.Mutex
	paid map[int64]bool
}

// ID differs from the file's, since the engine shares the work on one ID, and would
// read through whichever file it met first.
func (m *metered) ID() tree.ID {
	id := m.File.ID().Then("metered")
	id.Volatile = true
	return id
}

func (m *metered) Totals(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return tree.OnlySize(m.f.stored), nil
}

func (m *metered) ReadAt(ctx context.Context, p []byte, off int64, _ tree.Plan) (int, error) {
	end := min(off+int64(len(p)), m.f.stored)
	if !m.pay(off, end) {
		return 0, records.ErrSampleEnd
	}
	return m.f.raw.ReadAt(ctx, p, off, tree.Plan{Sure: end, Limit: end})
}

func (m *metered) pay(off, end int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var due []int64
	var cost int64
	for block := off / blockSize; block*blockSize < end; block++ {
		if !m.paid[block] {
			due = append(due, block)
			cost += min(blockSize, m.f.stored-block*blockSize)
		}
	}
	if !spend(m.allowance, cost) {
		return false
	}
	for _, block := range due {
		m.paid[block] = true
	}
	return true
}

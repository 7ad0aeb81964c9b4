package concat

import (
	"context"
	"errors"
	"io"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/readers/lines"
)

const (
	// probeSize is the step in which a section reads on to look for its end, and
	// so the most that it reads past that end.
	probeSize = 64 << 10
	// headSize is how much of an indexed parent is read that way, so that `head`
	// costs one seek. Whoever wants more pays for a second, to the end.
	headSize = 1 << 20
)

// section is a range of its parent's lines: the same bytes at other offsets.
type section struct {
	parent tree.File
	lines  Range

	mu    sync.Mutex
	known extent
}

// extent is how much of a section has been found, in the parent's offsets.
type extent struct {
	started     bool
	start, stop int64 // these bytes belong to the section
	newlines    int64 // how many LFs they hold, until complete
	complete    bool  // the section ends at stop
}

func (s *section) Slice(first, end int64) tree.File {
	return &section{parent: s.parent, lines: s.lines.Sub(Range{first, end})}
}

func (s *section) ID() tree.ID { return s.parent.ID().Then("lines/1 " + s.lines.String()) }

func (s *section) Info() tree.Info { return infoOf(s.parent) }

func (s *section) Inputs() []tree.Bytes { return tree.AsInputs(s.parent) }

func (s *section) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	return s.parent.Trace(ctx, s.lines.First+line)
}

func (s *section) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if effort == tree.Wait {
		return s.awaitTotals(ctx, wanted)
	}
	parent, err := s.parent.Totals(ctx, effort, tree.WantAll)
	totals := tree.NoTotals
	if err != nil {
		return totals, err
	}
	if parent.Lines != tree.Unknown {
		totals.Lines = s.lines.UpTo(parent.Lines).Len()
		totals.Newlines = s.lines.UpTo(parent.Newlines).Len()
	}
	x := s.found()
	wholeParent := totals.Lines == parent.Lines
	cheapToRead := effort != tree.Instant && parent.Size <= headSize
	switch {
	case x.complete:
	case totals.Lines == 0:
		x = extent{complete: true}
	case parent.Size == tree.Unknown || totals.Lines == tree.Unknown:
	case wholeParent || cheapToRead:
		x, err = s.finish(ctx)
	}
	if x.complete {
		totals.Size = x.stop - x.start
	}
	return totals, err
}

func (s *section) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if off < 0 {
		return 0, errors.New("negative offset")
	}
	x, err := s.reach(ctx, Add(off, int64(len(p))))
	if err != nil {
		return 0, err
	}
	at := Add(x.start, off)
	wanted := len(p)
	left := max(x.stop-at, 0)
	p = p[:min(int64(wanted), left)]
	if len(p) == 0 && wanted > 0 {
		return 0, io.EOF
	}
	limit := s.horizon(x)
	if plan.Limit != 0 {
		limit = min(limit, Add(x.start, plan.Limit))
	}
	sure := min(Add(x.start, plan.Sure), limit)
	n, err := s.parent.ReadAt(ctx, p, at, tree.Plan{Sure: sure, Limit: limit, Once: plan.Once})
	if err == nil && n < wanted {
		err = io.EOF
	}
	return n, err
}

func (s *section) awaitTotals(ctx context.Context, wanted tree.Want) (tree.Totals, error) {
	totals := tree.NoTotals
	if wanted.Lines() {
		lines, newlines, err := s.count(ctx)
		if err != nil {
			return tree.NoTotals, err
		}
		totals = tree.OnlyLines(lines, newlines)
	}
	if wanted.Size() {
		x, err := s.finish(ctx)
		if err != nil {
			return tree.NoTotals, err
		}
		totals.Size = x.stop - x.start
	}
	return totals, nil
}

func (s *section) LineStart(ctx context.Context, n int64) (int64, error) {
	if n == 0 {
		return 0, nil
	}
	if n >= s.lines.Len() {
		return tree.Size(ctx, s)
	}
	x, err := s.begin(ctx)
	if err != nil {
		return 0, err
	}
	off, err := s.parent.LineStart(ctx, s.lines.First+n)
	return off - x.start, err
}

func (s *section) Newlines(ctx context.Context, off int64) (int64, error) {
	if off == tree.End {
		_, newlines, err := s.count(ctx)
		return newlines, err
	}
	x, err := s.reach(ctx, off)
	if err != nil {
		return 0, err
	}
	n, err := s.parent.Newlines(ctx, min(Add(x.start, off), x.stop))
	return s.lines.UpTo(n).Len(), err
}

// count gives the section's share of the parent's lines and LFs. It needs no
// data where the parent's are known, and scans no further than the section if not.
func (s *section) count(ctx context.Context) (lines, newlines int64, err error) {
	lines, newlines, err = tree.LinesOf(ctx, s.parent, tree.PerFile)
	if errors.Is(err, fault.ErrWouldWait) {
		lines, newlines, err = s.countParentUpToEnd(ctx)
	}
	return s.lines.UpTo(lines).Len(), s.lines.UpTo(newlines).Len(), err
}

// countParentUpToEnd counts the parent's lines and LFs, but may stop where the section ends.
func (s *section) countParentUpToEnd(ctx context.Context) (lines, newlines int64, err error) {
	x, err := s.finish(ctx)
	if err != nil {
		return 0, 0, err
	}
	newlines, err = s.parent.Newlines(ctx, x.stop)
	if err != nil || newlines >= s.lines.End {
		return newlines, newlines, err
	}
	return tree.LinesOf(ctx, s.parent, tree.Wait)
}

// begin finds where the section starts.
func (s *section) begin(ctx context.Context) (extent, error) {
	x := s.found()
	if x.started {
		return x, nil
	}
	if s.lines.First > 0 {
		start, err := s.parent.LineStart(ctx, s.lines.First)
		if err != nil {
			return extent{}, err
		}
		x.start = start
		x.stop = start
	}
	x.started = true
	x.complete = s.lines.Len() == 0
	return s.learn(x), nil
}

// finish finds where the section starts and ends.
func (s *section) finish(ctx context.Context) (extent, error) {
	x, err := s.begin(ctx)
	if err != nil || x.complete {
		return x, err
	}
	if s.lines.End == tree.End {
		x.stop, err = tree.Size(ctx, s.parent)
	} else {
		x.stop, err = s.parent.LineStart(ctx, s.lines.End)
	}
	if err != nil {
		return extent{}, err
	}
	x.complete = true
	return s.learn(x), nil
}

// reach finds the first size bytes of the section, or its end if that comes
// first, without waiting for an end that lies further on.
func (s *section) reach(ctx context.Context, size int64) (extent, error) {
	x, err := s.begin(ctx)
	if err != nil || x.complete || x.stop-x.start >= size {
		return x, err
	}
	parent := tree.Known(s.parent)
	measured := parent.Size != tree.Unknown && parent.Lines != tree.Unknown
	if measured && parent.Lines <= s.lines.End {
		return s.finish(ctx)
	}
	if s.lines.End == tree.End {
		x.stop = tree.End // the parent's end is the section's
		return x, nil
	}
	if size > headSize && s.parent.Info().State == tree.Indexed {
		return s.finish(ctx)
	}
	return s.probe(ctx, x, size)
}

// probe extends x to size bytes by reading the parent and counting LFs.
func (s *section) probe(ctx context.Context, x extent, size int64) (extent, error) {
	buffer := make([]byte, probeSize)
	for !x.complete && x.stop-x.start < size {
		// Aligned steps never touch a block that lies wholly past the end.
		step := buffer[:probeSize-x.stop%probeSize]
		plan := tree.Plan{Limit: max(s.horizon(x), x.stop+int64(len(step)))}
		n, err := s.parent.ReadAt(ctx, step, x.stop, plan)
		count := int64(lines.Count(step[:n]))
		left := s.lines.Len() - x.newlines
		switch {
		case count >= left:
			n = lines.Start(step[:n], int(left))
			x.complete = true
		case err == io.EOF:
			x.complete = true
		case err != nil:
			return extent{}, err
		}
		x.stop += int64(n)
		x.newlines += count
		x = s.learn(x)
	}
	return x, nil
}

// horizon is the offset in the parent where readahead should stop. Until the
// end is found, that is half way to where the lines so far suggest it is.
func (s *section) horizon(x extent) int64 {
	if x.complete || x.stop == tree.End {
		return x.stop
	}
	meanLine := (x.stop - x.start) / (x.newlines + 1)
	return Add(x.stop, Multiply(meanLine, (s.lines.Len()-x.newlines)/2))
}

// found returns all that is known.
func (s *section) found() extent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known
}

// learn records x if it says more than is known, and returns all that is known.
func (s *section) learn(x extent) extent {
	s.mu.Lock()
	defer s.mu.Unlock()
	saysMore := x.complete || x.stop >= s.known.stop
	if saysMore && !s.known.complete {
		s.known = x
	}
	return s.known
}

// infoOf describes a view of parent, which has no stored form of its own.
func infoOf(parent tree.File) tree.Info {
	info := parent.Info()
	info.Stored = 0
	return info
}

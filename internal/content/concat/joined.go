package concat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// joinedRange is a range of the lines of a list. It is made of runs, one for each
// part from the one that holds its first line. A run that has no final LF gets one
// if the list has a later line.
type joinedRange struct {
	*list
	lines Range
	start atomic.Pointer[int] // the part of the first run
	sizes sums                // of the runs
	// edges keeps the runs that are less than their parts, by number, since
	// those remember the boundaries that they have found.
	edges sync.Map
	walks walks
}

// run is what a joined range shows of one part.
type run struct {
	*part
	lines Range     // of the part's content
	file  tree.File // those lines
}

func newJoinedRange(l *list, lines Range) *joinedRange {
	j := &joinedRange{list: l, lines: lines}
	j.sizes.count = l.counts.count
	j.sizes.measure = j.measureRun
	return j
}

func (j *joinedRange) Slice(first, end int64) tree.File {
	return newJoinedRange(j.list, j.lines.Sub(Range{first, end}))
}

func (j *joinedRange) ID() tree.ID {
	if j.lines == All {
		return j.id
	}
	return j.id.Then("lines/1 " + j.lines.String())
}

func (j *joinedRange) Info() tree.Info {
	if j.files == nil {
		return infoOf(j.like)
	}
	_, measured := j.sizes.known()
	counts, counted := j.counts.known()
	countedToEnd := before(counts, len(counts)) >= j.lines.End
	info := j.files.info
	info.State = tree.Cold
	info.Progress = float64(len(counts)) / float64(j.counts.count)
	if counted || (measured && countedToEnd) {
		info.State = tree.Indexed
		info.Progress = 1
	}
	return info
}

// Inputs gives the parts of a join that are open. Of a sequence, which may have
// thousands of slices of one file, it gives that file.
func (j *joinedRange) Inputs() []tree.Bytes {
	if j.files == nil {
		return tree.AsInputs(j.like)
	}
	var inputs []tree.Bytes
	for _, p := range j.held.Values() {
		inputs = append(inputs, p.content)
	}
	return inputs
}

func (j *joinedRange) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	line += j.lines.First
	at, err := j.locate(ctx, tree.Wait, line)
	if err != nil {
		return tree.Origin{}, err
	}
	if !at.found {
		return tree.Origin{}, fmt.Errorf("%s has no line %d", j.Info().Source, line+1)
	}
	p, err := j.part(ctx, tree.Wait, at.item)
	if err != nil {
		return tree.Origin{}, err
	}
	return p.content.Trace(ctx, line-at.base)
}

// locate finds a line of the list.
func (j *joinedRange) locate(ctx context.Context, effort tree.Effort, line int64) (place, error) {
	return j.counts.find(ctx, effort, line, j.hasLine)
}

func (j *joinedRange) firstPart(ctx context.Context, effort tree.Effort) (int, error) {
	if j.lines.First == 0 {
		return 0, nil
	}
	if j.start.Load() == nil {
		at, err := j.locate(ctx, effort, j.lines.First)
		if err != nil {
			return 0, err
		}
		j.start.Store(&at.item)
	}
	return *j.start.Load(), nil
}

// run gives the k-th run, or nil if there are not so many.
func (j *joinedRange) run(ctx context.Context, effort tree.Effort, k int) (*run, error) {
	if j.lines.Len() == 0 {
		return nil, nil
	}
	first, err := j.firstPart(ctx, effort)
	if err != nil || first+k >= j.counts.count {
		return nil, err
	}
	lines := All
	mayBeEdge := k == 0 || j.lines.End != tree.End
	if mayBeEdge {
		lines, err = j.linesOfPart(ctx, effort, first+k)
		if err != nil || lines.Len() == 0 {
			return nil, err
		}
	}
	p, err := j.part(ctx, effort, first+k)
	if err != nil {
		return nil, err
	}
	if edge, ok := j.edges.Load(k); ok && edge.(*run).part == p {
		return edge.(*run), nil
	}
	r := &run{part: p, lines: lines, file: lines.Of(p.content)}
	if lines != All {
		j.edges.Store(k, r)
	}
	return r, nil
}

// linesOfPart gives those of part i's lines that are in the range.
func (j *joinedRange) linesOfPart(ctx context.Context, effort tree.Effort, i int) (Range, error) {
	counts, err := j.counts.extend(ctx, effort, i)
	if err != nil {
		return Range{}, err
	}
	lines := j.lines.after(before(counts, i))
	endsInRange := i < len(counts) && counts[i].amount <= j.lines.End
	if endsInRange && lines.Len() > 0 {
		lines.End = tree.End
	}
	return lines, nil
}

// hasByte reports whether the k-th run has a byte n of its own.
func (j *joinedRange) hasByte(ctx context.Context, k int, n int64) (bool, error) {
	r, err := j.run(ctx, tree.Wait, k)
	if r == nil {
		return false, err
	}
	if size := tree.Known(r.file).Size; size != tree.Unknown {
		return n < size, nil
	}
	has, err := hasByte(ctx, r.file, n)
	return has, j.failed(r.part, err)
}

// runAt finds the run that holds a byte, or gives nil past the end.
func (j *joinedRange) runAt(ctx context.Context, off int64) (*run, place, error) {
	at, err := j.sizes.find(ctx, tree.Wait, off, j.hasByte)
	if err != nil || !at.found {
		return nil, at, err
	}
	r, err := j.run(ctx, tree.Wait, at.item)
	return r, at, err
}

func (j *joinedRange) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if off < 0 {
		return 0, errors.New("negative offset")
	}
	done := 0
	for done < len(p) {
		n, err := j.readRun(ctx, p[done:], Add(off, int64(done)), plan)
		done += n
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

// readRun reads from the run that holds off, until p is full or the run ends.
func (j *joinedRange) readRun(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	r, at, err := j.runAt(ctx, off)
	if err != nil {
		return 0, err
	}
	if r == nil {
		return 0, io.EOF
	}
	j.readAhead(ctx, r, at.base, off, plan)
	planInRun := tree.Plan{Sure: max(plan.Sure-at.base, 0), Once: plan.Once}
	if plan.Limit != 0 {
		planInRun.Limit = max(plan.Limit-at.base, 1)
	}
	n, err := r.file.ReadAt(ctx, p, off-at.base, planInRun)
	if n == len(p) {
		return n, nil
	}
	if err != io.EOF {
		return n, j.failed(r.part, err)
	}
	sizes, err := j.sizes.extend(ctx, tree.Wait, at.item+1)
	if err != nil {
		return n, err
	}
	if sizes[at.item].open {
		p[n] = '\n'
		n++
	}
	if off+int64(n) != sizes[at.item].amount {
		return n, j.failed(r.part, fmt.Errorf("%w: it does not have the size that it had", fault.ErrChanged))
	}
	return n, nil
}

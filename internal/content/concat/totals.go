package concat

import (
	"context"
	"errors"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// fewFiles is the most files that a join spends its caller's effort on. An effort
// is meant for one file, and `ls -l` must not read a whole corpus of small ones.
const fewFiles = 4

// Share gives the effort that each file may take when a caller allows this one for all.
func (files *Files) Share(effort tree.Effort) tree.Effort {
	if effort == tree.Wait || files.Len() <= fewFiles {
		return effort
	}
	return min(effort, tree.MetadataOnly)
}

func (j *joinedRange) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if j.files != nil {
		effort = j.files.Share(effort)
	}
	totals := tree.NoTotals
	if wanted.Lines() {
		lines, newlines, err := j.count(ctx, effort)
		if unlessWouldWait(err) != nil {
			return tree.NoTotals, err
		}
		if err == nil {
			totals = tree.OnlyLines(lines, newlines)
		}
	}
	if wanted.Size() {
		size, err := j.size(ctx, effort)
		if unlessWouldWait(err) != nil {
			return tree.NoTotals, err
		}
		if err == nil {
			totals.Size = size
		}
	}
	return totals, nil
}

func (j *joinedRange) size(ctx context.Context, effort tree.Effort) (int64, error) {
	runs := j.sizes.count
	_, measured := j.sizes.known()
	if !measured && j.lines.End != tree.End && j.lines.Len() > 0 {
		first, err := j.firstPart(ctx, effort)
		if err != nil {
			return 0, err
		}
		last, err := j.locate(ctx, effort, j.lines.End-1)
		if err != nil {
			return 0, err
		}
		runs = last.item - first + 1
		if _, err := j.sizes.extend(ctx, effort, runs); err != nil {
			return 0, err
		}
		runs++ // measuring one more finds no run, and so marks the end
	}
	sizes, err := j.sizes.extend(ctx, effort, runs)
	return before(sizes, len(sizes)), err
}

// measureRun measures the k-th run for j.sizes. There, open means that an LF is added.
func (j *joinedRange) measureRun(ctx context.Context, effort tree.Effort, k int) (term, error) {
	r, err := j.run(ctx, effort, k)
	if r == nil {
		return term{last: true}, err
	}
	size, err := tree.SizeOf(ctx, r.file, effort)
	if err != nil {
		return term{}, j.failed(r.part, err)
	}
	measured := term{amount: size, last: r.number == j.counts.count-1}
	if size == 0 || measured.last {
		return measured, nil
	}
	unterminated, endsRange, err := r.ending(ctx, effort, size)
	if err != nil {
		return term{}, j.failed(r.part, err)
	}
	measured.last = endsRange
	if unterminated {
		measured.open, err = j.followed(ctx, effort, r.number)
	}
	if measured.open {
		measured.amount++
	}
	return measured, err
}

// ending reports whether the run's last line has no LF, and whether it is the last
// line of the joined range. size is that of the run, which is not empty.
func (r *run) ending(ctx context.Context, effort tree.Effort, size int64) (unterminated, endsRange bool, err error) {
	counting := effort
	if r.lines.End == tree.End {
		counting = min(effort, tree.PerFile)
	}
	lines, newlines, err := tree.LinesOf(ctx, r.file, counting)
	if effort != tree.Wait || !errors.Is(err, fault.ErrWouldWait) {
		return lines > newlines, lines == r.lines.Len(), err
	}
	// The size of a plain file took no scan, and its last byte takes none either.
	var last [1]byte
	_, err = r.file.ReadAt(ctx, last[:], size-1, tree.Plan{Limit: size})
	if err == io.EOF {
		err = nil
	}
	return last[0] != '\n', false, err
}

func (j *joinedRange) count(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
	if j.lines.Len() == 0 {
		return 0, 0, nil
	}
	if j.lines.End != tree.End {
		// If a line follows the range, all those in it are whole.
		next, err := j.locate(ctx, effort, j.lines.End)
		if err != nil || next.found {
			return j.lines.Len(), j.lines.Len(), err
		}
	}
	counts, err := j.counts.extend(ctx, effort, j.counts.count)
	total := before(counts, len(counts))
	// Only the last part that has any lines can leave one without an LF.
	ended := total
	for i := len(counts) - 1; i >= 0 && counts[i].amount == total; i-- {
		if counts[i].open {
			ended--
		}
	}
	return j.lines.UpTo(total).Len(), j.lines.UpTo(ended).Len(), err
}

func (j *joinedRange) Newlines(ctx context.Context, off int64) (int64, error) {
	if off <= 0 {
		return 0, nil
	}
	if off != tree.End {
		r, at, err := j.runAt(ctx, off)
		if err != nil {
			return 0, err
		}
		if r != nil {
			return j.newlinesBefore(ctx, r, off-at.base)
		}
	}
	_, newlines, err := j.count(ctx, tree.Wait)
	return newlines, err
}

// newlinesBefore counts the LFs of the earlier runs, and those of r before off.
func (j *joinedRange) newlinesBefore(ctx context.Context, r *run, off int64) (int64, error) {
	counts, err := j.counts.extend(ctx, tree.Wait, r.number)
	if err != nil {
		return 0, err
	}
	earlier := max(before(counts, r.number)-j.lines.First, 0)
	inRun, err := r.file.Newlines(ctx, off)
	return earlier + inRun, j.failed(r.part, err)
}

func (j *joinedRange) LineStart(ctx context.Context, n int64) (int64, error) {
	if n <= 0 {
		return 0, nil
	}
	if n >= j.lines.Len() {
		return j.size(ctx, tree.Wait)
	}
	first, err := j.firstPart(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	at, err := j.locate(ctx, tree.Wait, j.lines.First+n)
	if err != nil {
		return 0, err
	}
	if !at.found {
		return j.size(ctx, tree.Wait)
	}
	k := at.item - first
	sizes, err := j.sizes.extend(ctx, tree.Wait, k)
	if err != nil {
		return 0, err
	}
	lineInRun := n - max(at.base-j.lines.First, 0)
	if lineInRun == 0 {
		return before(sizes, k), nil
	}
	r, err := j.run(ctx, tree.Wait, k)
	if err != nil {
		return 0, err
	}
	start, err := r.file.LineStart(ctx, lineInRun)
	return before(sizes, k) + start, j.failed(r.part, err)
}

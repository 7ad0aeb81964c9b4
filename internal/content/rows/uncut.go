package rows

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/records/jsonscan"
)

// breakMargins are how many bytes on each side of a doubtful line break are read to
// judge it. The first nearly always does, and seldom reaches into another block.
var breakMargins = []int64{8, 4 << 10, 256 << 10}

// firstLineSize is how much of a file is read to tell whether its first line is JSON.
const firstLineSize = 256 << 10

// uncut is JSON whose lines are taken for its records. Its start was seen to have a
// value on each line, which says nothing of the rest. So it judges each line break
// that is read or sought, and fails at one that stands inside a value. If the first
// line is malformed, the file is plain text, and no break is refused.
type uncut struct {
	tree.File
	source Source
	// isSound says that a census has vouched for every line. It is nil until first needed.
	isSound atomic.Pointer[bool]
	// isText says that the first line is not JSON. It is nil until a value seems to be cut.
	isText atomic.Pointer[bool]
}

// uncut gives the file such that no line of it can be part of a longer JSON value.
func (s Source) uncut() tree.File {
	_, isMade := s.File.(*made)
	if !s.isJSON() || isMade || s.File.Info().Written {
		return s.File
	}
	return &uncut{File: s.File, source: s}
}

func (u *uncut) Inputs() []tree.Bytes { return tree.AsInputs(u.File) }

// Slice gives nil, so that the ends of a range are found by LineStart.
func (u *uncut) Slice(_, _ int64) tree.File { return nil }

func (u *uncut) LineStart(ctx context.Context, n int64) (int64, error) {
	start, err := u.File.LineStart(ctx, n)
	if err != nil || start == 0 || u.needsNoCheck(ctx) {
		return start, err
	}
	return start, u.checkBreak(ctx, start-1)
}

func (u *uncut) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	n, readErr := u.File.ReadAt(ctx, p, off, plan)
	if u.needsNoCheck(ctx) {
		return n, readErr
	}
	read := jsonscan.Excerpt{Text: p[:n], StartsFile: off == 0, EndsFile: readErr == io.EOF}
	for lf := read.NextDoubt(0); lf >= 0 && !u.needsNoCheck(ctx); {
		if err := u.checkBreak(ctx, off+int64(lf)); err != nil {
			return lf, err
		}
		nextText := n - len(jsonscan.TrimSpace(read.Text[lf:]))
		lf = read.NextDoubt(nextText)
	}
	return n, readErr
}

func (u *uncut) needsNoCheck(ctx context.Context) bool {
	if isText := u.isText.Load(); isText != nil && *isText {
		return true
	}
	if known := u.isSound.Load(); known != nil {
		return *known
	}
	census, found := censusFact(u.source, Head{}).Recall(ctx, tree.MetadataOnly, u.source.Workspace, u.ID())
	isSound := found && !census.Odd
	u.isSound.Store(&isSound)
	return isSound
}

// checkBreak refuses the LF at an offset if it stands inside a value. The offset may
// also be that of the file's last byte.
func (u *uncut) checkBreak(ctx context.Context, lf int64) error {
	var place jsonscan.Break
	for _, margin := range breakMargins {
		start := max(lf-margin, 0)
		text := make([]byte, lf+1+margin-start)
		n, err := u.File.ReadAt(ctx, text, start, tree.Plan{Limit: start + int64(len(text))})
		if err != nil && err != io.EOF {
			return err
		}
		if text[lf-start] != '\n' {
			return nil
		}
		around := jsonscan.Excerpt{Text: text[:n], StartsFile: start == 0, EndsFile: err == io.EOF}
		place = around.BreakAt(int(lf - start))
		if place == jsonscan.Outside || place == jsonscan.Inside {
			break
		}
	}
	if place == jsonscan.Outside || place == jsonscan.Unseen {
		return nil
	}
	isText, err := u.startsMalformed(ctx)
	if err != nil || isText {
		return err
	}
	return u.errCut(ctx, lf)
}

func (u *uncut) startsMalformed(ctx context.Context) (bool, error) {
	if known := u.isText.Load(); known != nil {
		return *known, nil
	}
	head, err := io.ReadAll(tree.NewReader(ctx, u.File, 0, firstLineSize))
	if err != nil {
		return false, err
	}
	isText := jsonscan.StartsMalformed(head)
	u.isText.Store(&isText)
	return isText, nil
}

func (u *uncut) errCut(ctx context.Context, lf int64) error {
	line, err := u.Newlines(ctx, lf)
	if err != nil {
		return err
	}
	return concat.Blame(u.File, fmt.Errorf("line %d ends inside a JSON value: %w; put a view that names the fields first, "+
		"such as @jsonl=id,text, or rewrite the file with `jq -c .`", line+1, ErrNotByLine))
}

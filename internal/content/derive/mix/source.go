package mix

import (
	"context"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/views"
	"dsfs/internal/engine"
)

// source is an input as an endless row of draws. Draw d is place d mod lines of
// pass d / lines.
type source struct {
	workspace engine.Workspace
	file      tree.File
	lines     int64
	seed      uint64 // of the mixture
	number    int    // among the inputs, from 0
}

// inFirstPass gives those of draws that lie in one pass with the first.
func (s source) inFirstPass(draws concat.Range) concat.Range {
	left := s.lines - draws.First%s.lines
	return draws.UpTo(draws.First + left)
}

func (s source) seedAt(draw int64) uint64 { return passSeed(s.seed, s.number, draw/s.lines) }

// pass gives the lines of draws that lie in one pass. The last may lack its LF.
func (s source) pass(draws concat.Range) tree.File {
	shuffled := views.Shuffle(s.workspace, s.file, s.seedAt(draws.First))
	first := draws.First % s.lines
	return concat.Slice(shuffled, first, first+draws.Len())
}

// sizeOf gives the size of the lines of some draws, each with an LF.
func (s source) sizeOf(ctx context.Context, effort tree.Effort, draws concat.Range) (int64, error) {
	var total int64
	for draws.Len() > 0 {
		next := s.inFirstPass(draws)
		lines := s.pass(next)
		repeats := int64(1)
		if next.Len() == s.lines {
			lines = s.file // every whole pass has the input's size
			repeats = draws.Len() / s.lines
		}
		size, err := tree.SizeOf(ctx, lines, effort)
		if err != nil {
			return 0, err
		}
		count, ended, err := tree.LinesOf(ctx, lines, effort)
		if err != nil {
			return 0, err
		}
		total = concat.Add(total, concat.Multiply(repeats, size+count-ended))
		draws.First += repeats * next.Len()
	}
	return total, nil
}

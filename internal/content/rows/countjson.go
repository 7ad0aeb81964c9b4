package rows

import (
	"bytes"
	"context"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/records/jsonscan"
	"dsfs/internal/engine"
)

// progressSpacing is how much of a census an interruption can cost.
const progressSpacing = 32 << 20

// censusProgress is the census of the lines before an offset. It is stored so that
// `dsfs index` resumes a long file, as its scan does.
type censusProgress struct {
	Offset, Blank int64
	Odd           bool
}

const progressFact engine.Fact[censusProgress] = "census so far/1"

// countJSONLines takes the census of JSON Lines. It looks at the ends of each line
// and parses next to nothing, so that it keeps up with a decoder.
func (s Source) countJSONLines(ctx context.Context) (Census, error) {
	saved, _ := progressFact.Recall(ctx, tree.Instant, s.Workspace, s.File.ID())
	c := jsonCounter{census: Census{Blank: saved.Blank, Odd: saved.Odd}, lineStart: saved.Offset}
	c.isOneObject = func(start, length int64) bool { return isOneObject(ctx, s.File, start, length) }
	in := tree.NewReader(ctx, s.File, saved.Offset, tree.End)
	buffer := make([]byte, 2*chunkSize)
	for {
		n, err := io.CopyBuffer(&c, io.LimitReader(in, progressSpacing), buffer)
		if err != nil {
			return Census{}, err
		}
		if n < progressSpacing {
			break
		}
		progress := censusProgress{Offset: c.lineStart, Blank: c.census.Blank, Odd: c.census.Odd}
		progressFact.Remember(ctx, s.Workspace, s.File.ID(), progress)
	}
	if c.line.length > 0 {
		c.endLine()
	}
	var err error
	c.census.Rows, err = tree.Lines(ctx, s.File)
	return c.census, err
}

// jsonCounter is written JSON Lines. It leaves counting the rows to the file.
type jsonCounter struct {
	census    Census
	lineStart int64
	line      lineSoFar
	// isOneObject settles a line that may hold several.
	isOneObject func(start, length int64) bool
}

type lineSoFar struct {
	length int64
	// first and last are its outermost bytes that are not white space, if hasText.
	hasText     bool
	first, last byte
	// glued says that a second object may start on the line. mayBeGlued says that the
	// line so far ends with a closing and an opening brace.
	glued, mayBeGlued bool
}

func (c *jsonCounter) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		piece, after, ended := bytes.Cut(rest, []byte{'\n'})
		rest = after
		c.line.add(piece)
		if ended {
			c.endLine()
		}
	}
	return len(text), nil
}

func (l *lineSoFar) add(piece []byte) {
	text := piece
	if l.length == 0 {
		text = bytes.TrimPrefix(text, []byte(bom))
	}
	l.length += int64(len(piece))
	text = jsonscan.TrimSpace(text) // at its start only
	if len(text) == 0 {
		return
	}
	l.findGlue(text)
	if !l.hasText {
		l.hasText = true
		l.first = text[0]
	}
	text = jsonscan.TrimEnd(text)
	l.last = text[len(text)-1]
}

// findGlue looks for }{" with any spaces in it, as where objects share a line. A
// string can hold that only at its very end. text starts with no space.
func (l *lineSoFar) findGlue(text []byte) {
	previous := l.last
	for len(text) > 0 && !l.glued {
		l.glued = l.mayBeGlued && text[0] == '"'
		before, after, found := bytes.Cut(text, []byte{'{'})
		before = jsonscan.TrimEnd(before)
		if len(before) > 0 {
			previous = before[len(before)-1]
		}
		l.mayBeGlued = found && previous == '}'
		previous = '{'
		text = jsonscan.TrimSpace(after)
	}
}

func (c *jsonCounter) endLine() {
	line := c.line
	switch {
	case !line.hasText:
		c.census.Blank++
	case line.first != '{' || line.last != '}':
		c.census.Odd = true
	case line.glued && !c.census.Odd:
		c.census.Odd = !c.isOneObject(c.lineStart, line.length)
	}
	c.lineStart += line.length + 1
	c.line = lineSoFar{}
}

// isOneObject parses a line that has just been read. In doubt it is false, which
// only costs speed.
func isOneObject(ctx context.Context, f tree.File, start, length int64) bool {
	const longest = 16 << 20
	if length > longest {
		return false
	}
	line, err := io.ReadAll(tree.NewReader(ctx, f, start, start+length))
	if err != nil {
		return false
	}
	line = jsonscan.TrimSpace(bytes.TrimPrefix(line, []byte(bom)))
	end, err := jsonscan.ScanValue(line)
	return err == nil && len(jsonscan.TrimSpace(line[end:])) == 0
}

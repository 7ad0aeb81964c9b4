package rows

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/content/records/jsonscan"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// Census is what one pass over a file says about its rows. It is a stored fact, so
// a change to its fields needs a new revision in censusFact.
type Census struct {
	// Rows counts those below the header. A table is taken to have one unless its
	// first row is certainly data.
	Rows int64
	// Blank counts those of them that hold nothing, and so are no records.
	Blank int64
	// Odd says that some other row may not be exactly one record: in JSON, a line
	// that is not one object; in a table, a row of empty values, or a CR within a line.
	Odd bool
	// Escapes says that a table's escaped copy differs from the table.
	Escapes bool
}

// Records gives the number of records, and false if only reading them can tell.
func (c Census) Records() (int64, bool) { return c.Rows - c.Blank, !c.Odd }

// IsRegular reports whether each row below the header is exactly one record.
func (c Census) IsRegular() bool { return c.Blank == 0 && !c.Odd }

func censusFact(s Source, head Head) engine.Fact[Census] {
	if !s.IsTable() {
		return "census/1"
	}
	return engine.Fact[Census](fmt.Sprintf("census/1 %s %t %d", dialectName(head.Dialect), head.BareCR, head.bodyLine()))
}

// Census gives the facts about all the rows of a table or of JSON Lines, or
// fault.ErrWouldWait. Where they are not stored, it takes a pass with tree.Wait.
func (s Source) Census(ctx context.Context, effort tree.Effort) (Census, error) {
	if m := s.maker(); m != nil {
		return m.census(ctx, effort)
	}
	var head Head
	if s.IsTable() {
		var err error
		if head, err = s.Head(ctx, effort); err != nil {
			return Census{}, err
		}
	} else if s.File.Info().Written {
		lines, _, err := tree.LinesOf(ctx, s.File, effort)
		return Census{Rows: lines}, err
	}
	return s.takeCensus(ctx, effort, head)
}

func (s Source) isRegular(ctx context.Context, effort tree.Effort) (bool, error) {
	census, err := s.Census(ctx, effort)
	return census.IsRegular(), err
}

// takeCensus is Census for a file that only its bytes can tell about.
func (s Source) takeCensus(ctx context.Context, effort tree.Effort, head Head) (Census, error) {
	fact := censusFact(s, head)
	if effort >= tree.Listing && s.isSmall(ctx, effort) {
		effort = tree.Wait
	}
	return fact.Learn(ctx, effort, s.Workspace, s.File.ID(), func() (Census, error) {
		if !s.IsTable() {
			return countJSONLines(ctx, s.File)
		}
		// A table that needs its escaped copy then has that indexed by the same pass.
		if _, err := tree.Size(ctx, s.escaped(head)); err != nil {
			return Census{}, err
		}
		if census, found := fact.Recall(ctx, tree.Instant, s.Workspace, s.File.ID()); found {
			return census, nil
		}
		// That index was begun by another process.
		discard := readers.Job{Out: io.Discard, Reserve: func(int64) error { return nil }}
		return escapeTable(ctx, discard, s.File, head)
	})
}

// isSmall reports whether a pass over the file costs no more than measuring it did.
func (s Source) isSmall(ctx context.Context, effort tree.Effort) bool {
	if effort == tree.Wait {
		return false // it does not matter
	}
	_, err := tree.SizeOf(ctx, s.File, effort)
	return err == nil && engine.IsSmall(s.File)
}

// Learn finds the facts that joins and views need of the file, for `dsfs index`.
// It gives a file that they need the index of, besides the file's own, or nil.
// A file that they would refuse is no error here.
func (s Source) Learn(ctx context.Context) (tree.File, error) {
	if IsJoin(s.File) {
		return nil, nil // its files are indexed one by one
	}
	needed, err := s.learn(ctx)
	if err != nil && ctx.Err() == nil && isRefusal(err) {
		return nil, nil
	}
	return needed, err
}

func (s Source) learn(ctx context.Context) (tree.File, error) {
	if err := s.checkText(ctx); err != nil {
		return nil, err
	}
	if !s.IsTable() {
		_, err := s.textStart(ctx, tree.Wait)
		if err == nil && s.isJSON() && s.maker() == nil {
			_, err = s.Census(ctx, tree.Wait)
		}
		return nil, err
	}
	if s.maker() == nil {
		if _, err := s.Census(ctx, tree.Wait); err != nil {
			return nil, err
		}
	}
	if _, err := s.Head(ctx, tree.Wait); err != nil {
		return nil, err
	}
	t, err := s.Open(ctx, tree.Wait, true)
	if err != nil || !t.Escaped {
		return nil, err
	}
	return t.Lines, nil
}

func isRefusal(err error) bool {
	return errors.Is(err, format.ErrBinary) || errors.Is(err, ErrAmbiguous) || errors.Is(err, errLongHeader) || errors.Is(err, errLongLead)
}

// tableCounter takes the census of a table from the pieces of its rows.
type tableCounter struct {
	census  Census
	above   int64 // rows that are still to come before the first record
	bareCR  bool
	noValue [256]bool // the bytes that a row with no values is made of

	// These describe the row so far.
	started, hasValue, hasFields bool
}

func newTableCounter(head Head) *tableCounter {
	c := &tableCounter{above: head.bodyLine(), bareCR: head.BareCR}
	for _, b := range []byte{head.Delimiter, ' ', '\t', '"', '\r', '\n'} {
		c.noValue[b] = true
	}
	return c
}

func (c *tableCounter) add(piece []byte, endsRow, mayHaveCR bool) {
	c.started = true
	for i := 0; i < len(piece) && !c.hasValue; i++ {
		c.hasValue = !c.noValue[piece[i]]
		if piece[i] != '\r' && piece[i] != '\n' {
			c.hasFields = true
		}
	}
	if mayHaveCR && !c.bareCR {
		text := bytes.TrimSuffix(piece, []byte{'\n'})
		text = bytes.TrimSuffix(text, []byte{'\r'})
		if bytes.IndexByte(text, '\r') >= 0 {
			c.census.Odd = true
		}
	}
	if endsRow {
		c.endRow()
	}
}

func (c *tableCounter) endRow() {
	switch {
	case c.above > 0:
		c.above--
	case !c.hasFields:
		c.census.Rows++
		c.census.Blank++
	case !c.hasValue:
		c.census.Rows++
		c.census.Odd = true
	default:
		c.census.Rows++
	}
	c.started = false
	c.hasValue = false
	c.hasFields = false
}

func (c *tableCounter) finish() Census {
	if c.started {
		c.endRow()
	}
	return c.census
}

// countJSONLines takes the census of JSON Lines. It looks at the ends of each line
// and parses nothing, so that it keeps up with a decoder.
func countJSONLines(ctx context.Context, f tree.File) (Census, error) {
	var c jsonCounter
	_, err := io.CopyBuffer(&c, tree.NewReader(ctx, f, 0, tree.End), make([]byte, 2*chunkSize))
	if c.started {
		c.endLine()
	}
	return c.census, err
}

// jsonCounter is written JSON Lines.
type jsonCounter struct {
	census Census
	// These describe the line so far. first and last are its outermost bytes that
	// are not white space, or 0.
	started     bool
	first, last byte
}

// gluedObjects are what writers put between objects that share a line. In a string,
// the quote would have a backslash before it.
var gluedObjects = [][]byte{[]byte(`}{"`), []byte(`} {"`), []byte("}\r{")}

func (c *jsonCounter) Write(text []byte) (int, error) {
	for _, glue := range gluedObjects {
		if !c.census.Odd && bytes.Contains(text, glue) {
			c.census.Odd = true
		}
	}
	for rest := text; len(rest) > 0; {
		var line []byte
		var ended bool
		line, rest, ended = bytes.Cut(rest, []byte{'\n'})
		if !c.started {
			line = bytes.TrimPrefix(line, []byte(bom))
		}
		c.started = true
		if line = jsonscan.TrimSpace(line); len(line) > 0 {
			c.first = cmp.Or(c.first, line[0])
			line = bytes.TrimRight(line, " \t\r")
			c.last = line[len(line)-1]
		}
		if ended {
			c.endLine()
		}
	}
	return len(text), nil
}

func (c *jsonCounter) endLine() {
	c.census.Rows++
	if c.first == 0 && c.last == 0 {
		c.census.Blank++
	} else if c.first != '{' || c.last != '}' {
		c.census.Odd = true
	}
	*c = jsonCounter{census: c.census}
}

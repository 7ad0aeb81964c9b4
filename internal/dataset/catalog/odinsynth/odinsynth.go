// Package odinsynth joins the rows of the odinsynth dataset with their specs,
// as that dataset's loader does.
//
// A row, in a TSV member of an archive, starts with a rule id. The specs file
// has lines of JSON that tie ids to rules, and rules to the sentences that they
// match. The loader gathers all of that in memory. Here it is sorted on disk
// into a side table, which is built once and serves every split.
package odinsynth

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"unicode/utf8"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/derive/members"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// workingMemory covers the buffers of a join, apart from its longest row.
const workingMemory = 4 << 20

// The columns of a row.
const (
	idColumn = iota
	parentColumn
	childColumn
	negativeColumn
	stepColumn
	lengthColumn
	columns
)

// Join gives a line of JSON for each row of a whose rule id is in specs. It
// logs how many lines of specs it skipped.
func Join(e engine.Workspace, a *archive.Archive, specs tree.Opener, log *slog.Logger) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		c, err := a.Pin(ctx, effort)
		if err != nil {
			return nil, err
		}
		lines, err := specs(ctx, effort)
		if err != nil {
			return nil, err
		}
		return members.Produce(ctx, effort, e, c, func(revision int) engine.Producer {
			return engine.Producer{
				ID: c.ID().Then(fmt.Sprint("odinsynth/", revision), lines.ID()), Info: c.Info("odinsynth"), Extent: c.Extent(),
				Inputs: append(c.Inputs(), lines),
				Run: func(ctx context.Context, job readers.Job) error {
					side, err := openSideTable(ctx, e, lines, log)
					if err != nil {
						return err
					}
					return join(ctx, c, side, job)
				},
			}
		})
	}
}

// joiner is one run of the join. A checkpoint's In is the position of a
// member, and its State is the csv.Position of a row in that member.
type joiner struct {
	*concat.Writer
	side *sideTable
	rows *csv.Reader
	text []byte
}

func join(ctx context.Context, c *archive.Contents, side *sideTable, job readers.Job) error {
	var at csv.Position
	if job.From.Out > 0 {
		if _, err := binary.Decode(job.From.State, binary.LittleEndian, &at); err != nil || at.Offset < 0 || job.From.In < 0 {
			return concat.ErrCheckpoint
		}
	}
	reserve := func(row int64) error { return job.Reserve(workingMemory + 2*row) }
	if err := reserve(0); err != nil {
		return err
	}
	j := &joiner{
		Writer: concat.NewWriter(job), side: side,
		rows: csv.NewReader(nil, at, csv.Options{Delimiter: '\t', Reserve: reserve}),
	}
	for m, err := range (members.Selection{}).Walk(ctx, c, job.From.In) {
		if err != nil {
			return err
		}
		if !strings.HasSuffix(m.Path, ".tsv") {
			continue
		}
		if err := j.member(ctx, m, at); err != nil {
			return m.Fail(err)
		}
		at = csv.Position{}
	}
	return nil
}

func (j *joiner) member(ctx context.Context, m archive.Member, at csv.Position) error {
	content, err := m.Open(ctx)
	if err != nil {
		return err
	}
	for j.rows.Reset(j.Reading(ctx, content, at.Offset), at); ; at = j.rows.Next() {
		err := j.Resumable(m.At, func() []byte {
			state, _ := binary.Append(nil, binary.LittleEndian, at)
			return state
		})
		if err != nil {
			return err
		}
		row, err := j.rows.Read()
		if err == io.EOF {
			return j.Flush()
		}
		if err == nil && len(row) > 0 {
			if at.Offset == 0 {
				row[0] = bytes.TrimPrefix(row[0], []byte("\uFEFF"))
			}
			err = j.row(row)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", j.rows.Line(), err)
		}
	}
}

// row writes the record of a row, if its rule has a spec. Like the loader, it
// asks no more of the others than an id.
func (j *joiner) row(row [][]byte) error {
	for _, field := range row {
		if !utf8.Valid(field) {
			return fmt.Errorf("%w: the row is not UTF-8", fault.ErrCorrupt)
		}
	}
	id, err := integerField(row, idColumn)
	if err != nil {
		return err
	}
	found, err := j.side.find(id)
	if !found || err != nil {
		return err
	}
	step, err := integerField(row, stepColumn)
	if err != nil {
		return err
	}
	length, err := integerField(row, lengthColumn)
	if err != nil {
		return err
	}
	j.text = append(append(j.text[:0], `{"rule_id": `...), id...)
	j.text = members.AppendString(append(j.text, `, "parent": `...), row[parentColumn])
	j.text = members.AppendString(append(j.text, `, "child": `...), row[childColumn])
	j.text = members.AppendString(append(j.text, `, "negative_child": `...), row[negativeColumn])
	if _, err := j.Write(j.text); err != nil {
		return err
	}
	if err := j.side.writeSpec(j); err != nil {
		return err
	}
	_, err = fmt.Fprintf(j, `, "step": %s, "length": %s}`+"\n", step, length)
	return err
}

func integerField(row [][]byte, column int) (string, error) {
	if column >= len(row) {
		return "", fmt.Errorf("%w: the row has %d fields and needs %d", fault.ErrCorrupt, len(row), columns)
	}
	number, ok := parseInt(string(row[column]))
	if !ok {
		return "", fmt.Errorf("%w: field %d, %.40q, is not an integer", fault.ErrCorrupt, column+1, row[column])
	}
	return number, nil
}

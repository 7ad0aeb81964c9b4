package derive

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/csvrows"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// MaxMixed is the most files in one mixture.
const MaxMixed = 1000

// MixOptions describe a mixture.
type MixOptions struct {
	// Weights has one for each input. Only their ratios matter.
	Weights []float64
	Rows    int64
	Seed    uint64
	// With Header, the first line of each input is not drawn, and is shown once.
	runs.JoinOptions
}

// Validate reports options that describe no mixture.
func (o MixOptions) Validate() error {
	switch {
	case len(o.Weights) > MaxMixed:
		return fmt.Errorf("%w: at most %d files can be mixed", fault.ErrLimit, MaxMixed)
	case o.Rows <= 0:
		return errors.New("`rows` must be more than 0")
	case slices.ContainsFunc(o.Weights, func(weight float64) bool { return !(weight > 0 && weight < 1e300) }):
		return errors.New("a `weight` must be a finite number above 0")
	}
	return nil
}

// wholeWeight is what the weights are scaled to, so that choices are made with
// integers, which every machine rounds alike.
const wholeWeight = 1 << 40

// bounds gives the running totals of the scaled weights.
func (o MixOptions) bounds() []int64 {
	var sum float64
	for _, weight := range o.Weights {
		sum += weight
	}
	var bounds []int64
	var total int64
	for _, weight := range o.Weights {
		total += int64(math.Round(weight / sum * wholeWeight))
		bounds = append(bounds, total)
	}
	return bounds
}

// Mix gives Rows lines, each ended with an LF. Each comes from an input chosen
// at random by weight. An input gives all its lines in a shuffled order, then
// all again in another, and so on. Blank lines are passed over.
//
// A shuffle needs the number of lines, so an input that has no index yet is
// scanned when its first line is drawn. CSV inputs with a header give rows, not
// lines, and are all scanned first.
func Mix(w engine.Workspace, inputs []tree.Opener, options MixOptions) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		files := make([]tree.File, len(inputs))
		err := runs.InParallel(ctx, len(inputs), func(ctx context.Context, i int) (err error) {
			files[i], err = tree.Pin(ctx, effort, inputs[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		byLine := (&mixture{options, files, files}).file(w)
		if !options.Header || options.Delimiter != 0 && options.Delimiter != ',' && options.Delimiter != ';' {
			return byLine, nil
		}
		return runs.Defer(byLine, "rows/1", func(ctx context.Context, effort tree.Effort) (tree.File, error) {
			var multiline atomic.Bool
			escaped := make([]tree.File, len(files))
			err := runs.InParallel(ctx, len(files), func(ctx context.Context, i int) error {
				plain, err := csvrows.AreLines(ctx, effort, w, files[i])
				if escaped[i] = csvrows.Escape(w, files[i]); !plain {
					multiline.Store(true)
				}
				return err
			})
			if err != nil || !multiline.Load() {
				return byLine, err
			}
			return csvrows.Unescape(w, (&mixture{options, escaped, files}).file(w)), nil
		}), nil
	}
}

// mixture's checkpoints have the number of a row as In. Their State says how
// many places of each input's mixOrder have been used.
type mixture struct {
	MixOptions
	inputs  []tree.File
	sources []tree.File // the inputs, before their rows were escaped
}

func (m *mixture) file(w engine.Workspace) tree.File {
	var others []tree.ID
	info := runs.ProducedInfo(m.inputs[0], "mix")
	for _, input := range m.inputs[1:] {
		others = append(others, input.ID())
		if modified := input.Info().ModTime; modified.After(info.ModTime) {
			info.ModTime = modified
		}
	}
	if len(others) > 0 {
		info.Source += fmt.Sprintf(" and %d more", len(others))
	}
	id := m.inputs[0].ID().Then(fmt.Sprintf("mix/1 %d %d %d %s", m.bounds(), m.Rows, m.Seed, m.JoinOptions), others...)
	return w.Produce(engine.Producer{ID: id, Info: info, Inputs: tree.AsInputs(m.inputs...), Extent: m.Rows, Run: m.run})
}

// usedPlaces reads a checkpoint's State.
func (m *mixture) usedPlaces(from readers.Checkpoint) ([]int64, error) {
	used := make([]int64, len(m.inputs))
	for i := 0; i < len(used) && (from.Out != 0 || from.In != 0); i++ {
		number, n := binary.Uvarint(from.State)
		if n <= 0 || number >= tree.End/2 || from.In < 0 {
			return nil, runs.ErrCheckpoint
		}
		used[i], from.State = int64(number), from.State[n:]
	}
	return used, nil
}

func (m *mixture) run(ctx context.Context, job readers.Job) error {
	if err := job.Reserve(8 * chunkSize); err != nil {
		return err
	}
	used, err := m.usedPlaces(job.From)
	if err != nil {
		return err
	}
	state := func() (state []byte) {
		for _, places := range used {
			state = binary.AppendUvarint(state, uint64(places))
		}
		return state
	}
	out := runs.NewWriter(job)
	var first int64 // the first line that can be drawn
	if m.Header {
		first = 1
		if job.From.Out == 0 {
			if err := m.writeHeader(ctx, out); err != nil {
				return err
			}
		}
	}
	bounds, orders := m.bounds(), make([]*mixOrder, len(m.inputs))
	total, text := bounds[len(bounds)-1], bufio.NewReaderSize(nil, chunkSize)
	for row := job.From.In; row < m.Rows; row++ {
		i, _ := slices.BinarySearch(bounds, order.New(m.Seed, 0, uint64(row)).Below(total)+1)
		input := m.inputs[i]
		if orders[i] == nil {
			if err := m.checkText(ctx, i); err != nil {
				return err
			}
			lines, err := tree.Lines(ctx, input)
			if err != nil {
				return err
			}
			weight := bounds[i]
			if i > 0 {
				weight -= bounds[i-1]
			}
			orders[i] = newMixOrder(max(lines-first, 0), m.Rows/(total/weight), m.Seed, i)
		}
		for drawn, limit := false, used[i]+2*orders[i].places; !drawn; used[i]++ {
			if used[i] == limit {
				return fmt.Errorf("%s: %w: there are no lines to mix", input.Info().Source, fault.ErrCorrupt)
			}
			if line, ok := orders[i].at(used[i]); ok {
				var err error
				if drawn, err = copyLine(ctx, out, text, input, first+line); err != nil {
					return runs.Blame(input, err)
				}
			}
		}
		if err := out.Resumable(row+1, state); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (m *mixture) checkText(ctx context.Context, i int) error {
	if err := runs.CheckText(ctx, "an input of the mix", m.sources[i]); err != nil {
		return runs.Blame(m.inputs[i], err)
	}
	return nil
}

// writeHeader checks that the inputs' first lines agree, and writes one.
func (m *mixture) writeHeader(ctx context.Context, out *runs.Writer) error {
	joiner, err := NewJoiner(out, m.JoinOptions, readers.Checkpoint{})
	if err != nil {
		return err
	}
	for i, input := range m.inputs {
		if err := m.checkText(ctx, i); err != nil {
			return err
		}
		end, err := input.LineStart(ctx, 1)
		if err != nil {
			return err
		}
		if err := joiner.Append(tree.NewReader(ctx, input, 0, end), 0, nil); err != nil {
			return runs.Blame(input, err)
		}
		if !joiner.headed {
			return fmt.Errorf("%s: %w: line 1 is blank, but should be the header", input.Info().Source, fault.ErrCorrupt)
		}
	}
	if joiner.midLine {
		return out.WriteByte('\n')
	}
	return nil
}

// copyLine writes line n of input, unless it is blank. text is a spare buffer.
func copyLine(ctx context.Context, out *runs.Writer, text *bufio.Reader, input tree.File, n int64) (copied bool, err error) {
	start, err := input.LineStart(ctx, n)
	if err != nil {
		return false, err
	}
	end, err := input.LineStart(ctx, n+1)
	if err != nil {
		return false, err
	}
	text.Reset(tree.NewReader(ctx, input, start, end))
	if n == 0 {
		if _, err := runs.ReadHead(text, runs.JoinOptions{}); err != nil {
			return false, err
		}
	}
	for ; ; copied = true {
		piece, err := text.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && err != io.EOF {
			return false, err
		}
		if !copied && !more && len(bytes.TrimSpace(piece)) == 0 {
			return false, nil
		}
		ended := err == nil
		if _, err := out.Write(piece); err != nil || ended {
			return true, err
		}
		if !more {
			return true, out.WriteByte('\n')
		}
	}
}

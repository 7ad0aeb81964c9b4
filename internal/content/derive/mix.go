package derive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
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
	JoinOptions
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
// scanned when its first line is drawn.
func Mix(e *engine.Engine, inputs []tree.Opener, options MixOptions) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		files, err := pin(ctx, effort, inputs)
		if err != nil {
			return nil, err
		}
		m := &mixture{MixOptions: options, inputs: files}
		step := fmt.Sprintf("1 %d %d %d %s", options.bounds(), options.Rows, options.Seed, options.JoinOptions)
		id, info := describe("mix", step, files...)
		return e.Produce(engine.Producer{ID: id, Info: info, Inputs: tree.AsInputs(files...), Extent: options.Rows, Run: m.run}), nil
	}
}

// mixture's checkpoints have the number of a row as In. Their State says how
// many places of each input's deck have been used.
type mixture struct {
	MixOptions
	inputs []tree.File
}

func (m *mixture) run(ctx context.Context, job readers.Job) error {
	if err := job.Reserve(buffers); err != nil {
		return err
	}
	used := make([]int64, len(m.inputs))
	if _, err := takeNumbers(job.From, used); err != nil {
		return err
	}
	out := newOutput(job)
	var first int64 // the first line that can be drawn
	if m.Header {
		first = 1
		if job.From.Out == 0 {
			if err := m.writeHeader(ctx, out); err != nil {
				return err
			}
		}
	}
	bounds, decks := m.bounds(), make([]*deck, len(m.inputs))
	total, text := bounds[len(bounds)-1], bufio.NewReaderSize(nil, chunkSize)
	for row := job.From.In; row < m.Rows; row++ {
		i, _ := slices.BinarySearch(bounds, order.New(m.Seed, 0, uint64(row)).Below(total)+1)
		input := m.inputs[i]
		if decks[i] == nil {
			lines, err := input.Lines(ctx)
			if err != nil {
				return err
			}
			weight := bounds[i]
			if i > 0 {
				weight -= bounds[i-1]
			}
			decks[i] = newDeck(max(lines-first, 0), m.Rows/(total/weight), m.Seed, i)
		}
		for drawn, limit := false, used[i]+2*decks[i].places; !drawn; used[i]++ {
			if used[i] == limit {
				return fmt.Errorf("%s: %w: there are no lines to mix", input.Info().Source, fault.ErrCorrupt)
			}
			if line, ok := decks[i].at(used[i]); ok {
				var err error
				if drawn, err = copyLine(ctx, out, text, input, first+line); err != nil {
					return blame(input, err)
				}
			}
		}
		if err := out.resumable(row+1, func() []byte { return appendNumbers(nil, used...) }); err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeHeader checks that the inputs' first lines agree, and writes one.
func (m *mixture) writeHeader(ctx context.Context, out *output) error {
	joiner, err := NewJoiner(out, m.JoinOptions, readers.Checkpoint{})
	if err != nil {
		return err
	}
	for _, input := range m.inputs {
		end, err := input.LineStart(ctx, 1)
		if err != nil {
			return err
		}
		if err := joiner.Append(tree.NewReader(ctx, input, 0, end), 0, nil); err != nil {
			return blame(input, err)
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
func copyLine(ctx context.Context, out *output, text *bufio.Reader, input tree.File, n int64) (copied bool, err error) {
	start, err := input.LineStart(ctx, n)
	if err != nil {
		return false, err
	}
	end, err := input.LineStart(ctx, n+1)
	if err != nil {
		return false, err
	}
	text.Reset(tree.NewReader(ctx, input, start, end))
	if start == 0 {
		if _, err := skipBOM(text); err != nil {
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

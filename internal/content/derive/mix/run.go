package mix

import (
	"context"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// None of these affects the bytes of a mixture.
const (
	// The inputs share bufferMemory for their buffers, within these bounds.
	bufferMemory = 512 << 10
	minBuffer    = 1 << 10
	maxBuffer    = 32 << 10
	// manyInputs is the number past which those buffers shrink.
	manyInputs = bufferMemory / maxBuffer
	// An input of at most maxHeldLines that is repeated more than fewPasses times is
	// held in memory if it fits, since a file for each pass would cost more than its lines.
	maxHeldLines = 8192
	fewPasses    = 2
	// heldLineCost is the memory that a held line takes besides its bytes.
	heldLineCost = 32
)

// run writes the part. A checkpoint's In is how many of its places have been
// written, and its State holds the position of each input's reader.
func (f *part) run(ctx context.Context, job readers.Job) error {
	p, err := f.plan(ctx, tree.Wait)
	if err != nil {
		return err
	}
	places := f.places.UpTo(p.rows)
	if job.From.In < 0 || job.From.In > places.Len() {
		return concat.ErrCheckpoint
	}
	left := concat.Range{First: places.First + job.From.In, End: places.End}
	inputs, err := f.newReaders(ctx, job, p, left)
	if err != nil {
		return err
	}
	if len(inputs) > manyInputs {
		// With no scratch space, the inputs are read directly, which is slower.
		if file, err := f.workspace.Scratch(); err == nil {
			defer file.Close()
			shared := &stage{file: file, buffer: make([]byte, stageBuffer)}
			for _, input := range inputs {
				input.stage = shared
			}
		}
	}
	state := func() (state []byte) {
		for _, input := range inputs {
			state = input.position.append(state)
		}
		return state
	}
	out := concat.NewWriter(job)
	written := job.From.In
	for i := range p.inputsAt(left) {
		if err := out.Resumable(written, state); err != nil {
			return err
		}
		if err := inputs[i].copyLine(ctx, out); err != nil {
			return err
		}
		written++
	}
	size := out.Offset()
	f.size.CompareAndSwap(nil, &size) // spares the seeks, if nobody has asked yet
	return out.Flush()
}

// newReaders reserves the job's memory, and gives each input's reader for the places that are left.
func (f *part) newReaders(ctx context.Context, job readers.Job, p *plan, left concat.Range) ([]*reader, error) {
	bufferSize := min(max(bufferMemory/len(p.sources), minBuffer), maxBuffer)
	memory := int64(concat.WriterMemory + bufferSize*len(p.sources))
	if len(p.sources) > manyInputs {
		memory += stageBuffer
	}
	room := budget.Buffer.Of(f.workspace.Memory())
	whole := p.draws(f.places.UpTo(p.rows))
	state := job.From.State
	var inputs []*reader
	for i, draws := range p.draws(left) {
		r := &reader{source: p.sources[i], draws: whole[i], next: draws.First}
		r.position.anchor = r.passStart()
		if job.From.In > 0 {
			var err error
			if state, err = r.resume(state); err != nil {
				return nil, err
			}
		}
		if r.lines <= maxHeldLines && draws.Len() > fewPasses*r.lines {
			size, err := tree.Size(ctx, r.file)
			if err != nil {
				return nil, err
			}
			cost := 2*size + heldLineCost*r.lines // the input, and one pass
			if cost <= room {
				r.hold = true
				room -= cost
				memory += cost
			}
		}
		inputs = append(inputs, r)
	}
	if err := job.Reserve(memory); err != nil {
		return nil, err
	}
	for _, r := range inputs {
		r.split = lines.NewSplitter(nil, bufferSize)
	}
	return inputs, nil
}

package columnar

import (
	"encoding/binary"

	"dsfs/internal/content/columnar/column"
	"dsfs/readers"
)

const (
	// spacing is the least distance between checkpoints. They are a few bytes
	// each, so it is set by what a replay may cost.
	spacing = 1 << 20
	// extent is what a checkpoint's In rises to. It only shows progress, since
	// the number of rows is not known when a view is made.
	extent = 1 << 20
)

// A checkpoint lies between two batches. Its state is the number of the next
// row and then that batch's State, as varints.
func encodeState(b *column.Batch) []byte {
	state := binary.AppendVarint(nil, b.First)
	for _, number := range b.State {
		state = binary.AppendVarint(state, number)
	}
	return state
}

// resume moves a scan's start to a checkpoint.
func resume(scan *column.Scan, from readers.Checkpoint) error {
	if from.Out == 0 {
		return nil
	}
	var numbers []int64
	for state := from.State; len(state) > 0; {
		number, n := binary.Varint(state)
		if n <= 0 {
			return column.ErrCheckpoint
		}
		numbers = append(numbers, number)
		state = state[n:]
	}
	if len(numbers) == 0 || numbers[0] < scan.First || numbers[0] > min(scan.End, column.MaxRows) {
		return column.ErrCheckpoint
	}
	scan.First = numbers[0]
	scan.State = numbers[1:]
	return nil
}

// start describes the batch that a piece of output begins with.
type start struct {
	row, cost int64
	state     []byte
}

// marker decides where a scan marks checkpoints.
type marker struct {
	job  readers.Job
	rows column.Range // that the job will pass; End is 0 if unknown
	last int64        // Out of the last checkpoint
}

func newMarker(job readers.Job, rows column.Range) marker {
	return marker{job: job, rows: rows, last: job.From.Out}
}

// mark offers a checkpoint. Each replay has to decode its pages from their
// start, so inside large pages checkpoints lie further apart. Otherwise reading
// an indexed file from end to end would decode them many times over.
func (m *marker) mark(out int64, at *start) error {
	gap := m.job.Spacing
	if gap == 0 {
		gap = max(spacing, at.cost/2-2*spacing, 256*int64(len(at.state)))
	}
	if m.job.Mark == nil || out-m.last < gap {
		return nil
	}
	m.last = out
	in := m.job.From.In
	if m.rows.End > at.row {
		done := float64(at.row-m.rows.Start) / float64(m.rows.Size())
		in += int64(done * float64(extent-in))
	}
	return m.job.Mark(readers.Checkpoint{Out: out, In: in, State: at.state})
}

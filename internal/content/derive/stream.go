package derive

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/readers"
)

const (
	// spacing is the distance between checkpoints. They are a few bytes each, so
	// it is set by what a replay may cost.
	spacing = 1 << 20
	// buffers is the memory that any stream needs, besides a long line.
	buffers = 8 * chunkSize
	// pinners is how many inputs are opened at once. Each may cost a round trip.
	pinners = 32
)

// output is a job's writer, for streams that write a little at a time.
type output struct {
	*bufio.Writer
	job     readers.Job
	pacer   *readers.Pacer
	flushed int64
}

func newOutput(job readers.Job) *output {
	o := &output{job: job, pacer: readers.NewPacer(job, spacing, 0), flushed: job.From.Out}
	o.Writer = bufio.NewWriterSize(writerFunc(func(p []byte) (int, error) {
		o.flushed += int64(len(p))
		return job.Out.Write(p)
	}), chunkSize)
	return o
}

// resumable says that the stream could resume here from in and state, and
// reports a failure of earlier writes.
func (o *output) resumable(in int64, state func() []byte) error {
	if _, err := o.Write(nil); err != nil {
		return err
	}
	if out := o.flushed + int64(o.Buffered()); o.pacer.Due(out, in) {
		return o.job.Mark(readers.Checkpoint{Out: out, In: in, State: state()})
	}
	return nil
}

// reading gives the input from off on. Output is flushed before each read,
// which may cost a download, so that readers get what is ready and a job that
// nobody needs any more stops first.
func (o *output) reading(ctx context.Context, input tree.File, off int64) io.Reader {
	in := tree.NewReader(ctx, input, off, tree.End)
	return readerFunc(func(p []byte) (int, error) {
		if err := o.Flush(); err != nil {
			return 0, err
		}
		return in.Read(p)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// appendNumbers and takeNumbers are the encoding of a checkpoint's State.
func appendNumbers(state []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		state = binary.AppendUvarint(state, uint64(number))
	}
	return state
}

// takeNumbers leaves numbers at zero for the checkpoint that is the start.
func takeNumbers(from readers.Checkpoint, numbers []int64) (rest []byte, err error) {
	if from.Out == 0 && from.In == 0 && len(from.State) == 0 {
		return nil, nil
	}
	rest = from.State
	for i := range numbers {
		number, n := binary.Uvarint(rest)
		if n <= 0 || number >= tree.End/2 || from.In < 0 {
			return nil, errCheckpoint
		}
		numbers[i], rest = int64(number), rest[n:]
	}
	return rest, nil
}

// pin opens all the inputs.
func pin(ctx context.Context, effort tree.Effort, inputs []tree.Opener) ([]tree.File, error) {
	files := make([]tree.File, len(inputs))
	group, stop := errgroup.WithContext(ctx)
	group.SetLimit(pinners)
	for i, open := range inputs {
		if stop.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			files[i], err = open(stop, effort)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return files, ctx.Err()
}

// describe gives the identity and the description of a step applied to inputs.
func describe(name, step string, inputs ...tree.File) (tree.ID, tree.Info) {
	var others []tree.ID
	var newest time.Time
	for i, input := range inputs {
		if i > 0 {
			others = append(others, input.ID())
		}
		if modified := input.Info().ModTime; modified.After(newest) {
			newest = modified
		}
	}
	source := inputs[0].Info().Source
	if len(others) > 0 {
		source += fmt.Sprintf(" and %d more", len(others))
	}
	return inputs[0].ID().Then(name+"/"+step, others...), tree.Info{Source: source, Codec: name, ModTime: newest}
}

// Traceable is a derived file that knows where its lines come from.
type Traceable interface {
	// Trace names the source, any member, and the line there, of a line counted
	// from 1. It is called only to report a bad row, and may be slow.
	Trace(ctx context.Context, line int64) string
}

// trace names a line of input, counted from 1, for a message.
func trace(ctx context.Context, input tree.File, line int64) string {
	if derived, ok := input.(Traceable); ok {
		return derived.Trace(ctx, line)
	}
	return fmt.Sprintf("%s: line %d", input.Info().Source, line)
}

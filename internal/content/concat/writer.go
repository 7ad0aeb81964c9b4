package concat

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/readers"
)

const (
	// WriterMemory is the size of a Writer's buffer.
	WriterMemory = 32 << 10
	// spacing is the distance between a producer's checkpoints. They are a few
	// bytes each, so it is set by what a replay may cost.
	spacing = 1 << 20
)

// ErrCheckpoint is a producer's refusal of a checkpoint that it cannot have made.
var ErrCheckpoint = fmt.Errorf("%w: malformed checkpoint", fault.ErrCorrupt)

// Writer buffers what a producer writes, and marks its checkpoints. A failed
// write is reported again by every later call, so checking Resumable and Flush
// is enough.
type Writer struct {
	*bufio.Writer
	job     readers.Job
	pacer   *readers.Pacer
	flushed int64
}

// NewWriter writes a job's output.
func NewWriter(job readers.Job) *Writer {
	w := &Writer{job: job, pacer: readers.NewPacer(job, spacing, 0), flushed: job.From.Out}
	w.Writer = bufio.NewWriterSize(WriterFunc(func(p []byte) (int, error) {
		w.flushed += int64(len(p))
		return job.Out.Write(p)
	}), WriterMemory)
	return w
}

// Offset is that of the next byte, in the whole file.
func (w *Writer) Offset() int64 { return w.flushed + int64(w.Buffered()) }

// Resumable says that the producer could start again here, from a checkpoint
// with this In and State. state may be nil, and is called only if one is marked.
func (w *Writer) Resumable(in int64, state func() []byte) error {
	if _, err := w.Write(nil); err != nil || !w.pacer.Due(w.Offset(), in) {
		return err
	}
	checkpoint := readers.Checkpoint{Out: w.Offset(), In: in}
	if state != nil {
		checkpoint.State = state()
	}
	return w.job.Mark(checkpoint)
}

// Reading gives input from off on. Output is flushed before each read, which may
// cost a download, so that readers get what is ready and a job that nobody needs
// any more stops first.
func (w *Writer) Reading(ctx context.Context, input tree.Bytes, off int64) io.Reader {
	return flushingReader{w, tree.NewReader(ctx, input, off, tree.End)}
}

type flushingReader struct {
	out *Writer
	in  io.Reader
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}

// ProducedInfo describes a file that the producer called name makes of parent.
func ProducedInfo(parent tree.File, name string) tree.Info {
	info := parent.Info()
	return tree.Info{Source: info.Source, Codec: name, ModTime: info.ModTime, Written: info.Written}
}

// WriterFunc is a function as an io.Writer.
type WriterFunc func([]byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }

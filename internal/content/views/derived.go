package views

import (
	"bufio"

	"dsfs/internal/base/tree"
	"dsfs/readers"
)

const (
	// chunkSize is the unit of reading and writing. It is small because a
	// sparse view reads a chunk for every line that it jumps to.
	chunkSize = 32 << 10
	// streamMemory is what a view needs that has one input and one output.
	streamMemory = 2 * chunkSize
	// spacing is the least distance between checkpoints, which store nothing.
	spacing = 1 << 20
)

// derived is a view that the engine makes, for embedding.
type derived struct {
	tree.File
}

// Inputs gives the file that the engine indexes.
func (d derived) Inputs() []tree.Bytes { return tree.AsInputs(d.File) }

// recipeInfo describes a derived view of parent.
func recipeInfo(parent tree.File, name string) tree.Info {
	info := parent.Info()
	return tree.Info{Source: info.Source, Codec: name, ModTime: info.ModTime}
}

// output buffers what a recipe writes, and marks its checkpoints.
type output struct {
	job    readers.Job
	buffer *bufio.Writer
	pacer  *readers.Pacer
	offset int64
}

func newOutput(job readers.Job) *output {
	return &output{
		job:    job,
		buffer: bufio.NewWriterSize(job.Out, chunkSize),
		pacer:  readers.NewPacer(job, spacing, 0),
		offset: job.From.Out,
	}
}

func (o *output) Write(p []byte) (int, error) {
	o.offset += int64(len(p))
	return o.buffer.Write(p)
}

// resumable says that the recipe could start again here, knowing only in.
func (o *output) resumable(in int64) error {
	if !o.pacer.Due(o.offset, in) {
		return nil
	}
	return o.job.Mark(readers.Checkpoint{Out: o.offset, In: in})
}

func (o *output) flush() error { return o.buffer.Flush() }

var lf = []byte{'\n'}

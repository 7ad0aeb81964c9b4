// Package readers defines how bytes are decoded, with no notion of where they
// come from or where they are kept.
//
// A codec decodes from a checkpoint to the end of its input. The first pass, a
// scan, checks the format's own checksums and marks new checkpoints as it
// goes. Later passes, replays, start at one of those and are checked by the
// caller against the index instead.
package readers

import "io"

// Checkpoint is a place where decoding can resume. The zero value is the start.
// Checkpoints are stored in indexes, so a State once released stays readable.
type Checkpoint struct {
	Out   int64  // offset of the next decoded byte
	In    int64  // offset of the first input byte that resuming needs
	State []byte // whatever else the codec needs, already compressed; untrusted when read back
}

// Job is one run of a codec, or of anything else that produces a resumable stream.
type Job struct {
	// From is where to start.
	From Checkpoint
	// Out takes the decoded bytes from From.Out on, from one goroutine at a
	// time, and copies them. It blocks to pause the job and fails to end it.
	Out io.Writer
	// Mark is nil on a replay. On a scan it takes checkpoints in rising order
	// of Out, from any one goroutine, before or after the bytes around them
	// are written, and keeps State. Decoding from a marked checkpoint must be
	// right all the way to the end, and a scan resumed from it must still
	// check the format's checksums.
	Mark func(Checkpoint) error
	// Spacing, if not zero, asks for a checkpoint about every so many decoded
	// bytes whatever they cost. Zero leaves the choice to the codec.
	Spacing int64
	// Reserve declares the job's total working memory. Call it before
	// allocating, and again if the need changes. It may wait, and it refuses an
	// amount that can never be granted.
	Reserve func(bytes int64) error
	// TryReserve, if not nil, is Reserve for a larger total that the job can do
	// without. It gives false where that would cost other jobs their work.
	TryReserve func(bytes int64) bool
	// Pageable, if not nil, takes a codec's offer to do without all but keep
	// bytes of its memory while it is inside Reserve, TryReserve, Out.Write or a
	// Read of its input. It must make those calls from one goroutine, and this
	// one before them. offer is called inside them. No other goroutine may touch
	// the buffers that it gives until that call returns. They are moved to disk
	// meanwhile and come back unchanged, unless all further output is refused.
	Pageable func(keep int64, offer func() Offer)
	// Workers is how many cores the job may keep busy, at least 1.
	Workers int
	// SpareCores, if not nil, gives how many cores other jobs leave idle just now,
	// beside the one that this job runs on.
	SpareCores func() int
	// AtHand, if not nil, reports whether so many more bytes of the input, or all
	// that is left of it, can be read without a download. A codec may read those
	// ahead of its output. It is called from the goroutine that reads.
	AtHand func(bytes int) bool
}

// Offer is the reserved memory that a waiting job can do without. Whatever it
// leaves out goes on counting as in use.
type Offer struct {
	// Buffers can be moved to disk.
	Buffers [][]byte
	// Unused is how many reserved bytes hold nothing just now, such as the room
	// for a window to grow in.
	Unused int64
}

// Add offers a reservation of so many bytes, of which only the buffers are in use.
func (o *Offer) Add(reserved int64, buffers ...[]byte) {
	for _, buffer := range buffers {
		o.Buffers = append(o.Buffers, buffer)
		reserved -= int64(len(buffer))
	}
	o.Unused += max(reserved, 0)
}

// Size is the bytes that are offered in all.
func (o *Offer) Size() int64 {
	size := o.Unused
	for _, buffer := range o.Buffers {
		size += int64(len(buffer))
	}
	return size
}

// Helpers returns how many goroutines beside its own the job should keep busy just now.
func (j Job) Helpers() int {
	helpers := max(j.Workers-1, 0)
	if helpers > 0 && j.SpareCores != nil {
		return min(helpers, j.SpareCores())
	}
	return helpers
}

// Codec is a compression format. It is safe for concurrent use.
type Codec interface {
	// Name is the short name that users see, such as "zstd".
	Name() string
	// Match reports whether input that starts with head is in this format.
	// head holds HeadSize bytes, or the whole input if that is shorter.
	Match(head []byte) bool
	// Decode reads in, which starts at job.From.In, and returns nil only when
	// all of it has been decoded. Bad or cut input gives fault.ErrCorrupt.
	// Errors from in and from the job's callbacks come back recognisable by
	// errors.Is and never as ErrCorrupt. No goroutine outlives the call.
	//
	// Reading costs a download, so Decode writes what it can before it asks
	// for more, and on a replay reads ahead only over what is at hand.
	Decode(in io.Reader, job Job) error
}

// HeadSize is how many leading bytes are enough to recognise any codec.
const HeadSize = 512

package engine

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/fetch"
	"dsfs/readers"
)

const (
	decodeStep = "decoded/1"
	plainStep  = "plain/1"

	// smallInput is the most stored bytes that are decoded whole without being
	// asked: to be measured for a listing, and checked before any is served.
	smallInput = 1 << 20
)

// coded is the part of a stream that runs a codec over stored bytes.
type coded struct {
	raw       tree.Bytes
	mustMatch bool
	codec     atomic.Pointer[readers.Codec] // nil until recognised
}

// Decode returns raw as decoded by whichever codec recognises it. If none does
// it passes through, unless mustMatch is set. raw's Size must be cheap.
func (e *Engine) Decode(raw tree.Bytes, mustMatch bool) tree.File {
	return e.stream(streamKey{id: raw.ID().Then(decodeStep), mustMatch: mustMatch}, func() *stream {
		return newCoded(&coded{raw: raw, mustMatch: mustMatch})
	})
}

// DecodeAs returns raw as decoded by codec, which must give size bytes unless
// size is tree.Unknown.
func (e *Engine) DecodeAs(raw tree.Bytes, codec readers.Codec, size int64) tree.File {
	return e.stream(streamKey{id: raw.ID().Then(codec.Name() + " " + decodeStep)}, func() *stream {
		s := newCoded(&coded{raw: raw})
		s.coded.codec.Store(&codec)
		s.recipe.Size = func(context.Context, tree.Effort) (int64, error) { return size, nil }
		if size == tree.Unknown {
			s.recipe.Size = nil
		}
		return s
	})
}

// Plain returns raw as it is, with a line index that is built on demand.
func (e *Engine) Plain(raw tree.Bytes) tree.File {
	key := streamKey{id: raw.ID().Then(plainStep)}
	create := func() *stream {
		s := newCoded(&coded{raw: raw})
		s.coded.codec.Store(&passThrough)
		return s
	}
	// Millions of members pass through here, and have nothing worth sharing.
	if (&coded{raw: raw}).smallMember() {
		return e.adopt(key, create())
	}
	return e.stream(key, create)
}

func newCoded(c *coded) *stream {
	info := c.raw.Info()
	return &stream{coded: c, recipe: Producer{Inputs: []tree.Bytes{c.raw}, Info: tree.Info{Source: info.Source, Stored: info.Stored, ModTime: info.ModTime}}}
}

// size returns the size of the stored bytes.
func (c *coded) size() (size int64, known bool) {
	size = tree.Known(c.raw).Size
	return max(size, 0), size != tree.Unknown
}

func (c *coded) small() bool {
	if c == nil {
		return false
	}
	size, known := c.size()
	return known && size <= smallInput
}

func (c *coded) object() *fetch.Object {
	if c == nil {
		return nil
	}
	object, _ := c.raw.(*fetch.Object)
	return object
}

// smallMember reports whether scanning again is cheaper than an index file.
func (c *coded) smallMember() bool { return c.object() == nil && c.small() }

func (c *coded) name() string {
	if codec := c.codec.Load(); codec != nil {
		return (*codec).Name()
	}
	return ""
}

func (c *coded) isPlain() bool { return c != nil && c.codec.Load() == &passThrough }

// recognise reads the first bytes to find the codec, unless that is known.
func (s *stream) recognise(ctx context.Context) error {
	c := s.coded
	if c == nil || c.codec.Load() != nil {
		return nil
	}
	size, known := c.size()
	effort, object := effortOf(ctx), c.object()
	if effort != tree.Wait && (!known || size > 0) && (effort == tree.Instant || object == nil || !object.Local()) {
		return fault.ErrWouldWait
	}
	head := make([]byte, readers.HeadSize)
	var plan tree.Plan
	if known && size <= smallInput {
		plan.Sure = size
	}
	n, err := c.raw.ReadAt(withEffort(ctx, tree.Wait), head, 0, plan)
	if err != nil && err != io.EOF {
		return s.noteFailure(err)
	}
	for i, codec := range s.engine.options.Codecs {
		if codec.Match(head[:n]) {
			c.codec.Store(&s.engine.options.Codecs[i])
			return nil
		}
	}
	if c.mustMatch && n > 0 {
		return s.noteFailure(fmt.Errorf("%s: %w: its name says that it is compressed, but it is in no known format (it starts with %q)",
			s.recipe.Info.Source, fault.ErrCorrupt, head[:min(n, 16)]))
	}
	c.codec.Store(&passThrough)
	return nil
}

// recall takes the codec's name from an index, which saves fetching the first bytes.
func (s *stream) recall(name string) {
	c := s.coded
	if c == nil {
		return
	}
	if name == passThrough.Name() && !c.mustMatch {
		c.codec.CompareAndSwap(nil, &passThrough)
	}
	for i, codec := range s.engine.options.Codecs {
		if codec.Name() == name {
			c.codec.CompareAndSwap(nil, &s.engine.options.Codecs[i])
		}
	}
}

// decode runs the stream's codec for j.
func (j *job) decode(ctx context.Context, work readers.Job) error {
	s := j.stream
	if err := s.recognise(ctx); err != nil {
		return err
	}
	in := &input{ctx: ctx, job: j, off: work.From.In}
	j.takeTurn(in)
	if j.writer != nil || j.hasTurn {
		// A goroutine changes threads, and so cores, whenever it is preempted,
		// and then has to bring its window into another cache.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	err := (*s.coded.codec.Load()).Decode(in, work)
	if err != nil && in.err == nil && j.stopped == nil {
		err = fmt.Errorf("%s: %w", s.recipe.Info.Source, err)
	}
	return err
}

// input reads a job's stored bytes, telling the layer below how far it will go.
type input struct {
	ctx context.Context
	job *job
	off int64
	err error
}

func (in *input) Read(p []byte) (int, error) {
	// The rest of this block is at hand, while the next may cost a download.
	p = p[:min(int64(len(p)), blockSize-in.off%blockSize)]
	n, err := in.job.stream.coded.raw.ReadAt(in.ctx, p, in.off, in.plan())
	in.off += int64(n)
	in.job.consumed.Store(in.off)
	if err != io.EOF {
		in.err = err
	} else if n > 0 {
		err = nil
	}
	return n, err
}

// plan guesses where a replay's goal lies in the input, from the checkpoints
// around it, so that a seek takes one request and little more than it needs.
func (in *input) plan() tree.Plan {
	j := in.job
	j.stream.mu.Lock()
	goal, toEnd := j.goal, j.toEnd
	j.stream.mu.Unlock()
	from, to := j.route.From, j.route.until
	switch {
	case toEnd:
		return tree.Plan{Sure: tree.End}
	case j.writer != nil || to.Out <= from.Out:
		return tree.Plan{}
	}
	share := min(float64(goal*blockSize-from.Out)/float64(to.Out-from.Out), 1)
	guess := from.In + int64(share*float64(to.In-from.In))
	if !j.stream.coded.isPlain() {
		guess = min(guess+(guess-from.In)/32+blockSize/2, to.In+blockSize/2)
		// A short span is likely to be one block of the codec's, which is read whole.
		if first := j.route.To.In; first-from.In < 4*blockSize {
			guess = max(guess, first+readers.HeadSize)
		}
	}
	if in.off >= guess {
		guess = in.off + (in.off-from.In)/8 + blockSize
	}
	return tree.Plan{Sure: guess, Limit: guess}
}

var passThrough readers.Codec = plain{}

// plain is the codec of bytes that are not encoded. Every block is a checkpoint.
type plain struct{}

func (plain) Name() string      { return "plain" }
func (plain) Match([]byte) bool { return true }

func (plain) Decode(in io.Reader, job readers.Job) error {
	if err := job.Reserve(blockSize); err != nil {
		return err
	}
	buffer := packBuffers.Get().(*packBuffer)
	defer packBuffers.Put(buffer)
	for off := job.From.In; ; off += blockSize {
		if job.Mark != nil && off > 0 {
			if err := job.Mark(readers.Checkpoint{Out: off, In: off}); err != nil {
				return err
			}
		}
		if n, err := io.CopyBuffer(job.Out, io.LimitReader(in, blockSize), buffer[:]); err != nil || n < blockSize {
			return err
		}
	}
}

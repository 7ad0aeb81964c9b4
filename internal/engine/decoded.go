package engine

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/scheduler"
	"dsfs/readers"
)

const (
	decodeStep = "decoded/1"
	plainStep  = "plain/1"

	// smallInput is the most stored bytes that are decoded whole without being
	// asked: to be measured for a listing, and checked before any is served.
	smallInput = 1 << 20
	// tinyInput is the size below which the 4 KiB of an index file would be more
	// than a hundredth of the object.
	tinyInput = 400 << 10
	// streamSlop is how far out of order the kernel may put one program's reads.
	streamSlop = 2 << 20
)

// decodedFile is the output of a codec over stored bytes.
type decodedFile struct {
	file
	raw    tree.Bytes
	stored int64                         // raw's size, or tree.Unknown
	chosen atomic.Pointer[readers.Codec] // nil until recognized
	stream cache.Stream
}

// Decode returns raw as decoded by whichever codec recognizes it. If none does
// it passes through.
func (e *Engine) Decode(raw tree.Bytes) tree.File {
	id := raw.ID().Then(decodeStep)
	return getOrCreate(e, e.decoded, id, func() *decodedFile { return e.newDecoded(id, raw, nil) })
}

// DecodeAs returns raw as decoded by codec, which must give size bytes unless
// size is tree.Unknown.
func (e *Engine) DecodeAs(raw tree.Bytes, codec readers.Codec, size int64) tree.File {
	id := raw.ID().Then(codec.Name() + " " + decodeStep)
	return getOrCreate(e, e.decoded, id, func() *decodedFile {
		d := e.newDecoded(id, raw, &codec)
		if size != tree.Unknown {
			d.producer.Totals = func(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
				return tree.OnlySize(size), nil
			}
		}
		return d
	})
}

// Plain returns raw as it is, with a line index that is built on demand.
func (e *Engine) Plain(raw tree.Bytes) tree.File {
	d := e.newDecoded(raw.ID().Then(plainStep), raw, &passThrough)
	if d.storage == nothing {
		return d // millions of members pass through here, and have nothing worth sharing
	}
	return getOrCreate(e, e.decoded, d.ID(), func() *decodedFile { return d })
}

func (e *Engine) newDecoded(id tree.ID, raw tree.Bytes, codec *readers.Codec) *decodedFile {
	d := &decodedFile{raw: raw, stored: tree.Known(raw).Size}
	info := raw.Info()
	d.chosen.Store(codec)
	d.init(e, Producer{
		ID: id, Info: tree.Info{Source: info.Source, Stored: info.Stored, ModTime: info.ModTime},
		Inputs: []tree.Bytes{raw}, Extent: d.stored, Run: d.run,
	}, d)
	switch {
	case !d.small():
	case d.object() == nil:
		d.storage = nothing
	case d.stored <= tinyInput:
		d.storage = rowIfShort
	}
	return d
}

// IsSmall reports whether stored bytes are so few that they are decoded whole
// whenever they are read, or measured with tree.Listing.
func IsSmall(raw tree.Bytes) bool { return isSmall(tree.Known(raw).Size) }

func isSmall(stored int64) bool { return stored != tree.Unknown && stored <= smallInput }

func (d *decodedFile) small() bool { return isSmall(d.stored) }

// object returns the input if it is a whole stored object.
func (d *decodedFile) object() *fetch.Object {
	object, _ := d.raw.(*fetch.Object)
	return object
}

// knownCodec returns the codec if it has been recognized, or an index names it.
func (d *decodedFile) knownCodec() readers.Codec {
	if d.chosen.Load() == nil {
		if ix := d.completeIndex(); ix != nil {
			d.choose(func(codec readers.Codec) bool { return codec.Name() == ix.Codec() })
		}
	}
	if codec := d.chosen.Load(); codec != nil {
		return *codec
	}
	return nil
}

func (d *decodedFile) choose(match func(readers.Codec) bool) {
	for i, codec := range d.engine.options.Codecs {
		if match(codec) {
			d.chosen.CompareAndSwap(nil, &d.engine.options.Codecs[i])
		}
	}
	if match(passThrough) {
		d.chosen.CompareAndSwap(nil, &passThrough)
	}
}

// recognize reads the first bytes to find the codec, unless that is known.
func (d *decodedFile) recognize(ctx context.Context) (readers.Codec, error) {
	if codec := d.knownCodec(); codec != nil {
		return codec, d.err()
	}
	head := make([]byte, readers.HeadSize)
	var plan tree.Plan
	if d.small() {
		plan.Sure = d.stored
	}
	n, err := d.readRaw(ctx, head, 0, plan)
	if err != nil && err != io.EOF {
		return nil, err
	}
	d.choose(func(codec readers.Codec) bool { return codec.Match(head[:n]) })
	return d.knownCodec(), nil
}

// readRaw reads stored bytes outside a job of this file's.
func (d *decodedFile) readRaw(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	defer scheduler.Waiting(ctx, nil)()
	n, err := d.raw.ReadAt(ctx, p, off, plan)
	return n, d.fail(err)
}

func (d *decodedFile) isPlain() bool { return d.chosen.Load() == &passThrough }

func (d *decodedFile) codec(ctx context.Context) (string, error) {
	codec, err := d.recognize(ctx)
	if err != nil {
		return "", err
	}
	return codec.Name(), nil
}

func (d *decodedFile) bounded() bool { return true }

func (d *decodedFile) Info() tree.Info {
	info := d.file.Info()
	if codec := d.knownCodec(); codec != nil {
		info.Codec = codec.Name()
	}
	return info
}

func (d *decodedFile) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if effort != tree.Instant {
		d.recallPlain(ctx, effort)
	}
	if effort == tree.Wait {
		return d.awaitTotals(ctx, wanted)
	}
	totals, err := d.file.Totals(ctx, effort, wanted)
	if err != nil {
		return totals, err
	}
	counted := totals.Lines != tree.Unknown
	if !counted && effort >= tree.Listing && d.small() {
		return d.measure(ctx)
	}
	worthRecognizing := !counted || effort >= tree.PerFile
	if worthRecognizing && d.isCheapToRecognize(effort) {
		_, err = d.recognize(ctx)
	}
	if d.isPlain() && d.stored != tree.Unknown {
		totals.Size = d.stored
	}
	return totals, err
}

// isCheapToRecognize reports whether effort allows a look at the first bytes.
func (d *decodedFile) isCheapToRecognize(effort tree.Effort) bool {
	if d.stored == 0 {
		return true
	}
	object := d.object()
	return effort != tree.Instant && object != nil && object.Local()
}

// awaitTotals scans the file, unless it proves to be plain and only its size is wanted.
func (d *decodedFile) awaitTotals(ctx context.Context, wanted tree.Want) (tree.Totals, error) {
	if wanted.Lines() {
		return d.file.Totals(ctx, tree.Wait, wanted)
	}
	if !d.isPlain() && d.producer.Totals == nil {
		totals, err := d.savedTotals(ctx, tree.Wait)
		if totals == nil && err == nil {
			_, err = d.recognize(ctx)
		}
		if err != nil {
			return tree.NoTotals, err
		}
	}
	if d.isPlain() && d.err() == nil {
		return d.raw.Totals(ctx, tree.Wait, wanted)
	}
	return d.file.Totals(ctx, tree.Wait, wanted)
}

func (d *decodedFile) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if err := d.beginRead(ctx); err != nil {
		return 0, err
	}
	d.mu.Lock()
	searched := !d.searched.IsZero()
	d.mu.Unlock()
	if !searched {
		if err := d.search(ctx, tree.Wait); err != nil {
			return 0, err
		}
	}
	if _, err := d.recognize(ctx); err != nil {
		return 0, err
	}
	if d.isPlain() {
		return d.readPlain(ctx, p, off, plan)
	}
	if d.small() && d.completeIndex() == nil {
		if _, err := d.complete(ctx); err != nil {
			return 0, err
		}
	}
	if d.streamable() && d.stream.Read(off, off+int64(len(p)), streamSlop) {
		plan.Once = true
	}
	return d.file.ReadAt(ctx, p, off, plan)
}

// streamable reports whether the output is too large to stay in memory, and can be
// made again without a request.
func (d *decodedFile) streamable() bool {
	object := d.object()
	return object != nil && object.Streamable()
}

// run is the file's Producer.Run.
func (d *decodedFile) run(ctx context.Context, work readers.Job) error {
	codec, err := d.recognize(ctx)
	if err != nil {
		return err
	}
	in := &input{ctx: ctx, file: d, job: jobOf(ctx), off: work.From.In}
	in.job.streamable = d.streamable()
	work.Pageable = in.pageable
	work.AtHand = in.atHand
	if in.job.isLong() {
		work.Workers = d.engine.cores
	}
	release := in.awaitDecodeSlot()
	if release != nil {
		defer release()
	}
	longScan := work.Mark != nil && !d.isPlain() && !d.small()
	if longScan || release != nil {
		// A goroutine changes threads, and so cores, whenever it is preempted,
		// and then has to bring its window into another cache.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	err = codec.Decode(in, work)
	if err != nil && in.err == nil {
		err = fmt.Errorf("%s: %w", d.source(), err)
	}
	return err
}

package format

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// A file's layout comes from the first of three sources that has it:
//
//   - a note, which is a stored result of an earlier look;
//   - the totals of an indexed file, where only an ordinary file could have them;
//   - a look at the first bytes.
//
// A read of the first bytes simply looks. A note is stored only where the
// totals would leave a question open.

const (
	plainCodec = "plain"
	// smallFile is the most stored bytes that the engine measures for a listing.
	// A larger file is no pointer, and no error message.
	smallFile = 1 << 20
)

// resolution is a file's layout, and the content that follows from it.
type resolution struct {
	layout
	content tree.File
	// inferred says that the layout took no look, and so nothing is known of its kind.
	inferred bool
}

// LastLayout remembers the layout of the latest version of one object. It holds
// on to none of the engine's files. The zero value is ready for use.
type LastLayout struct{ known atomic.Pointer[knownLayout] }

type knownLayout struct {
	layout
	id              tree.ID
	inferred, noted bool
}

func (f *file) remember() {
	if r := f.resolved.Load(); f.last != nil {
		f.last.known.Store(&knownLayout{r.layout, f.id, r.inferred, f.noted.Load()})
	}
}

func (f *file) adopt(l layout, inferred bool) tree.File {
	r := &resolution{l, f.decoded(l), inferred}
	f.resolved.Store(r)
	f.remember()
	return r.content
}

func (f *file) stored() int64 { return tree.Known(f.raw).Size }

// notable reports whether the file is worth a note. Archives have millions of small members.
func (f *file) notable() bool { return !f.id.Volatile && (!f.Member || f.stored() > smallFile) }

// identify gives an indexed file that is compressed several times an ID of its
// own. Indexes under outer's ID may have been made from outer's bytes.
func (f *file) identify(ctx context.Context, effort tree.Effort) error {
	if f.asStored || !f.notable() || f.id != f.outer.ID() {
		return nil
	}
	lookUp := min(effort, tree.MetadataOnly)
	if f.stored() <= smallFile {
		lookUp = tree.Instant // anything more would fetch it
	}
	// A failure is left for the first use to report.
	totals, _ := f.outer.Totals(ctx, lookUp, tree.WantAll)
	if totals.Lines == tree.Unknown || totals.Size == f.stored() || f.ordinary(totals) {
		return nil
	}
	if _, err := f.resolve(ctx, effort); errors.Is(err, fault.ErrWouldWait) {
		return err
	}
	f.id = f.content().ID()
	return nil
}

func (f *file) resolveToRead(ctx context.Context, off int64) (tree.File, error) {
	if r := f.resolved.Load(); r != nil {
		return r.content, nil
	}
	if off < 32*HeadSize {
		return f.look(ctx)
	}
	if content, _, err := f.recall(ctx, tree.MetadataOnly); content != nil || err != nil {
		return content, err
	}
	return f.look(ctx)
}

// resolve gives the content, or fault.ErrWouldWait.
func (f *file) resolve(ctx context.Context, effort tree.Effort) (tree.File, error) {
	content, totals, err := f.recall(ctx, min(effort, tree.PerFile))
	switch {
	case content != nil || err != nil:
		return content, err
	// A size is known either from the first bytes, which are then at hand, or from
	// an index, and then one look leaves a note.
	case effort == tree.Wait, effort != tree.Instant && (f.stored() <= smallFile || totals.Size != tree.Unknown):
		return f.look(ctx)
	}
	return nil, fault.ErrWouldWait
}

// recall gives the content if that takes no look, and otherwise outer's totals.
func (f *file) recall(ctx context.Context, effort tree.Effort) (tree.File, tree.Totals, error) {
	if r := f.resolved.Load(); r != nil {
		return r.content, tree.NoTotals, nil
	}
	if l, ok := f.readNote(ctx, min(effort, tree.MetadataOnly)); ok {
		return f.adopt(l, false), tree.NoTotals, nil
	}
	if f.Plain {
		return f.adopt(layout{}, true), tree.NoTotals, nil
	}
	totals, err := f.outer.Totals(ctx, tree.Instant, tree.WantAll)
	if err == nil && totals.Lines == tree.Unknown && effort != tree.Instant {
		totals, err = f.outer.Totals(ctx, effort, tree.WantAll)
		if f.stored() <= smallFile && f.outer.Info().Codec != "" {
			return nil, totals, err // it has just been measured, so a look is free
		}
	}
	if err == nil && f.ordinary(totals) {
		return f.adopt(layout{}, true), totals, nil
	}
	return nil, totals, err
}

// ordinary reports whether outer's totals rule out a stand-in and a second codec.
func (f *file) ordinary(t tree.Totals) bool {
	stored := f.stored()
	large := stored > smallFile
	switch {
	case t.Size == 0:
		return true
	case f.asStored:
		return large && !f.rulesOutPage()
	case t.Lines == tree.Unknown:
		return false
	case f.claim.Archive():
		return large && t.Size%512 == 0 && !naming.Rare(f.Name)
	case t.Size == stored:
		return large && f.claim == naming.Plain && f.whole == "" && !f.rulesOutPage()
	case !large && f.claim == naming.Plain:
		return false // a server may have compressed its own page
	}
	// Compressed data seldom ends with an LF, and as a rule it shrinks little and has
	// one LF in 256 bytes. That of repetitive text strays from both, the further from
	// the second the more it shrinks.
	shrinksLikeText := t.Size >= 2*stored && t.Size <= 12*stored
	unlikeNoise := t.Newlines > t.Size/64 || t.Newlines < t.Size/2048
	return t.Lines == t.Newlines && shrinksLikeText && unlikeNoise
}

func (f *file) look(ctx context.Context) (tree.File, error) {
	l, err := f.inspect(ctx)
	if err != nil {
		return nil, err
	}
	content := f.adopt(l, false)
	if l.rare+l.nested > 0 { // at once, since outer's totals could mislead
		f.saveNote(ctx)
	}
	return content, nil
}

// note is a file whose size is one more than the number of f's layout. The
// engine stores that as a row of a summary.
func (f *file) note() tree.File {
	info := f.raw.Info()
	return f.engine.Produce(engine.Producer{
		ID:     f.outer.ID().Then(fmt.Sprintf("layout/1 %q %q", suffixOf(f.shown), f.Name[len(f.shown):])),
		Info:   tree.Info{Source: info.Source, Codec: "layout", ModTime: info.ModTime},
		Inputs: []tree.Bytes{f.raw},
		Run: func(ctx context.Context, job readers.Job) (err error) {
			var l layout
			if r := f.resolved.Load(); r != nil && !r.inferred {
				l = r.layout
			} else if l, err = f.inspect(ctx); err != nil {
				return err
			}
			_, err = job.Out.Write(make([]byte, 1+l.number()))
			return err
		},
	})
}

func (f *file) readNote(ctx context.Context, effort tree.Effort) (layout, bool) {
	if !f.notable() {
		return layout{}, false
	}
	totals, err := f.note().Totals(ctx, effort, tree.WantAll)
	l, ok := layoutOf(int(totals.Size) - 1)
	if err != nil || !ok {
		return layout{}, false
	}
	f.noted.Store(true)
	return l, true
}

// saveNote stores what a look found, unless the totals and the name say it all.
func (f *file) saveNote(ctx context.Context) {
	r := f.resolved.Load()
	if f.noted.Load() || r.inferred || !f.notable() {
		return
	}
	named := r.kind == nil && naming.Text(f.shown) || f.claim.Archive() || TextByName(f.shown) != nil
	if r.rare+r.nested == 0 && named && f.ordinary(tree.Known(f.outer)) {
		return
	}
	// Without the note, the next process looks again.
	_, err := tree.Size(ctx, f.note())
	f.noted.Store(err == nil)
	f.remember()
}

// kind gives the kind of the content, or nil for text. It takes the word of a
// name that says text for an indexed file that has no note.
func (f *file) kind(ctx context.Context, name string) (*kind, error) {
	if _, err := f.resolve(ctx, tree.Wait); err != nil {
		return nil, f.explain(err)
	}
	r := f.resolved.Load()
	if !r.inferred || naming.Text(name) {
		return r.kind, nil
	}
	if _, err := f.look(ctx); err != nil {
		return nil, f.explain(err)
	}
	f.saveNote(ctx)
	return f.resolved.Load().kind, nil
}

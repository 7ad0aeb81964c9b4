package gzip

import (
	"cmp"
	"sync"

	"dsfs/readers"
)

const (
	// A seek decodes half a span on average, which at this spacing is under a
	// millisecond. On prose, the share of the input allows about that.
	spacing = 1 << 20
	// stateShare leaves room for the rest of an index within 1.5% of the object.
	stateShare = 0.013
)

var drafts = sync.Pool{New: func() any { return new(draft) }}

// schedule sets the next pause, which is also the next chance of a checkpoint.
func (d *decoder) schedule() {
	d.pause = windowSize + chunkSize
	if every := d.job.Spacing; every > 0 && d.scanning() {
		d.pause = d.head + int(min(every-d.decoded()%every, int64(d.pause-d.head)))
	}
}

// floor is the lowest index of out from which the fast loop may copy. Matches
// into a draft's window are left to the careful loop, which notes them.
func (d *decoder) floor() int {
	if d.draft != nil {
		return d.index(d.draft.at.Out)
	}
	return d.index(d.memberStart)
}

// markMember offers a checkpoint at the start of a member.
func (d *decoder) markMember() error {
	if !d.pacer.Due(d.decoded(), d.consumed()) {
		return nil
	}
	d.pacer.Paid(0)
	return d.job.Mark(readers.Checkpoint{Out: d.decoded(), In: d.consumed()})
}

// markInside offers a checkpoint between two symbols.
func (d *decoder) markInside() error {
	if d.draft != nil {
		if d.decoded()-d.draft.at.Out < windowSize {
			return nil
		}
		if err := d.finishDraft(); err != nil {
			return err
		}
	}
	// Among short members, a free checkpoint is about to come.
	longMember := min(cmp.Or(d.job.Spacing, chunkSize), chunkSize)
	long := d.decoded()-d.memberStart >= longMember
	if long && d.pacer.Due(d.decoded(), d.consumed()) {
		d.draft = drafts.Get().(*draft)
		d.draft.begin(d)
	}
	return nil
}

// finishDraft marks the draft, if any, once no match can reach its window.
func (d *decoder) finishDraft() error {
	if d.draft == nil {
		return nil
	}
	mark, err := d.draft.finish()
	drafts.Put(d.draft)
	d.draft = nil
	if err != nil {
		return err
	}
	d.pacer.Paid(len(mark.State))
	return d.job.Mark(mark)
}

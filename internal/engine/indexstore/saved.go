package indexstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// maxRecheck is the largest index that Recheck reads across a network. Damage
// in a larger one is for Verify to find.
const maxRecheck = 16 << 20

// Saved is a complete index. Any failure to read it, an outage of its store
// included, wraps index.ErrDamaged and comes within a bounded time.
type Saved struct {
	*index.Index
	chain   *Chain
	file    File
	place   place // nil if only this process has it
	rowOnly bool  // its totals are all that is stored
	err     error // why it could not be stored
}

// refusal is the memory of an unfit index. The zero refusal only says that a
// failure to open it has been logged.
type refusal struct {
	fingerprint uint32
	damaged     bool
	at          time.Time
}

func (c *Chain) refused(where string, ix *index.Index) bool {
	r, ok := c.refusals.Get(where)
	if !ok || r.fingerprint != ix.Fingerprint() {
		return false
	}
	return r.damaged || time.Since(r.at) < RetryAfter
}

// isDamage tells an error that proves stored bytes wrong from a failure to get them.
func isDamage(err error) bool {
	return errors.Is(err, index.ErrDamaged) && !errors.Is(err, index.ErrUnreadable)
}

// Refuse stops Find from offering this index: for good if cause shows that it
// is damaged, and otherwise for a while, unless it is Private. A damaged one in
// the cache folder is deleted.
func (s *Saved) Refuse(ctx context.Context, cause error) {
	if s.place == nil {
		return
	}
	damaged := isDamage(cause)
	if s.file.Private && !damaged {
		return
	}
	s.chain.logIgnored(s.file, s.place, cause)
	if damaged {
		gone := s.place.discard(ctx, s.file, s.Fingerprint())
		if gone {
			return
		}
	}
	s.chain.refusals.Add(s.place.where(s.file.ID), refusal{s.Fingerprint(), damaged, time.Now()})
}

// Recheck reads the whole index to find any damage, unless it is large and
// across a network.
func (s *Saved) Recheck(ctx context.Context) error {
	if store, ok := s.place.(*remote); ok && !store.near && s.File(ctx).Size() > maxRecheck {
		return nil
	}
	return s.Check(ctx)
}

// Begin starts an index that Finish will save. With resume, it goes on from
// what an earlier scan left.
func (c *Chain) Begin(f File, codec string, resume bool) *index.Writer {
	if c.local == nil || f.ID.Volatile {
		return c.BeginUnsaved(f, codec)
	}
	begin := index.Create
	if resume {
		begin = index.Resume
	}
	w := begin(c.local.where(f.ID), f.identity(), codec, c.Scratch)
	if !f.Private {
		w.MakeEvictable(c.local.charge)
	}
	return w
}

// BeginUnsaved starts an index of which Finish will save nothing, not even a row.
func (c *Chain) BeginUnsaved(f File, codec string) *index.Writer {
	return index.Create("", f.identity(), codec, c.Scratch)
}

// Finish completes w with the file's last block and saves it in the cache
// folder, where it may be evicted unless it is Private. With rowOnly, which a
// Private file ignores, only its totals are saved. A failure to save is logged,
// and the result, whose Index is w's, works all the same.
func (c *Chain) Finish(f File, w *index.Writer, last []byte, newlines int, rowOnly bool) *Saved {
	s := &Saved{Index: w.Index, chain: c, file: f, rowOnly: rowOnly && !f.Private}
	switch {
	case w.Path() == "":
		s.err = w.Finish(last, newlines)
	case s.rowOnly:
		w.Detach()
		_ = w.Finish(last, newlines) // it has no path to fail at
		totals, _ := w.Totals()
		s.err = c.local.putRow(f.row(totals))
	default:
		s.err = c.local.finish(f, w, last, newlines)
		if s.err == nil {
			s.place = c.local
			c.refusals.Remove(c.local.where(f.ID))
		}
		c.Fetcher.Disk.Trim()
	}
	if s.err != nil {
		c.Log.Warn("cannot save an index, so the file will be scanned again next time", "file", f.Source, "error", s.err)
	}
	return s
}

// MakePermanent exempts what the cache folder has of the file from eviction.
// saved is nil if only totals are known. It fails if nothing of the file would
// remain, which an index store in the Chain rules out.
func (c *Chain) MakePermanent(f File, totals index.Totals, saved *Saved) error {
	if c.local == nil || f.ID.Volatile {
		return nil
	}
	var err error
	switch {
	case saved == nil:
		_ = c.local.makePermanent(f.ID) // there may be no index
		err = c.local.permanentRows.Put(f.row(totals))
	case saved.rowOnly:
		err = c.local.permanentRows.Put(f.row(totals))
	case saved.place == c.local:
		err = c.local.makePermanent(f.ID)
	default:
		err = saved.err
	}
	onlyCopy := len(c.stores) == 0 || f.Private
	if err != nil && onlyCopy {
		return fmt.Errorf("%s: cannot save the index: %w", f.Source, err)
	}
	return nil
}

// Verify compares all the saved indexes and rows of a file with a fresh index.
// A difference is a fault.ErrCorrupt.
func (c *Chain) Verify(ctx context.Context, f File, fresh *index.Index) error {
	want, err := fresh.Digest(ctx)
	if err != nil {
		return err
	}
	totals, _ := fresh.Totals()
	for _, p := range c.places(f) {
		got, err := checkedDigest(ctx, p, f)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, index.ErrStale) || errors.Is(err, index.ErrTooNew):
		case isDamage(err):
			// Not wrapped, or the caller would blame the index that it has just made.
			return fmt.Errorf("%s: %w: %s; delete %s", f.Source, fault.ErrCorrupt, err.Error(), p.where(f.ID))
		case err != nil:
			return fmt.Errorf("%s: %s: %s", f.Source, p.where(f.ID), err.Error())
		case got != want:
			return fmt.Errorf("%s: %w: it no longer matches the checksums in its index, %s", f.Source, fault.ErrCorrupt, p.where(f.ID))
		}
		if got, where, ok := p.row(ctx, tree.Wait, f); ok && got.Totals != totals {
			return fmt.Errorf("%s: %w: it has %d bytes in %d lines, but %s says %d in %d",
				f.Source, fault.ErrCorrupt, totals.Size, totals.Lines, where, got.Size, got.Lines)
		}
	}
	return context.Cause(ctx)
}

func checkedDigest(ctx context.Context, p place, f File) (string, error) {
	saved, err := p.open(ctx, tree.Wait, f)
	if err == nil {
		err = saved.Check(ctx)
	}
	if err != nil {
		return "", err
	}
	return saved.Digest(ctx)
}

package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// maxPieces is far above what split and 7-Zip users make.
const maxPieces = 100_000

// checksumSuffixes are those of files that are published beside pieces, and that a glob would take for one.
var checksumSuffixes = []string{".md5", ".md5sum", ".sha1", ".sha256", ".sha256sum", ".sha512", ".sfv", ".sig", ".asc"}

// piece is one stored piece of an object that was cut up.
type piece struct {
	url    string
	listed *store.Object
}

// pieceList is the pieces that were found at one time.
type pieceList struct {
	pieces []piece
	first  atomic.Pointer[joinedIDs] // nil until they have been joined
}

// joinedIDs is what a list's pieces made when they were joined.
type joinedIDs struct {
	whole    tree.ID
	volatile map[tree.ID]bool // those of its pieces that have no version
}

func idsOf(whole tree.Bytes) *joinedIDs {
	ids := &joinedIDs{whole.ID(), map[tree.ID]bool{}}
	for _, p := range whole.Inputs() {
		if p.ID().Volatile {
			ids.volatile[p.ID()] = true
		}
	}
	return ids
}

// outdatedBy reports whether another join shows that a piece has changed or gone.
func (ids *joinedIDs) outdatedBy(whole tree.Bytes, err error) bool {
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return whole.ID() != ids.whole
}

// latestPieces holds one object's pieceList, so that it can be replaced.
type latestPieces struct {
	atomic.Pointer[pieceList]
	count int // of the first list, since a memo's weights must not change
}

func (l *latestPieces) weight() int64 { return entryCost * int64(l.count) }

// joinedObject gives the object that a manifest's `parts` are the pieces of.
func (s *scope) joinedObject(source manifest.Parts, variables pattern.Variables) format.Object {
	find := func(ctx context.Context) (*latestPieces, error) {
		list := &pieceList{}
		for _, ref := range source.URLs {
			found, err := s.findPieces(ctx, variables.Fill(ref))
			if err != nil {
				return nil, err
			}
			list.pieces = append(list.pieces, found...)
		}
		latest := &latestPieces{count: len(list.pieces)}
		latest.Store(list)
		return latest, nil
	}
	key := fmt.Sprintf("%p %q", source.URLs, variables)
	return format.Object{Name: variables.Fill(source.As), Pin: func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		latest, err := s.pieces.Get(ctx, effort, key, find)
		if err != nil {
			return nil, s.hinted(ctx, err)
		}
		list := latest.Load()
		before := list.first.Load()
		if before != nil {
			if whole, err := join(ctx, effort, list.pieces, s.object); !before.outdatedBy(whole, err) {
				return whole, err
			}
		}
		if effort != tree.Wait {
			return nil, fault.ErrWouldWait
		}
		var doubted map[tree.ID]bool
		if before != nil {
			// There may now be more or fewer pieces, and any of them may be new.
			found, err := find(ctx)
			if err != nil {
				return nil, s.hinted(ctx, err)
			}
			list, doubted = found.Load(), before.volatile
		}
		whole, err := join(ctx, effort, list.pieces, func(url string, listed *store.Object) tree.Pinner {
			return s.currentObject(url, listed, doubted)
		})
		if err == nil {
			list.first.Store(idsOf(whole))
			latest.Store(list)
		}
		return whole, err
	}}
}

// currentObject is object, but drops an earlier pin that is doubted or out of
// date. No read would notice that while the old bytes are cached.
func (s *scope) currentObject(url string, listed *store.Object, doubted map[tree.ID]bool) tree.Pinner {
	pin := s.object(url, listed)
	return func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		pinned, err := pin(ctx, tree.Instant)
		if errors.Is(err, fault.ErrWouldWait) {
			return pin(ctx, effort)
		} else if err != nil {
			return nil, err
		}
		now := listed
		if now == nil {
			stored, err := s.engine.Store().Stat(ctx, url)
			if err != nil {
				return nil, s.hinted(ctx, err)
			}
			now = &stored
		}
		if engine.ForgetOutdated(pinned, *now, doubted[pinned.ID()]) {
			return pin(ctx, effort)
		}
		return pinned, nil
	}
}

// findPieces gives the objects that a pattern selects: in the order of its
// braces, and otherwise by name, with x.9 before x.10.
func (s *scope) findPieces(ctx context.Context, ref string) ([]piece, error) {
	location, err := s.place.Locate(ref)
	if err != nil || location.Branches == nil {
		return []piece{{url: location.URL + location.Query}}, err
	}
	in := &folder{scope: s, address: location.URL + location.Query, branches: location.Branches, pattern: ref, top: true}
	var children []child
	err = in.children(ctx, func(c child) error {
		switch {
		case c.isFolder():
			return fmt.Errorf("%s is a folder, but `parts` joins the objects of one folder", s.key(in.url(c)))
		case len(children) == maxPieces:
			return fmt.Errorf("%w: `parts` may join %d objects", fault.ErrLimit, maxPieces)
		case c.rank > 0 || !slices.Contains(checksumSuffixes, strings.ToLower(path.Ext(c.stored))):
			children = append(children, c)
		}
		return nil
	})
	if err == nil && len(children) == 0 {
		err = fmt.Errorf("%s: only checksums match the pattern", s.key(in.address))
	}
	if err != nil {
		return nil, err
	}
	skips := sortByNumber(children)
	pieces := make([]piece, len(children))
	for i, c := range children {
		if i > 0 && c.rank == 0 && skips(i) {
			return nil, fmt.Errorf("%s: a piece is missing between %q and %q", s.key(in.address), children[i-1].stored, c.stored)
		}
		pieces[i] = piece{in.url(c), c.listed}
	}
	return pieces, nil
}

// joined is stored objects end to end, byte for byte.
type joined struct {
	pieces []tree.Bytes
	ends   []int64
	id     tree.ID
	info   tree.Info
}

func join(ctx context.Context, effort tree.Effort, pieces []piece, object func(string, *store.Object) tree.Pinner) (tree.Bytes, error) {
	j := &joined{pieces: make([]tree.Bytes, len(pieces))}
	group, stop := errgroup.WithContext(ctx)
	group.SetLimit(probers)
	for i, p := range pieces {
		group.Go(func() (err error) {
			j.pieces[i], err = object(p.url, p.listed)(stop, min(effort, tree.PerFile))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	j.info = tree.Info{Source: fmt.Sprintf("%s and %d more", j.pieces[0].Info().Source, len(pieces)-1), State: tree.Cold}
	ids := make([]tree.ID, len(pieces))
	for i, p := range j.pieces {
		size, err := p.Size(ctx)
		if err != nil {
			return nil, err
		}
		j.info.Stored += size
		j.ends, ids[i] = append(j.ends, j.info.Stored), p.ID()
		if modified := p.Info().ModTime; modified.After(j.info.ModTime) {
			j.info.ModTime = modified
		}
	}
	j.id = ids[0].Then("parts/1", ids[1:]...)
	return j, nil
}

func (j *joined) ID() tree.ID                         { return j.id }
func (j *joined) Info() tree.Info                     { return j.info }
func (j *joined) Inputs() []tree.Bytes                { return j.pieces }
func (j *joined) Size(context.Context) (int64, error) { return j.info.Stored, nil }

func (j *joined) Stat(context.Context, tree.Effort) (tree.Totals, error) {
	return tree.Totals{Size: j.info.Stored, Newlines: tree.Unknown, Lines: tree.Unknown}, nil
}

func (j *joined) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (done int, err error) {
	for i := sort.Search(len(j.ends), func(i int) bool { return j.ends[i] > off }); done < len(p); i++ {
		if i == len(j.pieces) {
			return done, io.EOF
		}
		var start int64
		if i > 0 {
			start = j.ends[i-1]
		}
		at := off + int64(done)
		want := p[done:][:min(int64(len(p)-done), j.ends[i]-at)]
		n, err := j.pieces[i].ReadAt(ctx, want, at-start, tree.Plan{Sure: max(plan.Sure-start, 0), Limit: max(plan.Limit-start, 0)})
		if done += n; n < len(want) {
			return done, err
		}
	}
	return done, nil
}

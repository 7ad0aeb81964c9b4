package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/dataset/manifest"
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
	whole  tree.ID // what they made when they were first joined; zero until then
}

// latestPieces holds one object's pieceList, so that it can be replaced.
type latestPieces struct {
	atomic.Pointer[pieceList]
	replacing *semaphore.Weighted
	count     int // of the first list, since a memo's weights must not change
}

func (l *latestPieces) weight() int64 { return entryCost * int64(l.count) }

// joinedObject gives the object that a manifest's `parts` are the pieces of.
func (s *scope) joinedObject(source manifest.Parts, variables pattern.Variables) format.Object {
	find := func(ctx context.Context) (pieces []piece, err error) {
		for _, ref := range source.URLs {
			found, err := s.findPieces(ctx, variables.Fill(ref))
			if err != nil {
				return nil, err
			}
			pieces = append(pieces, found...)
		}
		return pieces, nil
	}
	key := fmt.Sprintf("%p %q", source.URLs, variables)
	return format.Object{Name: variables.Fill(source.As), Pin: func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		var justFound *pieceList
		latest, err := s.pieces.Get(ctx, effort, key, func(ctx context.Context) (*latestPieces, error) {
			pieces, err := find(ctx)
			latest := &latestPieces{replacing: semaphore.NewWeighted(1), count: len(pieces)}
			justFound = &pieceList{pieces: pieces}
			latest.Store(justFound)
			return latest, err
		})
		if err != nil {
			return nil, s.hinted(ctx, err)
		}
		list := latest.Load()
		if whole, err := s.joinAgain(ctx, effort, list); !errors.Is(err, errOutdated) {
			return whole, err
		} else if effort != tree.Wait {
			return nil, fault.ErrWouldWait
		}
		if err := latest.replacing.Acquire(ctx, 1); err != nil {
			return nil, context.Cause(ctx)
		}
		defer latest.replacing.Release(1)
		if newer := latest.Load(); newer != list {
			if whole, err := s.joinAgain(ctx, effort, newer); !errors.Is(err, errOutdated) {
				return whole, err
			}
		}
		pieces := list.pieces
		if latest.Load() != justFound { // there may now be more or fewer
			if pieces, err = find(ctx); err != nil {
				return nil, s.hinted(ctx, err)
			}
		}
		whole, err := s.joinCurrent(ctx, pieces)
		if err == nil {
			latest.Store(&pieceList{pieces, whole.ID()})
		}
		return whole, err
	}}
}

var errOutdated = errors.New("the list of pieces may be out of date")

// joinAgain gives what a list made before, or errOutdated if it has made nothing
// yet or a piece has changed or gone.
func (s *scope) joinAgain(ctx context.Context, effort tree.Effort, list *pieceList) (tree.Bytes, error) {
	if list.whole == (tree.ID{}) {
		return nil, errOutdated
	}
	whole, err := join(ctx, effort, list.pieces, s.object)
	if errors.Is(err, fs.ErrNotExist) || err == nil && whole.ID() != list.whole {
		return nil, errOutdated
	}
	return whole, err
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

package hub

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/semaphore"

	"dsfs/internal/store"
)

const (
	// loneFiles are resolved before their folder is listed. A resolve also serves
	// the read that usually follows, and its quota is six times that of a listing.
	loneFiles  = 2
	maxFolders = 1024
	// maxListed bounds the files remembered from listings, at about 300 bytes each.
	maxListed = 32 << 10
)

// listing is how far a folder has been listed in search of sizes.
type listing struct {
	lock   *semaphore.Weighted
	misses int
	paused int    // after a failure, no page is asked for until misses exceeds this
	next   string // the token of the page to come
	done   bool
}

// fromListing finds a file's size and version in its folder's listing, which
// gives 1,000 for one request. Each file that is not yet known lists one more
// page, so a few files in a huge folder cost only a few pages. Whatever it cannot
// answer, a failure included, is left to a resolve.
func (s *Service) fromListing(ctx context.Context, l location) (store.Object, bool) {
	if object, ok := s.listed.Get(l); ok {
		return object, true
	}
	if s.files.Contains(l) {
		return store.Object{}, false
	}
	folder := location{l.revision, l.path[:strings.LastIndexByte(l.path, '/')+1]}
	fresh := &listing{lock: semaphore.NewWeighted(1)}
	known, _, _ := s.listings.PeekOrAdd(folder, fresh)
	progress := cmp.Or(known, fresh)
	if progress.lock.Acquire(ctx, 1) != nil {
		return store.Object{}, false
	}
	defer progress.lock.Release(1)
	progress.misses++
	worthListing := progress.misses > max(loneFiles, progress.paused) && !progress.done
	if worthListing && !s.listed.Contains(l) {
		s.listMore(ctx, folder, progress)
	}
	return s.listed.Get(l)
}

func (s *Service) listMore(ctx context.Context, folder location, progress *listing) {
	page, err := s.page(ctx, folder, folder.String(), progress.next)
	if err != nil {
		_, temporary := errors.AsType[*store.Temporary](err)
		progress.done = !temporary && ctx.Err() == nil
		// Or else every file would wait in turn for a listing that hangs.
		progress.paused = 4 * progress.misses
		return
	}
	progress.next = page.Next
	progress.done = page.Next == ""
	for _, entry := range page.Entries {
		// A gated repository may mask a hash that a resolve would give.
		if isHash(entry.Object.Version) {
			s.listed.Add(location{folder.revision, folder.path + entry.Name}, store.Object{Version: entry.Object.Version, Size: entry.Object.Size})
		}
	}
}

package indexstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/fetch"
)

const (
	// maxWeight bounds what is remembered of one store's folders. Each counts for
	// at least leastWeight, so that there are no more than about 16,000.
	maxWeight   = 16 << 20
	leastWeight = 768
	// maxInMemory is the largest summary, of 13,000 rows, that is not put in a
	// scratch file.
	maxInMemory = 1 << 20
	// firstRequest covers a summary of 110,000 rows.
	firstRequest = 8 << 20

	// A folder in which listAfter indexes were missing is listed, if it has at
	// most maxListed files, so that its other cold files cost no request.
	listAfter = 4
	maxListed = 4096
)

// folder is what is known of one folder of an index store. The store's lock
// guards it.
type folder struct {
	summary *summary // nil if there is none
	readAt  time.Time

	misses   int
	listed   map[index.Key]bool // the indexes, or nil if that is not known
	listedAt time.Time
}

// weight is about the bytes of memory that the folder takes.
func (f *folder) weight() int64 {
	weight := int64(len(f.listed)) * 32
	if f.summary != nil {
		weight += min(f.summary.content.Size(), maxInMemory)
	}
	return max(weight, leastWeight)
}

// summary is a copy of a summary, or of a rows file.
type summary struct {
	*index.Summary
	content *io.SectionReader
	version string
}

// folder returns the record of a folder. The lock is held.
func (r *remote) folder(key index.Key) *folder {
	f, ok := r.folders.Find(string(key[:]))
	if !ok {
		f = &folder{}
		r.folders.Put(string(key[:]), f)
	}
	return f
}

// reweigh forgets other folders if f has outgrown the room. The lock is held.
func (r *remote) reweigh(key index.Key, f *folder) {
	if current, _ := r.folders.Find(string(key[:])); current == f {
		r.folders.Put(string(key[:]), f)
	}
}

// summary returns a folder's summary, or nil. With refresh, one that is old or
// unread is read first, in a request that concurrent callers share.
func (r *remote) summary(ctx context.Context, key index.Key, refresh bool) *summary {
	known, recent := r.knownSummary(key)
	if !refresh || recent || r.resting() {
		return known
	}
	fresh, err := r.reading.Do(ctx, string(key[:]), func(ctx context.Context) (*summary, error) { return r.refresh(ctx, key), nil })
	if err != nil {
		fault.LogPanic(r.Log, err)
		return known
	}
	return fresh
}

// knownSummary gives the copy at hand, and whether the store was asked for it recently.
func (r *remote) knownSummary(key index.Key) (known *summary, recent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.folder(key)
	return f.summary, time.Since(f.readAt) < RetryAfter
}

func (r *remote) refresh(ctx context.Context, key index.Key) *summary {
	known, recent := r.knownSummary(key)
	if recent {
		return known // another request has just ended
	}
	url := r.locate(key, index.SummaryName)
	fresh, err := r.readSummary(ctx, url, known)
	switch {
	case isUnfit(err):
		r.Log.Warn("ignoring a summary", "summary", r.Fetcher.Store.Key(url), "error", err)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		r.noteFailure(ctx, err)
		fresh = known
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.folder(key)
	f.summary = fresh
	f.readAt = time.Now()
	r.reweigh(key, f)
	return fresh
}

// readSummary copies and checks a summary, unless it is still the known one.
func (r *remote) readSummary(ctx context.Context, url string, known *summary) (*summary, error) {
	var s *summary
	first := int64(firstRequest)
	if known != nil {
		first = 0
	}
	err := r.read(ctx, url, first, func(object *fetch.Object) (err error) {
		if known != nil && known.version == object.ID().Version {
			s = known
			return nil
		}
		size := object.Info().Stored
		source := r.source(object, size)
		// The header is checked first, so that no other large file is copied.
		if _, err := index.OpenSummary(ctx, source, size); err != nil {
			return err
		}
		s, err = r.newSummary(ctx, func(out io.Writer) error { return copySource(ctx, out, source, size) })
		if err != nil {
			return err
		}
		s.version = object.ID().Version
		return s.Each(ctx, func(index.Row) {})
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// copySource writes the first size bytes of source to out.
func copySource(ctx context.Context, out io.Writer, source index.Source, size int64) error {
	buffer := make([]byte, min(size, chunkSize))
	for off := int64(0); off < size; off += chunkSize {
		chunk := buffer[:min(size-off, chunkSize)]
		if err := source(ctx, chunk, off); err != nil {
			return err
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

// newSummary holds what write gives. A scratch file is closed once the summary
// is garbage.
func (s *shared) newSummary(ctx context.Context, write func(io.Writer) error) (*summary, error) {
	spool := table.NewSpool(table.Space{Memory: maxInMemory, Scratch: s.Scratch})
	if err := write(spool); err != nil {
		spool.Close()
		return nil, err
	}
	content := io.NewSectionReader(spool, 0, spool.Size())
	opened, err := index.OpenSummary(ctx, index.SourceOf(content), content.Size())
	return &summary{Summary: opened, content: content}, err
}

// find looks for a row in a summary that may be nil.
func (s *summary) find(ctx context.Context, key index.Key) (row index.Row, found bool) {
	if s != nil {
		row, found, _ = s.Find(ctx, key) // without a row the file is only cold
	}
	return row, found
}

func (r *remote) mayHave(ctx context.Context, id tree.ID) bool {
	folder := index.KeyOf(id.Folder)
	key := index.KeyOf(id.Name)
	_, found := r.summary(ctx, folder, false).find(ctx, key)
	if !found {
		_, found = r.summary(ctx, folder, true).find(ctx, key)
	}
	return found
}

func (r *remote) row(ctx context.Context, effort tree.Effort, f File) (index.Row, string, bool) {
	folder := index.KeyOf(f.ID.Folder)
	key := index.KeyOf(f.ID.Name)
	mayRefresh := r.near || effort > tree.Instant
	// A row for this very version never goes out of date, so the copy at hand comes first.
	for _, refresh := range []bool{false, mayRefresh} {
		row, ok := r.summary(ctx, folder, refresh).find(ctx, key)
		if ok && row.Identity == f.identity() {
			return row, r.Fetcher.Store.Key(r.locate(folder, index.SummaryName)), true
		}
	}
	return index.Row{}, "", false
}

// knownToLack reports whether a recent listing lacks the index of id. A summary
// would not do, because indexes are stored long before it is brought up to date.
func (r *remote) knownToLack(id tree.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.folder(index.KeyOf(id.Folder))
	return f.listed != nil && time.Since(f.listedAt) < RetryAfter && !f.listed[index.KeyOf(id.Name)]
}

func (r *remote) noteMiss(id tree.ID) {
	key := index.KeyOf(id.Folder)
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.folder(key)
	f.misses++
	worthListing := !r.near && f.misses >= listAfter
	if worthListing && time.Since(f.listedAt) >= RetryAfter {
		f.listed = nil
		f.listedAt = time.Now()
		_ = r.spawn(func() { r.list(key, f) }) // a closed Chain needs no listing
	}
}

func (r *remote) list(key index.Key, f *folder) {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	listed := map[index.Key]bool{}
	seen := 0
	for entry, err := range r.Fetcher.Store.List(ctx, r.locate(key, "")) {
		if errors.Is(err, fs.ErrNotExist) && seen == 0 {
			break
		}
		seen++
		if err != nil || seen > maxListed {
			return
		}
		if name, ok := index.ParseFileName(entry.Name); ok {
			listed[name] = true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f.listed = listed
	r.reweigh(key, f)
}

// Package describe says how large a corpus is, and what it holds, without
// scanning it.
//
// It goes in three steps. A walk takes each file's stored size from its
// listing, and its totals from its index. Files that no listing gave a size for
// are then asked for theirs, or a random few of them are. Last, the starts of
// some files with no index are decoded, and their ratios of decoded bytes and
// lines to stored bytes are applied to the rest. Random choices are made by a
// hash of the path, so the same corpus gives the same answer.
package describe

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/records"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/internal/vfs/walk"
)

const (
	// requests is how many small requests are made at once.
	requests = 16
	// Of the files of one format that each need a request for their size, all are
	// asked if they are at most allAsked, and otherwise someAsked are. If any of
	// those is indexed, exact totals are in reach, and all are, up to mostAsked.
	someAsked = 256
	allAsked  = 1100
	mostAsked = 10_000
	// maxFormats is how many formats are told apart.
	maxFormats = 20
	// otherFormats names the group of the files past that, or with no suffix.
	otherFormats = "other"
	// maxObjects is how many objects are remembered, so as to count each once.
	maxObjects = 1 << 20
)

// Corpus is the files to describe.
type Corpus struct {
	Workspace engine.Workspace
	Root      tree.Dir
	Paths     []string
	// Fetched counts the bytes that the process has fetched so far.
	Fetched func() int64
	// Failed is told of each file that could not be listed, opened or decoded.
	Failed func(walk.Item)
}

// survey is one run of Describe.
type survey struct {
	Corpus

	leftOut leftOut
	guesser datafiles.Guesser
	groups  map[string]*group
	objects map[uint64]struct{}
}

// Describe goes on after a failure, so as to report them all.
func (c Corpus) Describe(ctx context.Context) (Report, error) {
	s := &survey{Corpus: c, groups: map[string]*group{}, objects: map[uint64]struct{}{}}
	if archives := s.list(ctx); archives > 0 {
		s.listArchives(ctx, archives)
	}
	groups := slices.SortedFunc(maps.Values(s.groups), func(a, b *group) int { return strings.Compare(a.name, b.name) })
	for _, g := range groups {
		s.ask(ctx, g)
	}
	s.sample(ctx, groups)
	report := newReport(groups)
	report.LeftOut = s.leftOut.notData + s.leftOut.byJoin
	report.LeftOutExamples = s.leftOut.examples
	return report, ctx.Err()
}

// list takes in all files but archives, which it counts.
func (s *survey) list(ctx context.Context) (archives int) {
	files := walk.Walk{Root: s.Root, Paths: s.Paths, Archives: walk.EnterNamed, LeftOut: s.leftOut.add}
	open := func(ctx context.Context, item walk.Item) (*file, error) {
		if item.Entry.Archive {
			return nil, nil
		}
		return s.open(ctx, item, tree.MetadataOnly)
	}
	for item, f := range walk.Map(ctx, files, walk.Pace{Jobs: requests, Ahead: 4 * requests}, open) {
		switch {
		case item.Entry.Archive:
			archives++
		case item.Entry.Open == nil:
			s.Failed(item)
		default:
			s.leftOut.addJoin(item.Entry.Corpus)
			s.take(ctx, s.groupOf(s.nameOf(ctx, item)), item, f)
		}
	}
	return archives
}

// listArchives takes in archives as the objects that they are stored as.
func (s *survey) listArchives(ctx context.Context, count int) {
	g := &group{name: "archive", archives: true}
	s.groups[g.name] = g
	raw := walk.Walk{Root: s.Root, Paths: []string{"@raw"}, Archives: walk.EnterNone}
	if len(s.Paths) > 0 {
		raw.Paths = nil
		for _, p := range s.Paths {
			raw.Paths = append(raw.Paths, path.Join("@raw", p))
		}
	}
	for item := range raw.Items(ctx) {
		if _, kind := naming.Split(path.Base(item.Path)); item.Entry.Open != nil && kind.Archive() && g.files < count {
			var f *file
			f, item.Err = s.open(ctx, item, tree.MetadataOnly)
			s.take(ctx, g, item, f)
		}
	}
	// A manifest may show an archive under a name that does not say what it is.
	g.unmeasured += float64(count - g.files)
	g.unopened = g.unopened || count > g.files
	g.files = count
}

// take counts a listed file. f is nil if opening it failed or would have waited.
func (s *survey) take(ctx context.Context, g *group, item walk.Item, f *file) {
	g.files++
	if errors.Is(item.Err, fault.ErrWouldWait) {
		g.unsized.offer(item, item.Path, 1, mostAsked)
		return
	}
	s.add(ctx, g, item, f, 1)
}

// nameOf gives a file's path, ending with the suffix of its format.
func (s *survey) nameOf(ctx context.Context, item walk.Item) string {
	return s.guesser.WithSuffix(ctx, item.Path, item.Entry)
}

// groupOf gives the group of a file's format, or else of its suffix.
func (s *survey) groupOf(name string) *group {
	format, isRecords := records.FormatOf(name)
	key := string(format)
	if !isRecords {
		key = strings.ToLower(path.Ext(name))
		tooMany := s.groups[key] == nil && len(s.groups) >= maxFormats
		if key == "" || tooMany {
			key = otherFormats
		}
	}
	if s.groups[key] == nil {
		s.groups[key] = &group{name: key, format: format}
	}
	return s.groups[key]
}

// ask opens the files that need a request each, or a sample that stands for them.
func (s *survey) ask(ctx context.Context, g *group) {
	items := g.unsized.best(mostAsked)
	total := g.unsized.count
	files := make([]*file, len(items))
	asked := 0
	openUpTo := func(end int) {
		var workers errgroup.Group
		workers.SetLimit(requests)
		// Opening a view may read the start of its file, which comes out of the budget.
		for ; asked < end && (asked == 0 || s.Fetched() < budget/4); asked++ {
			item := &items[asked].value
			f := &files[asked]
			workers.Go(func() error {
				*f, item.Err = s.open(ctx, *item, tree.PerFile)
				return nil
			})
		}
		_ = workers.Wait() // each item has its own error
	}
	openUpTo(min(len(items), someAsked))
	worthwhile := func(f *file) bool { return f != nil && (total <= allAsked || f.indexed) }
	if total <= mostAsked && slices.ContainsFunc(files, worthwhile) {
		openUpTo(len(items))
	}
	for i := range asked {
		s.add(ctx, g, items[i].value, files[i], float64(total)/float64(asked))
	}
}

// add puts an opened file, or the failure to open it, into g's sums, as so many files.
func (s *survey) add(ctx context.Context, g *group, item walk.Item, f *file, weight float64) {
	joined := false
	if item.Err == nil {
		f.weight = weight
		joined, item.Err = s.addParts(ctx, g, f)
	}
	if item.Err != nil {
		g.unopened = true
		s.skip(g, item, weight)
		return
	}
	if f.indexed {
		g.indexed.add(weight, f.inexact())
	} else {
		g.indexed.add(0, f.inexact())
	}
	// An object whose server gives no length cannot be sized up from a sample.
	if f.raw != nil && tree.Known(f.raw).Size == tree.Unknown {
		g.unopened = true
		if !f.indexed {
			g.unmeasured += weight
			return
		}
	}
	if !joined {
		s.addStored(g, f)
	}
	if !joined || f.indexed {
		g.add(f)
	}
}

// addParts lets the parts of a joined file stand for it, so that they can be sampled.
func (s *survey) addParts(ctx context.Context, g *group, whole *file) (joined bool, err error) {
	for part, err := range rows.Parts(ctx, whole.File) {
		var f *file
		if err == nil {
			f, err = s.inspect(ctx, part.Name, part.File)
		}
		if err != nil {
			return true, err
		}
		f.weight = whole.weight
		f.joined = true
		joined = true
		s.addStored(g, f)
		if !whole.indexed {
			g.add(f)
		} else {
			g.exampleFor(f)
		}
	}
	return joined, nil
}

// addStored counts the objects behind f that no other file has had.
func (s *survey) addStored(g *group, f *file) {
	for id, size := range f.objects {
		if _, seen := s.objects[id]; !seen {
			g.stored.add(float64(size)*f.weight, f.weight != 1)
		}
		if len(s.objects) < maxObjects {
			s.objects[id] = struct{}{}
		}
	}
	// A view of a large join has only some of its parts as inputs.
	if len(f.objects) > maxSamples {
		g.unopened = true
		f.stored = max(f.stored, budget+1)
	}
	f.objects = nil
}

// skip counts files as not measured, and reports a failure.
func (s *survey) skip(g *group, item walk.Item, weight float64) {
	g.unmeasured += weight
	if !errors.Is(item.Err, fault.ErrWouldWait) && !errors.Is(item.Err, context.Canceled) {
		s.Failed(item)
	}
}

package concat

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// MaxParts is the most files that can be joined.
const MaxParts = 100_000

// ErrParts is the refusal of more than MaxParts.
var ErrParts = fmt.Errorf("%w: at most %d files can be concatenated", fault.ErrLimit, MaxParts)

// Files is a list of files to be joined, each pinned to one version. Only some
// stay open. The others are opened again when they are needed.
type Files struct {
	workspace engine.Workspace
	entries   []tree.Entry
	id        tree.ID
	info      tree.Info
	// hashes has a hash of each file's ID, to know it by when it is opened again.
	hashes []uint64
	recent *lru.Cache[int, tree.File]
	// volatile keeps the files, by number, that have no version to open again.
	volatile sync.Map
	dead     atomic.Bool
}

var hashSeed = maphash.MakeSeed()

// Pin opens every entry. step names the way in which they will be joined.
func Pin(ctx context.Context, effort tree.Effort, w engine.Workspace, entries []tree.Entry, step string) (*Files, error) {
	count := len(entries)
	if count == 0 {
		return nil, errors.New("there are no files to concatenate")
	}
	if count > MaxParts {
		return nil, ErrParts
	}
	files := &Files{workspace: w, entries: entries, hashes: make([]uint64, count)}
	files.info = tree.Info{Codec: "concat", Written: true}
	files.recent, _ = lru.New[int, tree.File](heldParts) // fails only for a size below 1
	ids := make([]tree.ID, count)
	var describing sync.Mutex
	err := InParallel(ctx, count, func(ctx context.Context, i int) error {
		f, err := files.openEntry(ctx, effort, i)
		if err != nil {
			return err
		}
		ids[i] = f.ID()
		files.hold(i, f)
		info := f.Info()
		describing.Lock()
		defer describing.Unlock()
		files.describe(i, info)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if count > 1 {
		files.info.Source += fmt.Sprintf(" and %d more", count-1)
	}
	files.id = ids[0].Then(step, ids[1:]...)
	return files, nil
}

// hold keeps what is needed to give a newly pinned file again.
func (files *Files) hold(i int, f tree.File) {
	files.hashes[i] = maphash.Comparable(hashSeed, f.ID())
	if f.ID().Volatile {
		files.volatile.Store(i, f)
	} else if i < heldParts {
		files.recent.Add(i, f)
	}
}

// describe adds one file's Info to that of the join.
func (files *Files) describe(i int, info tree.Info) {
	if i == 0 {
		files.info.Source = info.Source
	}
	if info.ModTime.After(files.info.ModTime) {
		files.info.ModTime = info.ModTime
	}
	if !info.Written {
		files.info.Written = false
	}
}

func (files *Files) openEntry(ctx context.Context, effort tree.Effort, i int) (tree.File, error) {
	entry := files.entries[i]
	f, err := tree.Pin(ctx, effort, entry.Open)
	if errors.Is(err, fs.ErrNotExist) {
		// Not wrapped, or the joined file itself would seem to be missing.
		return nil, fmt.Errorf("%s, which is one of the files to join, is missing: %s", printable.String(entry.Name), err.Error())
	}
	return f, err
}

// Len is the number of files.
func (files *Files) Len() int { return len(files.entries) }

// Name gives the shown name of file i.
func (files *Files) Name(i int) string { return files.entries[i].Name }

// Dead reports whether one of the files has proved to be damaged or replaced.
func (files *Files) Dead() bool { return files.dead.Load() }

// Open gives file i, at the version that was pinned.
func (files *Files) Open(ctx context.Context, effort tree.Effort, i int) (tree.File, error) {
	if f, ok := files.recent.Get(i); ok {
		return f, nil
	}
	if f, ok := files.volatile.Load(i); ok {
		return f.(tree.File), nil
	}
	if effort == tree.Instant {
		return nil, fault.ErrWouldWait // finding it may take a listing
	}
	f, err := files.openEntry(ctx, max(effort, tree.PerFile), i)
	if err != nil {
		files.noteFailure(err)
		return nil, err
	}
	if maphash.Comparable(hashSeed, f.ID()) != files.hashes[i] {
		return nil, files.Failed(i, f, fault.ErrChanged)
	}
	files.recent.Add(i, f)
	return f, nil
}

// Failed takes note of an error that was met in f, which is file i, and returns
// it with that file's name. err may be nil.
func (files *Files) Failed(i int, f tree.File, err error) error {
	if unlessWouldWait(err) == nil || err == io.EOF {
		return err
	}
	err = Blame(f, err)
	if fault.Fatal(err) {
		files.recent.Remove(i)
	}
	files.noteFailure(err)
	return err
}

func (files *Files) noteFailure(err error) {
	if !fault.Fatal(err) {
		return
	}
	wasDead := files.dead.Swap(true)
	if !wasDead && errors.Is(err, fault.ErrChanged) {
		files.workspace.Log().Warn("a joined file was replaced, so line numbers may differ from now on", "join", files.info.Source, "error", err)
	}
}

// Join puts end to end what show makes of each file, at no cost. Each line stays
// one line: an LF is added where another line follows a last line that has none.
// step tells the result from other joins of these files, unless it has their bytes.
func (files *Files) Join(step string, show func(i int, f tree.File) tree.File) tree.File {
	id := files.id
	if step != "" {
		id = id.Then(step)
	}
	l := newList(id, files.Len(), func(ctx context.Context, effort tree.Effort, i int) (*part, error) {
		f, err := files.Open(ctx, effort, i)
		if err != nil {
			return nil, err
		}
		return &part{number: i, opened: f, content: show(i, f)}, nil
	})
	l.files = files
	return newJoinedRange(l, All)
}

// FilesOf gives the files that b joins, or nil if it is no range of a Join.
func FilesOf(b tree.Bytes) *Files {
	if j, ok := b.(*joinedRange); ok {
		return j.files
	}
	return nil
}

// Blame makes sure that an error met in reading input says which input. It
// leaves nil and fault.ErrWouldWait as they are, since neither is a failure.
func Blame(input tree.File, err error) error {
	if unlessWouldWait(err) == nil {
		return err
	}
	// Stores, codecs and views each put the name in their own words.
	source := input.Info().Source
	if strings.Contains(err.Error(), source) {
		return err
	}
	return fmt.Errorf("%s: %w", source, err)
}

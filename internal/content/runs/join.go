package runs

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"iter"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
)

// MaxParts is the most files that can be joined.
const MaxParts = 100_000

// ErrParts is the refusal of more than MaxParts.
var ErrParts = fmt.Errorf("%w: at most %d files can be concatenated", fault.ErrLimit, MaxParts)

// JoinOptions say how parts are put end to end.
type JoinOptions struct {
	// Header says that every part starts with the same CSV row, to be kept once.
	Header bool
	// Delimiter separates the header's fields. Zero means a comma.
	Delimiter byte
}

// OptionsFor gives the options that the suffix of a shown name calls for.
func OptionsFor(name string) JoinOptions {
	switch strings.ToLower(path.Ext(name)) {
	case ".csv":
		return JoinOptions{Header: true, Delimiter: ','}
	case ".tsv":
		return JoinOptions{Header: true, Delimiter: '\t'}
	}
	return JoinOptions{}
}

// String spells out the options for a tree.ID's step.
func (o JoinOptions) String() string {
	if !o.Header {
		return "lines"
	}
	return fmt.Sprintf("header %q", o.Delimiter)
}

// join is the pinned files of a Join.
type join struct {
	JoinOptions
	workspace engine.Workspace
	entries   []tree.Entry
	text      bool // the files need no check that they are text
	info      tree.Info
	// pins has a hash of each file's ID, to know it by when it is opened again.
	pins []uint64
	// volatile keeps the files, by number, that have no version to open again.
	volatile sync.Map
	dead     atomic.Bool
	// measured counts the small files that a Stat may have scanned.
	measured atomic.Int64
	mapped   sync.Map // of tree.File, by step
}

var pinSeed = maphash.MakeSeed()

// Join opens text files end to end, so that each line stays one line: an LF is
// added where another line follows a last line that has none, byte order marks
// are dropped, and a header is kept once. Binary files are refused, unless text
// vouches that there are none.
//
// Opening pins every file. The result is given again until one of them proves
// to be damaged or replaced.
func Join(w engine.Workspace, files []tree.Entry, options JoinOptions, text bool) tree.Opener {
	var current atomic.Pointer[chain]
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		old := current.Load()
		if old != nil && !old.join.dead.Load() {
			return old, nil
		}
		c, err := (&join{JoinOptions: options, workspace: w, entries: files, text: text}).pin(ctx, effort)
		if err != nil {
			return nil, err
		}
		current.CompareAndSwap(old, c)
		return current.Load(), nil
	}
}

func (j *join) pin(ctx context.Context, effort tree.Effort) (*chain, error) {
	n := len(j.entries)
	if n == 0 {
		return nil, errors.New("there are no files to concatenate")
	} else if n > MaxParts {
		return nil, ErrParts
	}
	for _, entry := range j.entries {
		if err := format.TextByName(entry.Name); err != nil {
			return nil, err
		}
	}
	l := newList(n, j.reopen)
	l.join, j.pins = j, make([]uint64, n)
	var mu sync.Mutex
	ids := make([]tree.ID, n)
	err := InParallel(ctx, n, func(ctx context.Context, i int) error {
		p, err := j.open(ctx, effort, i)
		if err != nil {
			return err
		}
		ids[i] = p.opened.ID()
		if j.pins[i] = maphash.Comparable(pinSeed, ids[i]); ids[i].Volatile {
			j.volatile.Store(i, p.opened)
		}
		if i < heldParts {
			l.held.Add(i, p)
		}
		info := p.opened.Info()
		mu.Lock()
		defer mu.Unlock()
		if i == 0 {
			j.info.Source = info.Source
		}
		if info.ModTime.After(j.info.ModTime) {
			j.info.ModTime = info.ModTime
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if j.info.Codec = "concat"; n > 1 {
		j.info.Source += fmt.Sprintf(" and %d more", n-1)
	}
	l.id = ids[0].Then("concat/1 "+j.String(), ids[1:]...)
	return newChain(l, All), nil
}

func (j *join) open(ctx context.Context, effort tree.Effort, i int) (*part, error) {
	entry := j.entries[i]
	f, err := tree.Pin(ctx, effort, entry.Open)
	if errors.Is(err, fs.ErrNotExist) {
		// Not wrapped, or the joined file itself would seem to be missing.
		return nil, fmt.Errorf("%s, which is one of the files to join, is missing: %s", printable.String(entry.Name), err.Error())
	} else if err != nil {
		return nil, err
	}
	return &part{number: i, name: entry.Name, opened: f, content: f}, nil
}

// reopen opens a file again, which must be the version that was pinned.
func (j *join) reopen(ctx context.Context, effort tree.Effort, i int) (*part, error) {
	if f, ok := j.volatile.Load(i); ok {
		return &part{number: i, name: j.entries[i].Name, opened: f.(tree.File), content: f.(tree.File)}, nil
	}
	if effort == tree.Instant {
		return nil, fault.ErrWouldWait // finding it may take a listing
	}
	p, err := j.open(ctx, max(effort, tree.PerFile), i)
	if err == nil && maphash.Comparable(pinSeed, p.opened.ID()) != j.pins[i] {
		return nil, j.failed(Blame(p.opened, fault.ErrChanged))
	}
	return p, j.failed(err)
}

func (j *join) failed(err error) error {
	if fault.Fatal(err) && !j.dead.Swap(true) && errors.Is(err, fault.ErrChanged) {
		j.workspace.Log().Warn("a joined file was replaced, so line numbers may differ from now on", "join", j.info.Source, "error", err)
	}
	return err
}

// Blame makes sure that an error met in reading input says which input.
func Blame(input tree.File, err error) error {
	if source := input.Info().Source; !strings.Contains(err.Error(), source) {
		return fmt.Errorf("%s: %w", source, err)
	}
	return err
}

// wholeJoin gives the list of f, if f is what Join opens.
func wholeJoin(f tree.Bytes) *list {
	if c, ok := f.(*chain); ok && c.join != nil && c.lines == All {
		return c.list
	}
	return nil
}

// IsJoin reports whether f is what Join opens. Such a file checks by itself
// that it is text.
func IsJoin(f tree.Bytes) bool { return wholeJoin(f) != nil }

// Part is one of the files of a join.
type Part struct {
	Name string
	File tree.File
}

// Parts yields the files of a join one at a time, and nothing for another file.
// An error ends the sequence.
func Parts(ctx context.Context, f tree.Bytes) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		for l, i := wholeJoin(f), 0; l != nil && i < l.counts.count; i++ {
			p, err := l.part(ctx, tree.Wait, i)
			if err != nil {
				yield(Part{}, err)
				return
			}
			if !yield(Part{p.name, p.opened}, nil) {
				return
			}
		}
	}
}

// MapParts gives the join of what change makes of each file of the join f, or
// change(f) if f is no join. step names change in the ID.
func MapParts(f tree.File, step string, change func(tree.File) tree.File) tree.File {
	plain := wholeJoin(f)
	if plain == nil {
		return change(f)
	}
	l := newList(plain.counts.count, func(ctx context.Context, effort tree.Effort, i int) (*part, error) {
		p, err := plain.part(ctx, effort, i)
		if err != nil {
			return nil, err
		}
		return &part{number: i, name: p.name, opened: p.opened, content: change(p.opened)}, nil
	})
	l.id, l.join = plain.id.Then("each "+step), plain.join
	first, _ := plain.join.mapped.LoadOrStore(step, newChain(l, All))
	return first.(tree.File)
}

func (c *chain) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	line += c.lines.First
	at, err := c.locate(ctx, tree.Wait, line)
	if err != nil {
		return tree.Origin{}, err
	}
	if !at.found {
		return tree.Origin{}, fmt.Errorf("%s has no line %d", c.Info().Source, line+1)
	}
	p, err := c.part(ctx, tree.Wait, at.item)
	if err != nil {
		return tree.Origin{}, err
	}
	dropped, err := c.prefix(ctx, tree.Wait, p)
	if err != nil {
		return tree.Origin{}, err
	}
	return p.content.Trace(ctx, line-at.base+dropped.newlines)
}

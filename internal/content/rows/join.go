package rows

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
)

// JoinOptions say how files are put end to end.
type JoinOptions struct {
	// Header says whether every file starts with the same row, to be kept once.
	Header Header
	// Delimiter is not 0 if the files are tables, and is then the likeliest
	// character between their fields. Files that have a header are always tables.
	Delimiter byte
	// RecordsAsLines refuses JSON that does not have one record on each line.
	RecordsAsLines bool
}

// JoinOptionsFor gives the options that the name of a joined file calls for.
func JoinOptionsFor(name string) JoinOptions {
	t := filetype.ByName(name)
	return JoinOptions{Delimiter: t.Delimiter, RecordsAsLines: t.Records == filetype.JSONLines}
}

// delimiter is 0 if the files are no tables.
func (o JoinOptions) delimiter() byte {
	if o.Header == WithHeader && o.Delimiter == 0 {
		return ','
	}
	return o.Delimiter
}

// String spells out the options for a step in a tree.ID.
func (o JoinOptions) String() string {
	if o.delimiter() == 0 {
		return "lines"
	}
	return fmt.Sprintf("table/2 %q %d", o.delimiter(), o.Header)
}

// Join opens text files end to end, so that each row stays one row: an LF is added
// where another line follows a last line that has none, byte order marks are
// dropped, and a header is kept once. Binary files are refused.
//
// Opening pins every file. The result is given again until one of them proves
// to be damaged or replaced.
func Join(w engine.Workspace, entries []tree.Entry, options JoinOptions) tree.Opener {
	var current atomic.Pointer[join]
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		old := current.Load()
		if old != nil && !old.files.Dead() {
			return old.file, nil
		}
		for _, entry := range entries {
			if err := format.TextByName(entry.Name); err != nil {
				return nil, err
			}
		}
		files, err := concat.Pin(ctx, effort, w, entries, "concat/1 "+options.String())
		if err != nil {
			return nil, err
		}
		current.CompareAndSwap(old, newJoin(w, files, options))
		return current.Load().file, nil
	}
}

// join is the maker of a joined file.
type join struct {
	JoinOptions
	workspace engine.Workspace
	files     *concat.Files
	file      *made
	// byRow gives the form of the join that has one line for each row: for tables it
	// is escaped, and for JSON it refuses files whose records are not lines.
	byRow func() tree.File

	top       atomic.Pointer[joinTop]
	unescaped atomic.Pointer[bool] // whether no file needs escaping
	total     atomic.Pointer[Census]
	empty     atomic.Pointer[EmptyRows]
	isAlike   atomic.Bool // checkAlike has passed
}

func newJoin(w engine.Workspace, files *concat.Files, options JoinOptions) *join {
	j := &join{JoinOptions: options, workspace: w, files: files}
	if j.isTable() {
		j.file = &made{files.Join("", j.tablePart), j}
		j.byRow = sync.OnceValue(func() tree.File { return files.Join("escaped rows/2", j.escapedPart) })
		return j
	}
	j.file = &made{files.Join("", func(i int, f tree.File) tree.File {
		// The suffix .json promises no lines, so such a file must not pass for JSON Lines.
		if options.RecordsAsLines && filetype.ByName(files.Name(i)).Records == filetype.JSON {
			return j.textPart(i, f, needRecordsAsLines)
		}
		return j.textPart(i, f, needText)
	}), j}
	j.byRow = sync.OnceValue(func() tree.File {
		return files.Join("", func(i int, f tree.File) tree.File { return j.textPart(i, f, needRecordsAsLines) })
	})
	return j
}

func (j *join) isTable() bool { return j.delimiter() != 0 }

func (j *join) source(i int, f tree.File) Source {
	return Source{Workspace: j.workspace, Name: j.files.Name(i), File: f, Delimiter: j.delimiter()}
}

func (j *join) textPart(i int, f tree.File, needed need) tree.File {
	s := j.source(i, f)
	check := s.checker(needed)
	if needed == needRecordsAsLines {
		s.File = s.uncut()
	}
	return s.guard(s.withoutBOM(), check)
}

// eachFile visits the files in parallel, until one visit fails.
func (j *join) eachFile(ctx context.Context, effort tree.Effort, visit func(context.Context, tree.Effort, Source) error) error {
	effort = j.files.Share(effort)
	return concat.InParallel(ctx, j.files.Len(), func(ctx context.Context, i int) error {
		f, err := j.files.Open(ctx, effort, i)
		if err != nil {
			return err
		}
		err = visit(ctx, effort, j.source(i, f))
		if err == errNeedsEscaping {
			return err
		}
		return j.files.Failed(i, f, err)
	})
}

func (j *join) open(ctx context.Context, effort tree.Effort, mayScan bool) (Table, error) {
	s := Source{Workspace: j.workspace, File: j.file, Delimiter: j.delimiter()}
	t := Table{source: s, regular: s.isRegular, emptyRows: j.emptyRows, alike: j.checkAlike}
	if !j.isTable() {
		t.Lines = j.byRow()
		return t, nil
	}
	head, err := j.head(ctx, effort)
	if err != nil {
		return Table{}, err
	}
	t.Head = head
	t.Lines = j.file.File
	areLines, err := assumeNot(effort, mayScan, func(effort tree.Effort) (bool, error) {
		return j.rowsAreLines(ctx, effort)
	})
	if err == nil && !areLines {
		t.Lines = j.byRow()
		t.Escaped = true
	}
	return t, err
}

// errNeedsEscaping ends the search for a table whose rows are not its lines.
var errNeedsEscaping = errors.New("rows are not lines")

func (j *join) rowsAreLines(ctx context.Context, effort tree.Effort) (bool, error) {
	if known := j.unescaped.Load(); known != nil {
		return *known, nil
	}
	err := j.eachFile(ctx, effort, func(ctx context.Context, effort tree.Effort, s Source) error {
		t, err := s.Open(ctx, effort, true)
		if err == nil && t.Escaped {
			return errNeedsEscaping
		}
		return err
	})
	if err != nil && err != errNeedsEscaping {
		return false, err
	}
	areLines := err == nil
	j.unescaped.Store(&areLines)
	return areLines, nil
}

// census adds up those of the files.
func (j *join) census(ctx context.Context, effort tree.Effort) (Census, error) {
	if known := j.total.Load(); known != nil {
		return *known, nil
	}
	var total Census
	var adding sync.Mutex
	err := j.eachFile(ctx, effort, func(ctx context.Context, effort tree.Effort, s Source) error {
		census, err := j.censusOfFile(ctx, effort, s)
		adding.Lock()
		defer adding.Unlock()
		total.Rows += census.Rows
		total.Blank += census.Blank
		total.Odd = total.Odd || census.Odd
		total.Escapes = total.Escapes || census.Escapes
		return err
	})
	if err == nil {
		j.total.Store(&total)
	}
	return total, err
}

func joinOf(f tree.Bytes) *join {
	m, ok := f.(*made)
	if !ok {
		return nil
	}
	j, _ := m.maker.(*join)
	return j
}

// IsJoin reports whether f is what Join opens.
func IsJoin(f tree.Bytes) bool { return joinOf(f) != nil }

// Part is one of the files of a join.
type Part struct {
	Name string
	File tree.File
}

// Parts yields the files of a join one at a time, and nothing for another file.
// An error ends the sequence.
func Parts(ctx context.Context, f tree.Bytes) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		j := joinOf(f)
		if j == nil {
			return
		}
		for i := range j.files.Len() {
			file, err := j.files.Open(ctx, tree.Wait, i)
			if !yield(Part{j.files.Name(i), file}, err) || err != nil {
				return
			}
		}
	}
}

package records

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/engine"
	"dsfs/internal/engine/scheduler"
)

const (
	// listedRecords is how many records give their fields to an error message.
	listedRecords = 1000
	// warnAfter is how many records may lack a field before the log says so.
	warnAfter = 10_000
	// glanceSize is how much of each file is searched before any is searched whole.
	glanceSize = chunkSize
	// maxSearched bounds the bytes of other files that are searched for a field, so
	// that a misspelt name does not download a corpus.
	maxSearched = 4 << 30
)

// hasFields is stored, as true, of a file that has the fields that a view names.
const hasFields engine.Fact[bool] = "has fields/1"

// soughtFields gives the named fields that a file must have.
func (r *request) soughtFields() []string {
	if r.allColumns {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.fields), func(name string) bool {
		_, ofFolder := findFolderField(r.Folders, name)
		return ofFolder
	})
}

func (r *request) factID() tree.ID {
	return r.File.ID().Then(fmt.Sprintf("%s %q", r.format, r.soughtFields()))
}

// fieldsAreKnown reports whether checkFields would pass, if that can be told without reading.
func (r *request) fieldsAreKnown(ctx context.Context, effort tree.Effort) bool {
	if r.checked.Load() {
		return true
	}
	if r.passesByFolder() {
		return false
	}
	if r.below != nil && !r.below.fieldsAreKnown(ctx, effort) {
		return false
	}
	if len(r.corpus.unfound(r.soughtFields())) > 0 {
		if _, stored := hasFields.Recall(ctx, effort, r.workspace, r.factID()); !stored {
			return false
		}
		for _, field := range r.soughtFields() {
			r.corpus.found.Store(field, true)
		}
	}
	r.checked.Store(true)
	return true
}

func (c *Corpus) unfound(fields []string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		_, found := c.found.Load(field)
		return found
	})
}

// checkFields gives ErrNoField unless some record of the corpus has each named
// field. It looks first at the input of wanted, which is about to be read anyway.
func (r *request) checkFields(ctx context.Context, wanted tree.File) error {
	if r.fieldsAreKnown(ctx, tree.Wait) {
		return nil
	}
	if r.below != nil {
		if err := r.below.checkFields(ctx, r.below.result); err != nil {
			return err
		}
	}
	if r.passesByFolder() {
		return r.checkAgainstFolder(ctx)
	}
	near := r.text()
	if slice, ok := wanted.(recordSlice); ok {
		var err error
		if near, err = slice.input(ctx); err != nil {
			return err
		}
	}
	endTurn, err := r.corpus.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	if r.corpus.absent != nil {
		return r.corpus.absent
	}
	s := &search{request: r, lacking: map[string]error{}, missing: r.corpus.unfound(r.soughtFields())}
	err = s.run(ctx, near)
	if errors.Is(err, ErrNoField) {
		r.corpus.absent = err
	}
	r.checked.Store(err == nil)
	return err
}

func (c *Corpus) awaitTurn(ctx context.Context) (end func(), err error) {
	defer scheduler.Waiting(ctx, nil)()
	select {
	case c.turn <- struct{}{}:
		return func() { <-c.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// search looks for a record that has each of some fields.
type search struct {
	*request
	missing []string
	met     fieldList        // the fields that records have instead
	lacking map[string]error // what the first table of columns said of each field
	records int64
	bytes   int64
}

func (s *search) run(ctx context.Context, near tree.File) error {
	if len(s.missing) == 0 {
		return nil
	}
	if err := s.in(ctx, s.request, near, glanceSize); err != nil {
		return err
	}
	if len(s.missing) == 0 && s.corpus.size == 1 {
		hasFields.Remember(ctx, s.workspace, s.factID(), true)
	}
	// A field that was added one day is soon found by a glance at the last files.
	for _, limit := range []int64{glanceSize, tree.End} {
		for i := s.corpus.size - 1; i >= 0 && len(s.missing) > 0; i-- {
			if s.bytes > maxSearched {
				return fmt.Errorf("%s: %w; that is so in the %d GiB that were searched, and to search all, put @jsonl/@join before @%s",
					s.File.Info().Source, s.met.lacks(s.missing[0]), maxSearched>>30, s.kind)
			}
			member, err := s.searchedMember(ctx, i)
			if member != nil {
				err = s.in(ctx, member, member.text(), limit)
			}
			if err != nil {
				return err
			}
		}
	}
	if len(s.missing) == 0 {
		return nil
	}
	if err := s.lacking[s.missing[0]]; err != nil {
		return err
	}
	if s.records == 0 && len(s.met.fields) == 0 {
		return nil // there are no records, so nothing is blank
	}
	return fmt.Errorf("%s: %w", s.File.Info().Source, s.met.lacks(s.missing[0]))
}

// searchedMember gives the request through which a member is searched, or nil. Where
// Narrow has made some members, the others are JSON Lines that no view has touched,
// and their fields count too.
func (s *search) searchedMember(ctx context.Context, i int) (*request, error) {
	member, err := s.corpus.member(ctx, tree.Wait, i)
	if member != nil || err != nil {
		return member, err
	}
	if s.corpus.file == nil || !s.isJSON() {
		return nil, nil
	}
	f, err := s.corpus.file(ctx, tree.Wait, i)
	if err != nil {
		return nil, err
	}
	return &request{Input: Input{File: f}, workspace: s.workspace, format: JSONLines}, nil
}

// in searches the first bytes of some of one member's text.
func (s *search) in(ctx context.Context, member *request, text tree.File, limit int64) error {
	for _, field := range member.Folders {
		s.met.add(field.Name, "string")
		s.strike(field.Name)
	}
	if len(s.missing) == 0 {
		return nil
	}
	if member.columns != nil {
		return s.inColumns(ctx, member.columns)
	}
	fields := s.soughtFields()
	probe := &conversion{input: text, fields: fields, open: textFormats[member.format].opener(member)}
	if member.kind == eachView && member.isJSON() {
		probe.open = probeEach
	}
	return probe.inspect(ctx, s.workspace, limit, func(records source) error {
		if table, ok := records.(*tableSource); ok {
			return s.inHeader(table)
		}
		defer func() { s.bytes += records.position().offset }()
		return s.inRecords(records, fields)
	})
}

func (s *search) inColumns(ctx context.Context, table *columnar.Table) error {
	for _, field := range slices.Clone(s.missing) {
		err := table.Lacks(ctx, tree.Wait, field)
		switch {
		case err == nil:
			s.strike(field)
		case !errors.Is(err, ErrNoField):
			return err
		case s.lacking[field] == nil:
			s.lacking[field] = err
		}
	}
	return nil
}

func (s *search) inHeader(table *tableSource) error {
	if err := table.start(); err != nil {
		return err
	}
	table.describe(&s.met)
	for i, pick := range table.picks {
		if pick != absent {
			s.strike(table.fields[i])
		}
	}
	return nil
}

func (s *search) inRecords(records source, fields []string) error {
	for len(s.missing) > 0 {
		rec, err := records.next()
		if err != nil {
			return err
		}
		for i, v := range rec.values {
			if v.kind != missing {
				s.strike(fields[i])
			}
		}
		s.records++
		if s.records <= listedRecords {
			records.describe(&s.met)
		} else if s.records == warnAfter && len(s.missing) > 0 {
			s.workspace.Log().Warn("no record so far has the field; reading on", "source", s.File.Info().Source, "cause", s.met.lacks(s.missing[0]))
		}
	}
	return nil
}

// strike notes that a field has been found.
func (s *search) strike(field string) {
	if i := slices.Index(s.missing, field); i >= 0 {
		s.missing = slices.Delete(s.missing, i, i+1)
		s.corpus.found.Store(field, true)
	}
}

// inspect lets look read the conversion's records, outside any job. The input seems
// to end at about limit, and neither end is an error.
func (c *conversion) inspect(ctx context.Context, w engine.Workspace, limit int64, look func(source) error) error {
	release := func() {}
	defer func() { release() }()
	reserve := func(bytes int64) error {
		release()
		release = func() {}
		next, err := w.Reserve(ctx, bytes)
		if err == nil {
			release = next
		}
		return err
	}
	text := &watchedReader{in: sample{tree.ReaderAt(ctx, c.input, tree.Plan{}), limit}}
	records := c.open(input{text, ctx, reserve}, position{}, c.fields)
	defer records.close()
	err := look(records)
	switch {
	case err == nil || err == io.EOF || errors.Is(err, ErrSampleEnd):
		return nil
	case text.failure != nil:
		return text.failure
	}
	return c.blame(ctx, records.line(), err)
}

// watchedReader keeps the failure of its input, which is no fault of a record.
type watchedReader struct {
	in      io.ReaderAt
	failure error
}

func (r *watchedReader) ReadAt(p []byte, off int64) (int, error) {
	n, err := r.in.ReadAt(p, off)
	if err != nil && err != io.EOF {
		r.failure = err
	}
	return n, err
}

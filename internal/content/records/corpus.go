package records

import (
	"context"
	"slices"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/memo"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
)

// Corpus gives one schema to the views of files that are read together.
type Corpus struct {
	size int
	// member gives the request that made a file, or nil if no record view did.
	member func(ctx context.Context, effort tree.Effort, i int) (*request, error)
	// file gives a member itself. It is nil unless NewCorpus made the corpus.
	file func(ctx context.Context, effort tree.Effort, i int) (tree.File, error)
	// below is the corpus of the members' inputs.
	below func() *Corpus

	// found has the names of the fields that some member has.
	found sync.Map
	// turn is held during a search for a field, and guards absent.
	turn chan struct{}
	// absent keeps an ErrNoField, since finding it took a pass over the files.
	absent error

	// schemas has those of tables of text, by what their headers and folders are.
	schemas sync.Map
	columns *memo.Memo[[]string]
}

// NewCorpus makes the corpus of size files, at no cost. They need not be record views.
func NewCorpus(size int, open func(ctx context.Context, effort tree.Effort, i int) (tree.File, error)) *Corpus {
	file := func(ctx context.Context, effort tree.Effort, i int) (tree.File, error) {
		return tree.Pin(ctx, effort, func(ctx context.Context, effort tree.Effort) (tree.File, error) { return open(ctx, effort, i) })
	}
	c := newCorpus(size, func(ctx context.Context, effort tree.Effort, i int) (*request, error) {
		f, err := file(ctx, effort, i)
		if err != nil {
			return nil, err
		}
		return shownOf(f), nil
	})
	c.file = file
	return c
}

func corpusOfOne(r *request) *Corpus {
	return newCorpus(1, func(context.Context, tree.Effort, int) (*request, error) { return r, nil })
}

func newCorpus(size int, member func(context.Context, tree.Effort, int) (*request, error)) *Corpus {
	c := &Corpus{size: size, member: member, turn: make(chan struct{}, 1), columns: memo.New[[]string](0, nil)}
	c.below = sync.OnceValue(func() *Corpus {
		return newCorpus(size, func(ctx context.Context, effort tree.Effort, i int) (*request, error) {
			r, err := member(ctx, effort, i)
			if r == nil {
				return nil, err
			}
			return r.below, nil
		})
	})
	return c
}

// Part gives one of the corpus's files as a part of it. A field that only other
// files have is then null, and a table has the columns of them all.
func (c *Corpus) Part(ctx context.Context, effort tree.Effort, f tree.File) (tree.File, error) {
	alone := shownOf(f)
	if alone == nil || c.size == 1 {
		return f, nil
	}
	r := *alone
	r.corpus = c
	var err error
	if r.File, err = c.below().Part(ctx, effort, r.File); err != nil {
		return nil, err
	}
	if r.writesTable() && r.fields == nil {
		if err := c.matchColumns(ctx, effort, &r); err != nil {
			return nil, err
		}
	}
	return r.open()
}

// matchColumns names the corpus's columns in r, unless they are its file's own.
func (c *Corpus) matchColumns(ctx context.Context, effort tree.Effort, r *request) error {
	if effort < tree.PerFile {
		return fault.ErrWouldWait
	}
	all, err := c.columns.Get(ctx, tree.Wait, "", c.gatherColumns)
	if err != nil || all == nil {
		return err
	}
	r.args = all
	r.fields = all
	r.allColumns = true
	return nil
}

// gatherColumns gives the columns of all members in the order in which they are
// first met, or nil if all have the same.
func (c *Corpus) gatherColumns(ctx context.Context) ([]string, error) {
	// Most corpora have few schemas, so equal ones share their memory.
	var schemas sync.Map
	ofMember := make([]*schema, c.size)
	err := concat.InParallel(ctx, c.size, func(ctx context.Context, i int) error {
		r, err := c.member(ctx, tree.Wait, i)
		if r == nil {
			return err
		}
		own, err := c.schemaOf(ctx, r)
		if err != nil || own == nil {
			return err
		}
		shared, _ := schemas.LoadOrStore(own.key(), own)
		ofMember[i] = shared.(*schema)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var distinct []*schema
	met := map[*schema]bool{nil: true}
	for _, s := range ofMember {
		if !met[s] {
			met[s] = true
			distinct = append(distinct, s)
		}
	}
	if !slices.ContainsFunc(distinct, func(s *schema) bool { return !slices.Equal(s.names, distinct[0].names) }) {
		return nil, nil
	}
	return unite(distinct)
}

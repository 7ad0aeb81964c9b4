package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/indexstore"
	"dsfs/internal/engine/scheduler"
)

// recentFacts is how many facts stay in memory. Each takes about 200 bytes.
const recentFacts = 16 << 10

// Fact is a kind of thing that can be learned about a file and stored beside its
// totals, such as a table's dialect. Its value is its name with a revision, as in
// "head/1". A change to what it means needs a new revision.
//
// T has a fixed size of at most index.MaxFact bytes, and is stored as package
// encoding/binary writes it. docs/formats/index.md lists the facts.
type Fact[T any] string

func (f Fact[T]) id(of tree.ID) tree.ID {
	of.Name += "|fact " + strconv.Quote(string(f))
	return of
}

// Recall gives the fact about a file if it is stored. It makes no request with
// tree.Instant, and otherwise reads at most the summary of the file's folder.
func (f Fact[T]) Recall(ctx context.Context, effort tree.Effort, w Workspace, of tree.ID) (value T, found bool) {
	return f.decode(w.Facts().recall(ctx, effort, f.id(of)))
}

func (f Fact[T]) decode(stored string, found bool) (value T, ok bool) {
	if !found {
		return value, false
	}
	_, err := binary.Decode([]byte(stored), binary.LittleEndian, &value)
	return value, err == nil
}

// Remember stores the fact about a file.
func (f Fact[T]) Remember(ctx context.Context, w Workspace, of tree.ID, value T) {
	encoded, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil || len(encoded) > index.MaxFact {
		panic(fmt.Sprintf("the type of the fact %q cannot be stored", f))
	}
	w.Facts().remember(ctx, f.id(of), string(encoded))
}

// Learn recalls the fact about a file. If it is not stored, the result is that of
// learn with tree.Wait, and fault.ErrWouldWait with less. Callers that need one
// fact take turns, so that it is learned once.
func (f Fact[T]) Learn(ctx context.Context, effort tree.Effort, w Workspace, of tree.ID, learn func() (T, error)) (T, error) {
	value, found := f.Recall(ctx, effort, w, of)
	if found {
		return value, nil
	}
	if effort != tree.Wait {
		return value, fault.ErrWouldWait
	}
	endTurn, err := w.Facts().awaitTurn(ctx, f.id(of))
	if err != nil {
		return value, err
	}
	defer endTurn()
	// Whoever had the turn before may have learned it.
	if value, found := f.decode(w.Facts().recent(f.id(of))); found {
		return value, nil
	}
	value, err = learn()
	if err == nil {
		f.Remember(ctx, w, of, value)
	}
	return value, err
}

// Facts is where a Workspace finds what is stored about files. The zero Facts
// stores nothing.
type Facts struct {
	memory  *factMemory
	indexes *indexstore.Chain // nil if saved rows are to be ignored
}

// factMemory is the part of Facts that all the engines of one core share.
type factMemory struct {
	recent   *lru.Cache[index.Identity, string]
	learning sync.Map // of chan struct{}, by tree.ID
	// keeper, if not nil, keeps for good each fact that is used.
	keeper atomic.Pointer[indexstore.Chain]
}

func newFactMemory() *factMemory {
	recent, _ := lru.New[index.Identity, string](recentFacts) // fails only for a size below 1
	return &factMemory{recent: recent}
}

// Facts implements Workspace.
func (e *Engine) Facts() Facts {
	if e.options.Verify {
		return Facts{memory: e.facts}
	}
	return Facts{e.facts, e.indexes}
}

// KeepFacts makes the engine treat each fact that is used from now on as Index
// treats a file's totals: it is kept for good, and published.
func (e *Engine) KeepFacts() {
	e.facts.keeper.Store(e.indexes)
	e.facts.recent.Purge()
}

// Totals gives the stored totals of a file, at the cost of Fact.Recall.
func (f Facts) Totals(ctx context.Context, effort tree.Effort, id tree.ID) (tree.Totals, bool) {
	if f.indexes == nil {
		return tree.NoTotals, false
	}
	defer scheduler.Waiting(ctx, nil)()
	totals, found := f.indexes.Totals(ctx, effort, indexstore.File{ID: id})
	return tree.Totals(totals), found
}

// recent gives a fact that is in memory.
func (f Facts) recent(id tree.ID) (value string, found bool) {
	if f.memory == nil {
		return "", false
	}
	return f.memory.recent.Get(index.Identify(id.Name, id.Version))
}

func (f Facts) recall(ctx context.Context, effort tree.Effort, id tree.ID) (value string, found bool) {
	value, found = f.recent(id)
	if found || f.indexes == nil {
		return value, found
	}
	defer scheduler.Waiting(ctx, nil)()
	value, found = f.indexes.Fact(ctx, effort, id)
	if found {
		f.memory.add(ctx, id, value)
	}
	return value, found
}

func (f Facts) remember(ctx context.Context, id tree.ID, value string) {
	if f.memory == nil {
		return
	}
	f.memory.add(ctx, id, value)
	if f.indexes != nil {
		f.indexes.SaveFact(id, value)
	}
}

func (m *factMemory) add(ctx context.Context, id tree.ID, value string) {
	key := index.Identify(id.Name, id.Version)
	isNew := !m.recent.Contains(key)
	m.recent.Add(key, value)
	if keeper := m.keeper.Load(); keeper != nil && isNew {
		keeper.KeepFact(ctx, id, value)
	}
}

// awaitTurn waits until nobody else is learning the fact.
func (f Facts) awaitTurn(ctx context.Context, id tree.ID) (endTurn func(), err error) {
	if f.memory == nil {
		return func() {}, nil
	}
	defer scheduler.Waiting(ctx, nil)()
	mine := make(chan struct{})
	for {
		theirs, taken := f.memory.learning.LoadOrStore(id, mine)
		if !taken {
			break
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return func() {
		f.memory.learning.Delete(id)
		close(mine)
	}, nil
}

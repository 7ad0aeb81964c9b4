package dataset

import (
	"context"
	"iter"

	"dsfs/internal/base/memo"
	"dsfs/internal/base/tree"
)

// lazyDir is a folder that is made on first use, and then kept for good.
type lazyDir struct {
	memo  *memo.Memo[tree.Dir]
	build func(context.Context) (tree.Dir, error)
}

func newLazyDir(build func(context.Context) (tree.Dir, error)) *lazyDir {
	return &lazyDir{memo.New[tree.Dir](0, nil), build}
}

func (l *lazyDir) dir(ctx context.Context) (tree.Dir, error) {
	return l.memo.Get(ctx, tree.Wait, "", l.build)
}

// Lookup implements tree.Dir.
func (l *lazyDir) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	dir, err := l.dir(ctx)
	if err != nil {
		return tree.Entry{}, err
	}
	return dir.Lookup(ctx, name)
}

// List implements tree.Dir.
func (l *lazyDir) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		if dir, err := l.dir(ctx); err != nil {
			yield(tree.Entry{}, err)
		} else {
			dir.List(ctx)(yield)
		}
	}
}

package engine

import (
	"context"

	"dsfs/internal/base/tree"
	"dsfs/readers"
)

// Recipe describes a derived file: a resumable stream that is indexed and
// cached like a codec's output.
type Recipe struct {
	// ID is an input's ID, then a step that names the recipe and its revision.
	ID tree.ID
	// Info gives Source, ModTime, and the recipe's name as Codec.
	Info tree.Info
	// Extent is the value that Checkpoint.In approaches, for progress, or 0.
	Extent int64
	// Size, if not nil, gives the size without running the recipe. It honours
	// the context's tree.Effort.
	Size func(ctx context.Context) (int64, error)
	// Run is readers.Codec's Decode for a derived file: it writes the same
	// bytes every time, from job.From to the end. ctx is the job's, not a
	// reader's. It reads its inputs to their ends, so that they are checked.
	Run func(ctx context.Context, job readers.Job) error
}

// Derive returns the file that a recipe makes. It costs nothing until it is
// read, and files with one ID share their state.
func (e *Engine) Derive(recipe Recipe) tree.File {
	return e.stream(streamKey{id: recipe.ID}, func() *stream { return &stream{recipe: recipe} })
}

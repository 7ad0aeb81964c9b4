package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/readers"
)

// Materialized describes bytes that are too dear to make again, such as an archive's
// member table. They are stored in their own index: each block is the state
// of a checkpoint. So they are checked, shared and repaired like any index.
type Materialized struct {
	ID   tree.ID
	Info tree.Info
	// Inputs are the files that Build reads.
	Inputs []tree.Bytes
	// Private bytes are never read from or written to an index store.
	Private bool
	// Build writes the bytes. ctx is the job's, not a reader's.
	Build func(ctx context.Context, out io.Writer) error
}

type kept struct {
	private bool
	// Guarded by the stream's lock.
	digest   string
	digested *index.Index
}

// keptFile's ID covers its content, which another Build might not repeat.
type keptFile struct {
	*stream
	id tree.ID
}

func (f keptFile) ID() tree.ID { return f.id }

// Materialize returns kept bytes, building them first if ctx's effort allows.
func (e *Engine) Materialize(ctx context.Context, effort tree.Effort, k Materialized) (tree.File, error) {
	ctx = withEffort(ctx, effort)
	s := e.stream(streamKey{id: k.ID}, func() *stream {
		run := func(ctx context.Context, job readers.Job) error { return k.Build(ctx, job.Out) }
		return &stream{recipe: Producer{ID: k.ID, Info: k.Info, Inputs: k.Inputs, Run: run}, kept: &kept{private: k.Private}}
	})
	file := keptFile{s, k.ID}
	err := s.withIndex(ctx, func(ix *index.Index) (bool, error) {
		if !s.finished(ix) {
			return false, s.awaitScan(ctx, ix, tree.End)
		}
		var err error
		file.id.Version, err = s.digest(ctx, ix)
		return true, err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// digest sums up the content, which must not differ from one index to the next.
func (s *stream) digest(ctx context.Context, ix *index.Index) (string, error) {
	s.mu.Lock()
	known := *s.kept
	s.mu.Unlock()
	if known.digested == ix {
		return known.digest, nil
	}
	digest, err := ix.Digest(ctx)
	if err != nil {
		return "", err
	}
	digest = s.key.id.Version + " " + digest
	s.mu.Lock()
	same := s.kept.digest == "" || s.kept.digest == digest
	if same {
		s.kept.digest, s.kept.digested = digest, ix
	}
	s.mu.Unlock()
	if !same {
		return "", s.noteFailure(fmt.Errorf("%s: %w: it had to be made again, and came out differently", s.recipe.Info.Source, fault.ErrChanged))
	}
	return digest, nil
}

// keep stores the scan's next block in the index, if the stream is kept.
func (j *job) keep(data []byte) error {
	if j.stream.kept == nil || len(data) == 0 {
		return nil
	}
	err := j.writer.AddCheckpoint(readers.Checkpoint{Out: j.number * blockSize, State: s2.EncodeSnappy(nil, data)})
	if err != nil {
		return fmt.Errorf("%s: cannot be stored: %w", j.stream.recipe.Info.Source, err)
	}
	return nil
}

func (s *stream) unpackMaterialized(ctx context.Context, ix *index.Index, n int64) (*cache.Block, error) {
	if _, err := s.digest(ctx, ix); err != nil {
		return nil, err
	}
	span, err := ix.Span(ctx, n*blockSize)
	if err != nil {
		return nil, err
	}
	packed, err := ix.State(ctx, span.From)
	if err != nil {
		return nil, err
	}
	b, err := s.unpack(ctx, ix, n, packed)
	if b == nil && err == nil {
		err = fmt.Errorf("%w: block %d does not match its checksum", index.ErrDamaged, n)
	}
	return b, err
}

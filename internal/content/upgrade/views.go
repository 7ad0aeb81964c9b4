package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// Views is the engine.Auditor for views and derived files.
//
// Release 0.1.0 undid only the outermost codec of a file that was compressed twice.
// Such a file has kept its ID, and so has all that is made from it. A saved index
// does not say which release wrote it, so it is believed if no input is such a
// file, or if a fact vouches for it.
type Views struct{}

// firstProducers names the producers whose IDs release 0.1.0 already used.
var firstProducers = []string{"clean", "every", "sample", "shuffle", "filter", "csv"}

// Decoded is the content of a stored file or of an archive's member.
type Decoded interface {
	// SharesID reports whether its ID also stands for a partly decoded form of it.
	SharesID(ctx context.Context, effort tree.Effort) (bool, error)
}

var errSharedID = errors.New("an input shares its ID with other bytes")

// vouched says that what is saved for a file is right, if it has this size.
func vouched(size int64) engine.Fact[bool] { return engine.Fact[bool](fmt.Sprint("vouched/1 ", size)) }

// Believes implements engine.Auditor.
func (v Views) Believes(ctx context.Context, effort tree.Effort, w engine.Workspace, p engine.Producer, size int64) (bool, error) {
	if isBeyondDoubt(ctx, p) {
		return true, nil
	}
	if _, found := vouched(size).Recall(ctx, effort, w, p.ID); found {
		return true, nil
	}
	err := checkInputs(ctx, effort, p.Inputs)
	if errors.Is(err, errSharedID) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	v.Vouch(ctx, w, p, size)
	return true, nil
}

// Vouch implements engine.Auditor.
func (Views) Vouch(ctx context.Context, w engine.Workspace, p engine.Producer, size int64) {
	if !isBeyondDoubt(ctx, p) {
		vouched(size).Remember(ctx, w, p.ID, true)
	}
}

// isBeyondDoubt reports whether it takes neither a request nor a fact of its own
// to believe what is saved for p.
func isBeyondDoubt(ctx context.Context, p engine.Producer) bool {
	return !slices.Contains(firstProducers, p.Info.Codec) || checkInputs(ctx, tree.Instant, p.Inputs) == nil
}

// checkInputs gives errSharedID if release 0.1.0 saw other bytes in one of the
// inputs, or in a file that they are made from.
func checkInputs(ctx context.Context, effort tree.Effort, inputs []tree.Bytes) error {
	for _, input := range inputs {
		if err := checkInput(ctx, effort, input); err != nil {
			return err
		}
	}
	return nil
}

func checkInput(ctx context.Context, effort tree.Effort, input tree.Bytes) error {
	if decoded, ok := input.(Decoded); ok {
		shares, err := decoded.SharesID(ctx, effort)
		if shares {
			return errSharedID
		}
		return err
	}
	if files := concat.FilesOf(input); files != nil {
		return checkJoined(ctx, files.Share(effort), files)
	}
	return checkInputs(ctx, effort, input.Inputs())
}

func checkJoined(ctx context.Context, effort tree.Effort, files *concat.Files) error {
	if effort == tree.Instant {
		return fault.ErrWouldWait // there may be very many
	}
	return concat.InParallel(ctx, files.Len(), func(ctx context.Context, i int) error {
		f, err := files.Open(ctx, effort, i)
		if err != nil {
			return err
		}
		return checkInput(ctx, effort, f)
	})
}

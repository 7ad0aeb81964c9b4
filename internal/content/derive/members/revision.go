package members

import (
	"context"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/upgrade"
	"dsfs/internal/engine"
)

// Produce gives the file that describe derives from an archive, with a revision
// in its ID. The In of its checkpoints must be members' positions.
func Produce(ctx context.Context, effort tree.Effort, w engine.Workspace, c *archive.Contents, describe func(revision int) engine.Producer) (tree.File, error) {
	return upgrade.FromArchive(ctx, effort, w, c, describe(1), describe(2))
}

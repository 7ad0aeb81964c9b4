package derive

import (
	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
)

// These have moved to package runs.
type (
	// JoinOptions is runs.JoinOptions.
	JoinOptions = runs.JoinOptions
	// Traceable is runs.Traceable.
	Traceable = runs.Traceable
)

// MaxParts is runs.MaxParts.
const MaxParts = runs.MaxParts

// ErrParts is runs.ErrParts.
var ErrParts = runs.ErrParts

// Concat is runs.Join for files with no names.
func Concat(w engine.Workspace, parts []tree.Opener, options JoinOptions) tree.Opener {
	entries := make([]tree.Entry, len(parts))
	for i, open := range parts {
		entries[i] = tree.Entry{Name: "a part", Open: open}
	}
	return runs.Join(w, entries, options, false)
}

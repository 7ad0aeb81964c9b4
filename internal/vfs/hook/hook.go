// Package hook lets the dsfs command reach beneath the library that it calls,
// without any internal type in that library's API.
package hook

import (
	"context"

	"dsfs/internal/engine"
	"dsfs/internal/vfs"
)

// Command is what the command adds to one call of dsfs.Open, and gets back.
type Command struct {
	// MountPoint is where the tree will be mounted, if anywhere.
	MountPoint string
	// Verify is that of engine.Options.
	Verify bool
	// Quiet keeps out of the log the errors that are also returned.
	Quiet bool

	// Open sets these.
	Engine   *engine.Engine
	Files    *vfs.FS
	CacheDir string
}

type key struct{}

// With returns the context to pass to dsfs.Open.
func With(ctx context.Context, c *Command) context.Context { return context.WithValue(ctx, key{}, c) }

// From gives the Command in ctx, or an empty one.
func From(ctx context.Context) *Command {
	if c, ok := ctx.Value(key{}).(*Command); ok {
		return c
	}
	return &Command{}
}

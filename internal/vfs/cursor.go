package vfs

import (
	"context"
	"iter"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// Cursor goes through a folder's entries on demand, holding none of them. It
// is not safe for concurrent use.
type Cursor struct {
	folder *Node
	last   string // the name given last; empty at the start

	pull     func() (tree.Entry, error, bool)
	stop     func()
	cancel   context.CancelFunc
	resuming bool
}

// List gives a Cursor at the start of this folder. Close it after use.
func (n *Node) List() *Cursor { return &Cursor{folder: n} }

// Last gives the name that was passed on last.
func (c *Cursor) Last() string { return c.last }

// Walk passes on the entries after the last one, until visit says false or the
// folder ends. After an error, it tries again from the same name.
//
// The listing stays open between walks, so it cannot run in ctx. It is only
// cancelled if ctx ends during a walk.
func (c *Cursor) Walk(ctx context.Context, visit func(tree.Entry) bool) (err error) {
	defer c.folder.report(ctx, &err, tree.End)
	defer func() {
		if err != nil {
			c.Close() // a listing that has failed or panicked would seem to have ended
		}
	}()
	defer fault.Recover(&err)
	if c.pull == nil {
		var life context.Context
		life, c.cancel = context.WithCancel(context.Background())
		c.pull, c.stop = iter.Pull2(c.folder.Entry.Dir.List(life))
		c.resuming = c.last != ""
	}
	detach := context.AfterFunc(ctx, c.cancel)
	defer func() {
		cancelled := !detach()
		if cancelled {
			c.Close()
		}
	}()
	for {
		entry, err, ok := c.pull()
		if err != nil {
			return err
		}
		if !ok {
			if ctx.Err() == nil {
				c.folder.fs.failures.succeeded(c.folder, tree.End, tree.End)
			}
			return ctx.Err()
		}
		if c.resuming && entry.Name <= c.last {
			continue
		}
		c.last = entry.Name
		c.resuming = false
		if !visit(entry) {
			return nil
		}
	}
}

// MoveTo makes the next walk start after a name; at the first, if it is empty.
func (c *Cursor) MoveTo(name string) {
	c.Close()
	c.last = name
}

// Close ends the listing. A later Walk goes on from the same name.
func (c *Cursor) Close() {
	if c.pull != nil {
		c.cancel()
		c.stop()
		c.pull = nil
	}
}

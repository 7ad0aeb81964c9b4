//go:build linux

package fs

import (
	"context"
	"iter"

	"dsfs/internal/base/tree"
)

// cursor goes through a folder's entries on demand, holding none of them. It
// is not safe for concurrent use.
type cursor struct {
	dir  tree.Dir
	last string // the name given last; empty at the start

	pull     func() (tree.Entry, error, bool)
	stop     func()
	cancel   context.CancelFunc
	resuming bool
}

// walk passes on the entries after the last one, until visit says false or the
// folder ends. After an error, it tries again from the same name.
//
// The listing stays open between walks, so it cannot run in ctx. It is only
// cancelled if ctx ends during a walk.
func (c *cursor) walk(ctx context.Context, visit func(tree.Entry) bool) error {
	if c.pull == nil {
		var life context.Context
		life, c.cancel = context.WithCancel(context.Background())
		c.pull, c.stop = iter.Pull2(c.dir.List(life))
		c.resuming = c.last != ""
	}
	detach := context.AfterFunc(ctx, c.cancel)
	defer func() {
		if !detach() {
			c.close()
		}
	}()
	for {
		entry, err, ok := c.pull()
		if err != nil {
			c.close()
			return err
		}
		if !ok {
			return ctx.Err()
		}
		if c.resuming && entry.Name <= c.last {
			continue
		}
		c.last, c.resuming = entry.Name, false
		if !visit(entry) {
			return nil
		}
	}
}

// moveTo makes the next walk start after a name; at the first, if it is empty.
func (c *cursor) moveTo(name string) {
	c.close()
	c.last = name
}

func (c *cursor) close() {
	if c.pull != nil {
		c.cancel()
		c.stop()
		c.pull = nil
	}
}

package walk

import (
	"context"
	"fmt"
	"path"
	"strings"

	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

// place is a node, under the path by which it was reached.
type place struct {
	*vfs.Node
	path string
	// unlisted marks a place that a glob looked up by name. "**" stays out of it.
	unlisted bool
	// leftOut marks a place that a glob met, and that is not data.
	leftOut bool
}

// split gives the names in a PATH. There is nothing above the root.
func split(typed string) []string {
	return strings.FieldsFunc(path.Clean("/"+typed), func(r rune) bool { return r == '/' })
}

func (p *place) holding(entry tree.Entry) *place {
	return &place{Node: p.Child(entry), path: path.Join(p.path, entry.Name)}
}

func (p *place) child(ctx context.Context, name string) (*place, error) {
	node, err := p.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	return &place{Node: node, path: path.Join(p.path, name)}, nil
}

// follow gives what p leads to, under p's own path.
func (p *place) follow(ctx context.Context) (*place, error) {
	if p.Entry.Link == "" {
		return p, nil
	}
	target, err := p.Parent.Resolve(ctx, p.Entry.Link)
	if err != nil {
		return nil, fmt.Errorf("link to %s: %w", p.Entry.Link, err)
	}
	return &place{Node: target, path: p.path}, nil
}

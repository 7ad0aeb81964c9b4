package walk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"dsfs/internal/base/tree"
)

// maxLinks is how many links one lookup may follow, as in Linux.
const maxLinks = 40

var errNotFolder = errors.New("not a folder")

// place is an entry, with the way back up that a link's ".." needs.
type place struct {
	path   string
	entry  tree.Entry
	parent *place // nil at the root
	// unlisted marks a place that a glob looked up by name. "**" stays out of it.
	unlisted bool
}

// split gives the names in a PATH. There is nothing above the root.
func split(typed string) []string {
	return strings.FieldsFunc(path.Clean("/"+typed), func(r rune) bool { return r == '/' })
}

func (p *place) holding(entry tree.Entry) *place {
	return &place{path: path.Join(p.path, entry.Name), entry: entry, parent: p}
}

func (p *place) child(ctx context.Context, name string) (*place, error) {
	if p.entry.Dir == nil {
		return nil, errNotFolder
	}
	entry, err := p.entry.Dir.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	entry.Name = name
	return p.holding(entry), nil
}

// follow gives what p leads to, under p's own path.
func (p *place) follow(ctx context.Context) (*place, error) {
	if p.entry.Link == "" {
		return p, nil
	}
	at, rest := p.parent, strings.Split(p.entry.Link, "/")
	for links := 1; len(rest) > 0; {
		name := rest[0]
		rest = rest[1:]
		switch name {
		case "", ".":
		case "..":
			if at = at.parent; at == nil {
				return nil, fmt.Errorf("link to %s: %w", p.entry.Link, fs.ErrNotExist)
			}
		default:
			next, err := at.child(ctx, name)
			if err != nil {
				return nil, fmt.Errorf("link to %s: %w", p.entry.Link, err)
			}
			if next.entry.Link == "" {
				at = next
			} else if links++; links > maxLinks {
				return nil, syscall.ELOOP
			} else {
				rest = append(strings.Split(next.entry.Link, "/"), rest...)
			}
		}
	}
	return &place{path: p.path, entry: at.entry, parent: at.parent}, nil
}

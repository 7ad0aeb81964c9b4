package dataset

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/store"
)

// urlList is the contents of one folder in the tree of a URL list. The tree
// starts at the last folder that all the URLs share.
type urlList struct {
	*scope
	address string
	base    manifest.Place
	below   string // the folder's path in the tree: empty, or ending with a slash
}

// each calls visit with the list's URLs, in its order.
func (l urlList) each(ctx context.Context, visit func(url string) error) error {
	raw, err := l.pin(ctx, tree.Wait, l.address, nil)
	if err != nil {
		return err
	}
	text := &io.LimitedReader{R: tree.NewReader(ctx, format.Open(l.engine, l.storedAt(l.address), raw), 0, tree.End), N: MaxListedBytes}
	count := 0
	for url, err := range manifest.URLs(text, l.base) {
		count++
		if err == nil && text.N > 0 {
			err = visit(url)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", l.key(l.address), err)
		}
	}
	switch {
	case text.N == 0:
		return fmt.Errorf("%s: %w: a URL list may be at most %d GiB long", l.key(l.address), fault.ErrLimit, MaxListedBytes>>30)
	case count == 0:
		return fmt.Errorf("%s: the list has no URLs", l.key(l.address))
	}
	return nil
}

// pathOf gives the host or bucket of a URL, and the names after it.
func pathOf(url string) string {
	path := url
	if !manifest.IsLocal(url) {
		path = store.ParseURL(url).Place() // a login is no part of a name
	}
	if !store.IsWeb(url) {
		return strings.TrimPrefix(path, "/")
	}
	names := strings.Split(path, "/")
	names[0] = names[0][strings.LastIndexByte(names[0], '@')+1:] // nor is a user's name with a space in it
	for i := range names {
		names[i] = unescapeName(names[i])
	}
	return strings.Join(names, "/")
}

// byPath gives all the list's URLs, sorted by their paths.
func (l urlList) byPath(ctx context.Context) (*nameTable, error) {
	return l.tables.Get(ctx, tree.Wait, "urls "+l.listID(), func(ctx context.Context) (*nameTable, error) {
		var common string
		begun := false
		urls, err := l.newNameTable(ctx, func(add adder) error {
			return l.each(ctx, func(url string) error {
				path := pathOf(url)
				if !begun {
					common = path[:strings.LastIndexByte(path, '/')+1]
					begun = true
				}
				for !strings.HasPrefix(path, common) {
					common = common[:strings.LastIndexByte(common[:len(common)-1], '/')+1]
				}
				return add([]byte(path), []byte(url))
			})
		}, func(path, first, other []byte) error {
			if bytes.Equal(first, other) {
				return nil
			}
			return fmt.Errorf("%s: %w", l.key(l.address), errTwoURLs(path))
		})
		if err != nil {
			return nil, err
		}
		urls.common = common
		return urls, nil
	})
}

// listID is equal for lists that have the same URLs.
func (l urlList) listID() string {
	return fmt.Sprintf("%q %v %q", l.address, l.base, l.inventory.state(l.address))
}

func (l urlList) id() string { return fmt.Sprintf("list %s %q", l.listID(), l.below) }

func (l urlList) url(c child) string { return c.written }

func (l urlList) subfolder(c child) contents {
	l.below += c.stored
	return l
}

func (l urlList) children(ctx context.Context, add func(child) error) error {
	urls, err := l.byPath(ctx)
	if err != nil {
		return err
	}
	return urls.eachChild(urls.common+l.below, func(name string, url []byte) error {
		return add(child{stored: name, written: string(url)})
	})
}

package serve

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"syscall"

	"dsfs"
	"dsfs/internal/base/printable"
)

// listingBatch is how many entries are held at a time.
const listingBatch = 128

// sendListing sends a folder as a page with one link for each entry, and no other.
func (s *Server) sendListing(w *reply, r *http.Request, folder *dsfs.File, name string) error {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	page := fmt.Appendf(nil, "<!doctype html>\n<title>%s</title>\n<pre>\n", text(name))
	for ; ; page = page[:0] {
		entries, err := folder.ReadDir(listingBatch)
		if err == io.EOF || err == nil && r.Method == http.MethodHead {
			_, err = w.Write(append(page, "</pre>\n"...))
			return err
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			slash := ""
			if entry.IsDir() {
				slash = "/"
			} else if entry.Type() == fs.ModeSymlink && !s.linksToFile(r.Context(), path.Join(name, entry.Name())) {
				continue
			}
			page = fmt.Appendf(page, "<a href=\"%s%s\">%s%[2]s</a>\n", link(r, entry.Name()), slash, text(entry.Name()))
		}
		if _, err := w.Write(page); err != nil {
			return err
		}
	}
}

// linksToFile is false for a link to a folder, in which a client that copies the
// tree could loop, and for a link to nothing.
func (s *Server) linksToFile(ctx context.Context, name string) bool {
	target, err := s.tree.OpenContext(ctx, name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ELOOP) && !errors.Is(err, syscall.ENOTDIR)
	}
	defer target.Close()
	about, _ := target.Describe() // a damaged file is still a file
	return !about.IsDir
}

func text(name string) string { return html.EscapeString(printable.String(name)) }

// link holds no HTML entity, since fsspec decodes none. It is relative, unless
// a client could take the name for a URL.
func link(r *http.Request, name string) string {
	href := url.PathEscape(name)
	if strings.HasPrefix(name, "http") || strings.Contains(name, ":") {
		href = "/" + strings.TrimLeft(r.URL.EscapedPath(), "/") + href
	}
	return strings.NewReplacer("&", "%26", "'", "%27").Replace(href)
}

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
	"strconv"
	"strings"
	"syscall"
	"time"

	"dsfs"
	"dsfs/internal/base/printable"
)

const (
	// listingBatch is how many entries are held at a time.
	listingBatch = 128
	// sizingTime is how long one listing may look for sizes. After that it shows
	// only those that are known already.
	sizingTime = time.Second
	// sizeWidth is that of the column of sizes, which holds a petabyte.
	sizeWidth = 16
)

// sizedEntry is an entry from dsfs.File's ReadDir.
type sizedEntry interface {
	ListedSize(ctx context.Context) int64
}

// sendListing sends a folder as a page with a link for each entry. The only other
// link is "../", which fsspec and rclone know to skip.
func (s *Server) sendListing(w *reply, r *http.Request, folder *dsfs.File, name string) error {
	sizing, cancel := context.WithTimeout(r.Context(), sizingTime)
	defer cancel()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	page := fmt.Appendf(nil, "<!doctype html>\n<title>Index of %s</title>\n<pre>\n", text(path.Join("/", name)))
	if name != "." {
		page = appendRow(page, "", "../", "../")
	}
	for {
		entries, err := folder.ReadDir(listingBatch)
		if err != nil && err != io.EOF {
			return err
		}
		if err == io.EOF || r.Method == http.MethodHead {
			_, err = w.Write(append(page, "</pre>\n"...))
			return err
		}
		for _, entry := range entries {
			href := link(r, entry.Name())
			switch {
			case entry.IsDir():
				page = appendRow(page, "", href+"/", entry.Name()+"/")
			case entry.Type() != fs.ModeSymlink, s.linksToFile(r.Context(), path.Join(name, entry.Name())):
				page = appendRow(page, sizeText(sizing, entry), href, entry.Name())
			}
		}
		if _, err := w.Write(page); err != nil {
			return err
		}
		page = page[:0]
	}
}

func appendRow(page []byte, size, href, name string) []byte {
	return fmt.Appendf(page, "%*s  <a href=\"%s\">%s</a>\n", sizeWidth, size, href, text(name))
}

// sizeText is a dash for a cold file.
func sizeText(ctx context.Context, entry fs.DirEntry) string {
	size := entry.(sizedEntry).ListedSize(ctx)
	if size < 0 {
		return "-"
	}
	return strconv.FormatInt(size, 10)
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
//
// rclone asks for a folder with a colon as "./NAME/", and then drops each link
// whose path does not start that way. A dot survives in a link only if it is escaped.
func link(r *http.Request, name string) string {
	href := url.PathEscape(name)
	folder := "/" + strings.TrimLeft(r.URL.EscapedPath(), "/")
	looksLikeURL := strings.HasPrefix(name, "http") || strings.Contains(name, ":")
	if looksLikeURL || strings.Contains(folder, "/./") {
		href = strings.ReplaceAll(folder, "/./", "/%2E/") + href
	}
	return strings.NewReplacer("&", "%26", "'", "%27").Replace(href)
}

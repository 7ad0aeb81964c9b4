package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

const (
	// maxIndexPage holds about half a million of nginx's rows.
	maxIndexPage = 64 << 20
	// maxToken bounds one tag, or one run of text, script or style.
	maxToken = 4 << 20
)

// Page implements store.Service. HTTP has no listings, but nginx, Apache and most
// other servers can answer a folder's URL with an index page, which has a link to
// each entry. Such a page gives neither versions nor exact sizes.
func (s *Service) Page(ctx context.Context, rawURL, _ string) (store.Page, error) {
	folder, err := wire.ParseURL(rawURL)
	if err != nil {
		return store.Page{}, err
	}
	response, err := s.send(ctx, http.MethodGet, folder, folder, http.Header{"Accept": {"text/html"}})
	if err != nil {
		return store.Page{}, err
	}
	defer response.Body.Close()
	if err := s.checkIndexReply(folder, response); err != nil {
		return store.Page{}, err
	}

	body := &io.LimitedReader{R: response.Body, N: maxIndexPage}
	page, err := parseIndexPage(body, response.Request.URL)
	hasLength := response.ContentLength >= 0 || len(response.TransferEncoding) > 0 || response.ProtoMajor > 1
	switch {
	case body.N == 0, errors.Is(err, html.ErrBufferExceeded):
		return store.Page{}, store.Explain(fault.ErrLimit, "the index page is over %d MiB, or has an element of over %d MiB; %s", maxIndexPage>>20, maxToken>>20, nameThem)
	case err != nil:
		return store.Page{}, err
	case !hasLength && !page.closed:
		// A body that ends with its connection looks whole even when it is cut.
		return store.Page{}, &store.Temporary{Err: errors.New("the index page breaks off")}
	case len(page.entries) == 0 && !page.titledAsIndex:
		return store.Page{}, errNoIndexPage("its page has no link to anything in the folder")
	}
	return store.Page{Entries: page.entries, Exists: true}, nil
}

const nameThem = "name the objects with braces, as in 'https://host/{00..29}.jsonl.zst', or with a URL list in a manifest"

func errNoIndexPage(reason string) error {
	return store.Explain(store.ErrNoListing, "the server does not list this folder (%s); %s", reason, nameThem)
}

// checkIndexReply refuses a reply that cannot be the folder's index page.
func (s *Service) checkIndexReply(folder *url.URL, response *http.Response) error {
	status := response.StatusCode
	if status == http.StatusUnauthorized {
		return s.advise(folder, wire.Status(status, ""))
	}
	if status != http.StatusOK {
		// With listings turned off, servers say 403 or 404 of a folder that has files.
		return errNoIndexPage(wire.Status(status, "").Error())
	}
	// The folder may have moved to another host or parent, but not to a sign-in page.
	reached := response.Request.URL.Path
	sameName := path.Base("/"+reached) == path.Base("/"+folder.Path)
	if !sameName || !strings.HasSuffix("/"+reached, "/") {
		return errNoIndexPage("it redirects to another page, and may want a sign-in")
	}
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if kind != "text/html" && kind != "application/xhtml+xml" {
		return errNoIndexPage(fmt.Sprintf("it sends %.40q in place of a page", kind))
	}
	return nil
}

// indexPage is what a folder's page says.
type indexPage struct {
	entries       []store.Entry
	titledAsIndex bool // so with no entries it is an empty folder, and not some other page
	closed        bool // it has an end tag for its body
}

// parseIndexPage reads the page that was found at the URL of a folder.
func parseIndexPage(body io.Reader, folder *url.URL) (indexPage, error) {
	var page indexPage
	base := folder
	seen := map[store.Entry]bool{}
	inTitle := false
	tokens := html.NewTokenizer(body)
	tokens.SetMaxBuf(maxToken)
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case token.Type == html.TextToken && inTitle:
			page.titledAsIndex = isIndexTitle(token.Data)
		case token.Type == html.EndTagToken:
			if token.DataAtom == atom.Body || token.DataAtom == atom.Html {
				page.closed = true
			}
		case token.DataAtom == atom.Base:
			if target := linkOf(token, folder); target != nil {
				base = target
			}
		case token.DataAtom == atom.A:
			entry, beneath := entryAt(linkOf(token, base), folder)
			if beneath && !seen[entry] {
				seen[entry] = true
				page.entries = append(page.entries, entry)
			}
		}
		inTitle = token.Type == html.StartTagToken && token.DataAtom == atom.Title
	}
	if err := tokens.Err(); err != io.EOF {
		return page, err
	}
	return page, nil
}

func isIndexTitle(title string) bool {
	title = strings.ToLower(strings.TrimSpace(title))
	return strings.HasPrefix(title, "index of ") || strings.HasPrefix(title, "directory listing ")
}

// linkOf gives the URL that a tag leads to, or nil.
func linkOf(tag html.Token, base *url.URL) *url.URL {
	for _, attribute := range tag.Attr {
		if attribute.Key != "href" {
			continue
		}
		href := strings.TrimSpace(attribute.Val)
		target, err := base.Parse(href)
		if err != nil {
			// Browsers take a percent sign that starts no escape for itself.
			target, _ = base.Parse(strings.ReplaceAll(href, "%", "%25"))
		}
		return target
	}
	return nil
}

// entryAt gives the entry of a folder that a link leads to, or into. A link with a
// query of its own is for something else, such as sorting the page.
func entryAt(link, folder *url.URL) (entry store.Entry, beneath bool) {
	if link == nil || wire.Origin(link) != wire.Origin(folder) {
		return entry, false
	}
	if link.RawQuery != "" && link.RawQuery != folder.RawQuery {
		return entry, false
	}
	rest, beneath := strings.CutPrefix(link.Path, "/"+strings.TrimPrefix(folder.Path, "/"))
	name, _, isFolder := strings.Cut(rest, "/")
	if !beneath || name == "" || name == "." || name == ".." {
		return entry, false
	}
	if isFolder {
		return store.Entry{Name: name, Folder: true}, true
	}
	return store.Entry{Name: name, Object: store.Object{Size: store.UnknownSize}}, true
}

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
	response, err := s.send(ctx, folder, folder, http.Header{"Accept": {"text/html"}})
	if err != nil {
		return store.Page{}, err
	}
	defer response.Body.Close()
	if err := s.checkIndexReply(folder, response); err != nil {
		return store.Page{}, err
	}

	body := &io.LimitedReader{R: response.Body, N: maxIndexPage}
	page, err := parseIndexPage(body, response.Request.URL)
	switch {
	case body.N == 0, errors.Is(err, html.ErrBufferExceeded):
		return store.Page{}, store.Explain(fault.ErrLimit, "the index page is over %d MiB, or has an element of over %d MiB; %s", maxIndexPage>>20, maxToken>>20, nameThem)
	case err != nil:
		return store.Page{}, err
	case !marksItsEnd(response) && !page.closed:
		// A body that ends with its connection looks whole even when it is cut.
		return store.Page{}, &store.Temporary{Err: errors.New("the index page breaks off")}
	}
	if doubt := page.doubt(); doubt != "" {
		return store.Page{}, errNoIndexPage(doubt)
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
	if strings.Contains(response.Header.Get("Link"), "next") {
		return errNoIndexPage(severalPages)
	}
	return nil
}

package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

// maxReply is some fifty times a page of 1,000 entries.
const maxReply = 16 << 20

type treeEntry struct {
	Type, Path, OID string
	Size            *int64
	LFS             *struct{ OID string } // if present, the outer OID hashes only a pointer
}

// Page implements store.Service. A token is the query of its page.
func (s *Service) Page(ctx context.Context, folderURL, token string) (store.Page, error) {
	l, err := s.pin(ctx, folderURL)
	if err != nil {
		return store.Page{}, err
	}
	return s.page(ctx, l, folderURL, token)
}

func (s *Service) page(ctx context.Context, l location, folderURL, token string) (store.Page, error) {
	u, err := s.address(strings.TrimSuffix(l.api("tree/"+l.name+"/"+store.Escape(l.path)), "/"))
	if err != nil {
		return store.Page{}, err
	}
	u.RawQuery = token
	entries, header, err := getJSON[[]treeEntry](ctx, s, l.revision, u)
	if err != nil {
		return store.Page{}, err
	}
	page := store.Page{Exists: true}
	for _, entry := range entries {
		name, inside := strings.CutPrefix(entry.Path, l.path)
		switch {
		case !inside || strings.Contains(name, "/"):
			return page, fmt.Errorf("the Hub listed %q, which is not in this folder", entry.Path)
		case entry.Type == "directory":
			page.AddFolder(l.path, entry.Path+"/")
		case entry.Size == nil || *entry.Size < 0:
			return page, fmt.Errorf("the Hub gave no size for %q", entry.Path)
		default:
			if entry.LFS != nil {
				entry.OID = entry.LFS.OID
			}
			page.AddObject(folderURL, l.path, entry.Path, store.Object{Version: versionOf(l, entry.OID), Size: *entry.Size})
		}
	}
	page.Next, err = nextQuery(header)
	return page, err
}

// nextQuery finds rel="next" in headers such as `Link: <URL>; rel="next"`. It
// takes only the query, because a mirror leaves the Hub's own host in the URL.
func nextQuery(header http.Header) (string, error) {
	for link := range strings.SplitSeq(strings.Join(header.Values("Link"), ","), "<") {
		target, params, _ := strings.Cut(link, ">")
		for param := range strings.SplitSeq(params, ";") {
			if strings.EqualFold(strings.NewReplacer(`"`, "", " ", "", ",", "").Replace(param), "rel=next") {
				next, err := url.Parse(target)
				if err != nil || next.RawQuery == "" {
					return "", errors.New("the link to the listing's next page is malformed")
				}
				return next.RawQuery, nil
			}
		}
	}
	return "", nil
}

func getJSON[T any](ctx context.Context, s *Service, r revision, u *url.URL) (value T, header http.Header, err error) {
	if err := s.api.check(); err != nil {
		return value, nil, err
	}
	response, err := s.send(ctx, wire.Request{Method: http.MethodGet, URL: u}) //nolint:bodyclose // Discard does
	if err != nil {
		return value, nil, s.api.failed(err)
	}
	defer wire.Discard(response)
	s.api.note(response.Header)
	if response.StatusCode != http.StatusOK {
		return value, nil, s.refusal(r, response)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil {
		return value, nil, err
	}
	if len(body) > maxReply {
		return value, nil, fmt.Errorf("%w: a reply of the Hub's API may hold at most 16 MiB", fault.ErrLimit)
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, nil, fmt.Errorf("the reply is not the Hub's JSON (%w); check HF_ENDPOINT", err)
	}
	return value, response.Header, nil
}

// Package hub reads hf:// objects from the Hugging Face Hub.
//
// A revision is pinned to a commit on first use, for the life of the process.
// An object's version is the hash of its content, so its index outlives commits
// that leave it alone. The Hub rations requests but its CDN does not, so each
// object is resolved to a signed URL once, and again when that expires or fails.
package hub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/store"
	"dsfs/internal/store/lazy"
	"dsfs/internal/store/wire"
)

const (
	defaultEndpoint = "https://huggingface.co"
	// maxFiles bounds the signed URLs kept, at about 2 KiB each.
	maxFiles = 2048
)

// Service implements store.Service.
type Service struct {
	transport      http.RoundTripper
	endpoint       string
	commits        sync.Map // revision to *lazy.Value[string]
	files          *lru.Cache[location, *resolution]
	renewing       sync.Mutex
	listings       *lru.Cache[location, *listing] // by folder
	listed         *lru.Cache[location, store.Object]
	api, resolvers quota
	log            *slog.Logger
	refusedToken   atomic.Value // a string
}

// New returns a Service for the Hub at HF_ENDPOINT.
func New(transport http.RoundTripper, log *slog.Logger) *Service {
	endpoint := strings.TrimRight(cmp.Or(strings.TrimSpace(os.Getenv("HF_ENDPOINT")), defaultEndpoint), "/")
	if endpoint == "https://hf.co" {
		endpoint = defaultEndpoint // where it redirects to, and the token would not follow
	}
	s := &Service{transport: transport, endpoint: endpoint, log: log}
	// These fail only for a size of 0.
	s.files, _ = lru.New[location, *resolution](maxFiles)
	s.listings, _ = lru.New[location, *listing](maxFolders)
	s.listed, _ = lru.New[location, store.Object](maxListed)
	return s
}

// Key implements store.Service.
func (s *Service) Key(url string) string {
	if l, err := parse(url); err == nil {
		url = l.String()
	}
	if s.endpoint == defaultEndpoint {
		return url
	}
	return store.KeyAt(s.endpoint, url)
}

// Put implements store.Service.
func (*Service) Put(context.Context, string, *io.SectionReader) error {
	return store.Explain(store.ErrReadOnly, "hf:// is read-only; write to a folder, and upload that")
}

// address is the URL of an escaped path on the Hub.
func (s *Service) address(path string) (*url.URL, error) {
	u, err := wire.ParseURL(s.endpoint + path)
	if err != nil {
		return nil, errors.New("HF_ENDPOINT must be a URL that starts with http:// or https://")
	}
	return u, nil
}

// pin replaces the name of a location's revision with its commit.
func (s *Service) pin(ctx context.Context, rawURL string) (location, error) {
	l, err := parse(rawURL)
	if err != nil || isHash(l.name) {
		return l, err
	}
	r := l.revision
	commit, _ := s.commits.LoadOrStore(r, lazy.New(func(ctx context.Context) (string, error) { return s.commitOf(ctx, r) }))
	l.name, err = commit.(*lazy.Value[string]).Get(ctx)
	return l, err
}

func (s *Service) commitOf(ctx context.Context, r revision) (string, error) {
	// Unless one field is asked for, the reply names every file in the repository.
	u, err := s.address(r.api("revision/"+url.PathEscape(r.name)) + "?expand=sha")
	if err != nil {
		return "", err
	}
	info, _, err := getJSON[struct{ SHA string }](ctx, s, r, u)
	if err == nil && !isHash(info.SHA) {
		err = errors.New("the Hub's reply names no commit; check HF_ENDPOINT")
	}
	return info.SHA, err
}

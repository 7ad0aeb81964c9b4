package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

const loginAdvice = "set HF_TOKEN or run `hf auth login`"

// findToken looks where the Hub's own client does. It reads the file each time,
// because that client rewrites it when a token expires.
func findToken() string {
	if slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) {
		return ""
	}
	if token := cmp.Or(clean(os.Getenv("HF_TOKEN")), clean(os.Getenv("HUGGING_FACE_HUB_TOKEN"))); token != "" {
		return token
	}
	home, _ := os.UserHomeDir()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	folder := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cache, "huggingface"))
	path := cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(folder, "token"))
	if rest, found := strings.CutPrefix(path, "~/"); found {
		path = filepath.Join(home, rest)
	}
	content, _ := os.ReadFile(path) // no file, no token
	return clean(string(content))
}

func clean(token string) string { return strings.Trim(token, "\ufeff \t\r\n") }

// send makes a request with the token. The Hub refuses an expired token even for
// a public repository, so after a 401 it tries without. From then on that token
// comes second, for what an anonymous caller may not read.
func (s *Service) send(ctx context.Context, request wire.Request) (*http.Response, error) {
	token := findToken()
	known := s.refusedToken.Load() == token
	if token == "" || known {
		response, err := s.sendAs(ctx, request, "")
		if err != nil || token == "" || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		wire.Discard(response)
	}
	response, err := s.sendAs(ctx, request, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized || response.Request.Header.Get("Authorization") == "" {
		if known && err == nil {
			s.refusedToken.Store("")
		}
		return response, err
	}
	// Only its headers are still needed, and the next request may need its connection.
	wire.Discard(response)
	if known {
		return response, nil
	}
	anonymous, err := s.sendAs(ctx, request, "")
	if err != nil {
		return nil, err
	}
	if anonymous.StatusCode == http.StatusUnauthorized {
		wire.Discard(anonymous)
		return response, nil
	}
	if s.refusedToken.Swap(token) != token {
		s.log.Warn("the Hub refuses the token, which may have expired; reading public repositories without it", "advice", loginAdvice)
	}
	return anonymous, nil
}

// sendAs puts the token on those hops that are to the Hub itself.
func (s *Service) sendAs(ctx context.Context, request wire.Request, token string) (*http.Response, error) {
	home, err := s.address("")
	if err != nil {
		return nil, err
	}
	request.Authorize = func(hop *url.URL, header http.Header) {
		if token != "" && wire.Origin(hop) == wire.Origin(home) {
			header.Set("Authorization", "Bearer "+token)
		}
	}
	return wire.Follow(ctx, s.transport, request)
}

// refusal explains a reply that is not the one wanted.
func (s *Service) refusal(r revision, response *http.Response) error {
	anonymous := findToken() == ""
	switch response.Header.Get("X-Error-Code") {
	case "EntryNotFound":
		return store.Explain(fs.ErrNotExist, "no such path in the repository")
	case "RevisionNotFound":
		return store.Explain(fs.ErrNotExist, "the repository has no revision %s", r.name)
	case "GatedRepo":
		next := "check that access was granted, and that the token may read gated repositories"
		if anonymous {
			next = loginAdvice
		}
		return store.Explain(fs.ErrPermission, "the repository is gated; ask for access at %s, then %s", s.endpoint+r.page(), next)
	case "RepoNotFound":
	default:
		// The Hub does not tell a stranger whether a repository exists.
		if response.StatusCode == http.StatusUnauthorized && anonymous {
			break
		}
		err := wire.Status(response.StatusCode, response.Header.Get("X-Error-Message"))
		if response.StatusCode == http.StatusUnauthorized {
			return fmt.Errorf("%w; the token was refused: %s", err, loginAdvice)
		}
		return err
	}
	text := "no such repository, or it is private; check the spelling"
	if r.kind == "models" {
		text += " (a dataset's URL starts with hf://datasets/)"
	}
	if anonymous {
		text += ", or " + loginAdvice
	} else {
		text += ", and that the token may read it"
	}
	if response.StatusCode == http.StatusNotFound {
		return store.Explain(fs.ErrNotExist, "%s", text)
	}
	return store.Explain(fs.ErrPermission, "%s", text)
}

// quota is one of the Hub's rate limits. Once it is used up, every request that
// would count against it waits for the reset.
type quota struct{ reset atomic.Pointer[time.Time] }

var errQuota = errors.New("the Hub's rate limit is used up; it is higher with a token")

func (q *quota) check() error {
	if reset := q.reset.Load(); reset != nil && time.Now().Before(*reset) {
		return &store.Temporary{Err: errQuota, After: time.Until(*reset)}
	}
	return nil
}

func (q *quota) note(header http.Header) { q.pause(wire.QuotaReset(header)) }

// failed notes the pause that a failure asks for, and returns the failure.
func (q *quota) failed(err error) error {
	if temporary, ok := errors.AsType[*store.Temporary](err); ok {
		q.pause(temporary.After)
	}
	return err
}

func (q *quota) pause(d time.Duration) {
	const window = 5 * time.Minute // so that one odd reply cannot disable a mount
	if d > 0 {
		q.reset.Store(new(time.Now().Add(min(d, window))))
	}
}

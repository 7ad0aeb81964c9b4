package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

const maxRedirects = 10

// Request is a request with no body that follows redirects.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header // sent on every hop, so it holds no secret
	// Authorize adds the credentials that are meant for one hop.
	Authorize func(hop *url.URL, header http.Header)
	// Observe, if not nil, sees the reply to each hop.
	Observe func(*http.Response)
	// Stop, if not nil, sees each redirect and may make it the final reply.
	Stop func(redirect *http.Response) bool
}

// Follow sends a request. Unlike http.Client, it carries no credential, cookie
// or Referer from hop to hop, and puts no URL in an error. The reply's
// Request.URL is the last hop.
func Follow(ctx context.Context, transport http.RoundTripper, r Request) (*http.Response, error) {
	hop := r.URL
	for range maxRedirects + 1 {
		isWeb := hop.Scheme == "http" || hop.Scheme == "https"
		if !isWeb || hop.Hostname() == "" {
			return nil, errors.New("not an http(s) address with a host")
		}
		header := http.Header{"Accept-Encoding": {"identity"}}
		maps.Copy(header, r.Header)
		r.Authorize(hop, header)
		for name, values := range header {
			if !httpguts.ValidHeaderFieldValue(values[0]) {
				return nil, fmt.Errorf("the %s header holds a control character", name)
			}
		}
		hop = new(*hop)
		hop.RawQuery = strings.ReplaceAll(hop.RawQuery, " ", "%20")
		response, err := transport.RoundTrip((&http.Request{Method: r.Method, URL: hop, Header: header}).WithContext(ctx))
		if err != nil {
			return nil, err
		}
		if r.Observe != nil {
			r.Observe(response)
		}
		if !IsRedirect(response) {
			return response, nil
		}
		if r.Stop != nil && r.Stop(response) {
			return response, nil
		}
		Discard(response)
		if hop, err = response.Location(); err != nil {
			return nil, errors.New("the server redirects to a malformed address")
		}
	}
	return nil, store.Explain(fault.ErrLimit, "more than the limit of %d redirects", maxRedirects)
}

// IsRedirect reports whether a reply points elsewhere.
func IsRedirect(response *http.Response) bool {
	return response.StatusCode/100 == 3 && response.Header.Get("Location") != ""
}

// Origin is the scheme, host and port of u, spelled in one way. A credential
// that is meant for one origin is meant for no other.
func Origin(u *url.URL) string {
	usual := "443"
	if u.Scheme == "http" {
		usual = "80"
	}
	host := net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), usual))
	return u.Scheme + "://" + strings.TrimSuffix(host, ":"+usual)
}

// ParseURL parses an http(s) URL. Its error does not repeat the URL.
func ParseURL(rawURL string) (*url.URL, error) {
	u, err := url.Parse(rawURL)
	if err != nil || !store.IsWeb(rawURL) || u.Hostname() == "" || store.CheckLogin(rawURL) != nil {
		return nil, errors.New("not a valid http(s) URL; write a percent sign as %25, and escape any / ? # in a password")
	}
	return u, nil
}

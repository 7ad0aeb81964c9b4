package store

import (
	"fmt"
	"net/url"
	"strings"
)

// URL is a URL or a local path, taken apart. It prints with no login and no query,
// whatever the verb, so a secret gets out only through a method that names it.
type URL struct {
	start string // the scheme as it is written, with "://"; empty for a local path
	login string // with its @
	rest  string // the host or bucket, and the path
	query string // with its question mark
}

// ParseURL accepts any text, even a login that no other parser of URLs would. Only
// an http(s) URL has a query, and its fragment is dropped.
func ParseURL(rawURL string) URL {
	scheme := Scheme(rawURL)
	if scheme == "" {
		return URL{rest: rawURL}
	}
	loginStart := strings.Index(rawURL, "://") + len("://")
	// A login is never split, or its first half could not be told from a host.
	loginEnd := loginStart + loginLength(scheme, rawURL[loginStart:])
	u := URL{start: rawURL[:loginStart], login: rawURL[loginStart:loginEnd], rest: rawURL[loginEnd:]}
	if !IsWeb(rawURL) {
		return u
	}
	u.rest, _, _ = strings.Cut(u.rest, "#")
	if at := strings.IndexByte(u.rest, '?'); at >= 0 {
		u.query = u.rest[at:]
		u.rest = u.rest[:at]
	}
	return u
}

// Login gives the login with its @, or "".
func (u URL) Login() string { return u.login }

// Query gives the query with its question mark, or "".
func (u URL) Query() string { return u.query }

// Place gives the host or bucket, and the path.
func (u URL) Place() string { return u.rest }

// Bare gives the URL with no login and no query.
func (u URL) Bare() string { return u.start + u.rest }

// String gives the URL as it may be shown.
func (u URL) String() string {
	// The filter also finds a password that reads as a port and a path.
	shown := Redact(u.start + u.login + u.rest)
	if u.query != "" && !strings.HasSuffix(shown, hiddenQuery) {
		shown += hiddenQuery
	}
	return shown
}

// Format implements fmt.Formatter, so that no verb prints the fields.
func (u URL) Format(out fmt.State, verb rune) {
	_, _ = fmt.Fprintf(out, fmt.FormatString(out, verb), u.String())
}

// Scheme returns the scheme of a URL in lower case, or "" for a local path.
func Scheme(rawURL string) string {
	scheme, _, found := strings.Cut(rawURL, "://")
	if !found || strings.Contains(scheme, "/") {
		return ""
	}
	return strings.ToLower(scheme)
}

// IsWeb reports whether a URL is http(s), and therefore percent-encoded.
func IsWeb(rawURL string) bool {
	scheme := Scheme(rawURL)
	return scheme == "http" || scheme == "https"
}

// Join returns the URL of name within a folder. The name is taken literally,
// except that its slashes separate folders. An http(s) folder keeps its query.
func Join(folderURL, name string) string {
	folder, query := CutQuery(folderURL)
	if !strings.HasSuffix(folder, "/") {
		folder += "/"
	}
	if IsWeb(folder) {
		name = Escape(name)
	}
	return folder + name + query
}

// Base returns the last element of a URL's path, unescaped. One final slash is
// ignored.
func Base(rawURL string) string {
	if !IsWeb(rawURL) {
		return lastElement(rawURL)
	}
	return Unescape(lastElement(ParseURL(rawURL).Bare()))
}

func lastElement(path string) string {
	path = strings.TrimSuffix(path, "/")
	return path[strings.LastIndexByte(path, '/')+1:]
}

// CutQuery splits a URL before its query, as ParseURL finds it. The first part
// keeps any login.
func CutQuery(rawURL string) (path, query string) {
	u := ParseURL(rawURL)
	end := len(u.start) + len(u.login) + len(u.rest)
	return rawURL[:end], u.query
}

// Escape percent-encodes each element of a path.
func Escape(path string) string {
	return strings.ReplaceAll(url.PathEscape(path), "%2F", "/")
}

// Unescape undoes Escape. A path with a stray percent sign is left as it is.
func Unescape(path string) string {
	if plain, err := url.PathUnescape(path); err == nil {
		return plain
	}
	return path
}

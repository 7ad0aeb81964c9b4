package store

import (
	"net/url"
	"strings"
)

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
	path, _ := CutQuery(rawURL)
	path = strings.TrimSuffix(path, "/")
	if !IsWeb(rawURL) {
		return path[strings.LastIndexByte(path, '/')+1:]
	}
	_, path = CutLogin(path)
	return Unescape(path[strings.LastIndexByte(path, '/')+1:])
}

// CutQuery splits an http(s) URL before its question mark, and drops its
// fragment. No other URL has a query.
func CutQuery(rawURL string) (path, query string) {
	if !IsWeb(rawURL) {
		return rawURL, ""
	}
	// A login is never split, or its first half could not be told from a host.
	host := strings.Index(rawURL, "://") + len("://")
	host += loginLength(Scheme(rawURL), rawURL[host:])
	rest, _, _ := strings.Cut(rawURL[host:], "#")
	rawURL = rawURL[:host+len(rest)]
	if at := strings.IndexByte(rest, '?'); at >= 0 {
		return rawURL[:host+at], rest[at:]
	}
	return rawURL, ""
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

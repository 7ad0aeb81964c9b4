package store

import "strings"

// Locator is a Store that reads some URLs from other places. Callers use the
// function Locate.
type Locator interface {
	Locate(url string) (string, error)
}

// Locate gives the URL that Stat would put in the Object for url, with no request.
func Locate(s Store, url string) (string, error) {
	if locator, ok := s.(Locator); ok {
		return locator.Locate(url)
	}
	return url, nil
}

// WithoutEndpoint gives the URL in a Key that KeyAt may have made.
func WithoutEndpoint(key string) string {
	if _, url, found := strings.Cut(key, "] "); found && strings.HasPrefix(key, "[") {
		return url
	}
	return key
}

package store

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

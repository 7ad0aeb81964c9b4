package web

import (
	"cmp"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/store/wire"
)

const (
	maxJars = 256
	// maxCookies is when a jar is emptied; RFC 6265 asks for room for 50.
	maxCookies = 64
)

// cookies keeps a jar for each origin, so that no Domain attribute can take a
// cookie to another host, and for each user named in a URL, so that no two
// logins share a session.
type cookies struct {
	mu   sync.Mutex // held while cookies are stored
	jars *lru.Cache[jarKey, *jar]
}

type jar struct {
	*cookiejar.Jar
	names map[string]bool // with their paths, to count what Jar does not
}

type jarKey struct{ origin, user string }

func jarKeyOf(source, hop *url.URL) jarKey { return jarKey{wire.Origin(hop), source.User.Username()} }

// save stores the cookies that a reply sets, on the way to source.
func (c *cookies) save(source *url.URL, response *http.Response) {
	set := response.Cookies()
	if len(set) == 0 {
		return
	}
	hop := response.Request.URL
	c.mu.Lock()
	defer c.mu.Unlock()
	stored, found := c.jars.Get(jarKeyOf(source, hop))
	if !found || len(stored.names) >= maxCookies {
		stored = &jar{names: map[string]bool{}}
		stored.Jar, _ = cookiejar.New(nil) // never fails
	}
	set = set[:min(len(set), maxCookies)]
	for _, cookie := range set {
		stored.names[cookie.Name+";"+cmp.Or(cookie.Path, path.Dir(hop.Path))] = true
	}
	stored.SetCookies(hop, set)
	c.jars.Add(jarKeyOf(source, hop), stored)
}

// forget drops the cookies of one hop on the way to source.
func (c *cookies) forget(source, hop *url.URL) { c.jars.Remove(jarKeyOf(source, hop)) }

// add puts the cookies for one hop after any that --header gave.
func (c *cookies) add(source, hop *url.URL, header http.Header) {
	if stored, found := c.jars.Get(jarKeyOf(source, hop)); found {
		for _, cookie := range stored.Cookies(hop) {
			(&http.Request{Header: header}).AddCookie(cookie)
		}
	}
}

package web

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"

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
	jars *lru.Cache[jarKey, *cookiejar.Jar]
}

type jarKey struct{ origin, user string }

func jarKeyOf(source, hop *url.URL) jarKey { return jarKey{wire.Origin(hop), source.User.Username()} }

// keep stores the cookies that a reply sets, on the way to source.
func (c cookies) keep(source *url.URL, response *http.Response) {
	set := response.Cookies()
	if len(set) == 0 {
		return
	}
	key := jarKeyOf(source, response.Request.URL)
	jar, _ := cookiejar.New(nil) // never fails
	if existing, found, _ := c.jars.PeekOrAdd(key, jar); found && len(existing.Cookies(response.Request.URL)) < maxCookies {
		jar = existing
	}
	jar.SetCookies(response.Request.URL, set[:min(len(set), maxCookies)])
	c.jars.Add(key, jar)
}

// add puts the cookies for one hop after any that --header gave.
func (c cookies) add(source, hop *url.URL, header http.Header) {
	if jar, found := c.jars.Get(jarKeyOf(source, hop)); found {
		for _, cookie := range jar.Cookies(hop) {
			(&http.Request{Header: header}).AddCookie(cookie)
		}
	}
}

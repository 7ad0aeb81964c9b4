package store

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"dsfs/internal/base/fault"
)

// hostPattern matches a host, any port, and what ends them in a URL or in a sentence.
var hostPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\[[^\]]*\]|[^:/?#\s]*)(:\d+)?(?:[/?#]|[,;.)\]"']*(?::?\s|$))`)
})

// loginLength gives the length, with its @, of the login at the start of rest,
// which follows a URL's "://". People leave spaces and / ? # in passwords
// unescaped, so after a colon that starts no port, the login ends at the last @.
func loginLength(scheme, rest string) int {
	last := strings.LastIndexByte(rest, '@')
	if last < 0 {
		return 0
	}
	authority := rest
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		authority = rest[:end]
	}
	length := strings.LastIndexByte(authority, '@') + 1
	if word := strings.IndexAny(authority, " \t"); word >= 0 && !strings.Contains(authority[:length], ":") {
		length = strings.LastIndexByte(authority[:word], '@') + 1
	}
	host := hostPattern().FindStringSubmatch(rest[length:])
	if host == nil {
		return last + 1
	}
	hasLoginOrPort := length > 0 || host[1] != ""
	if hasBuckets(scheme) && hasLoginOrPort {
		return last + 1
	}
	return length
}

// CheckLogin refuses a login that would be taken for a part of a host, a path or
// a pattern, and then be sent and shown as one.
func CheckLogin(rawURL string) error {
	login := ParseURL(rawURL).login
	switch {
	case login != "" && hasBuckets(Scheme(rawURL)):
		return Explain(fault.ErrUnsupported, "only an http(s) URL can hold a login")
	case IsWeb(rawURL) && strings.ContainsAny(login, "/?#"):
		return errors.New("malformed URL; escape any / ? # in a password, as %2F %3F %23")
	}
	return nil
}

package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bgentry/go-netrc/netrc"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dsfs/internal/store/wire"
)

// logins decides which credentials each request carries.
type logins struct {
	headers []scopedHeader // shortest prefix first, so that the longest wins
	asked   sync.Map       // the unencrypted origins that have asked for a login
}

type scopedHeader struct{ origin, path, name, value string }

func newLogins(headers []string) (*logins, error) {
	l := &logins{}
	for i, text := range headers {
		header, err := parseHeader(text)
		if err != nil {
			// The text is not repeated, as it holds a secret.
			return nil, fmt.Errorf("--header number %d: %w", i+1, err)
		}
		l.headers = append(l.headers, header)
	}
	slices.SortStableFunc(l.headers, func(a, b scopedHeader) int { return len(a.path) - len(b.path) })
	return l, nil
}

func parseHeader(text string) (scopedHeader, error) {
	parts := regexp.MustCompile(`^(\S+?)(?:\s*=\s*|\s+)([\w-]+)\s*:\s*(.*)$`).FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil || !httpguts.ValidHeaderFieldValue(parts[3]) {
		return scopedHeader{}, errors.New("write it as 'https://host/path/=Name: value', on one line")
	}
	prefix, err := wire.ParseURL(parts[1])
	if err != nil {
		return scopedHeader{}, errors.New("it must start with the URL prefix that it is for, as in 'https://host/path/=Name: value'")
	}
	name := http.CanonicalHeaderKey(parts[2])
	if slices.Contains([]string{"Range", "If-Match", "If-Range", "Accept-Encoding", "Host"}, name) {
		return scopedHeader{}, fmt.Errorf("dsfs sets %s itself", name)
	}
	return scopedHeader{wire.Origin(prefix), folderPath(prefix), name, parts[3]}, nil
}

// folderPath resolves dots as a server would, and ends in one slash.
func folderPath(u *url.URL) string {
	return strings.TrimSuffix(path.Clean("/"+u.Path), "/") + "/"
}

// authorize adds the credentials for one hop of a request for source.
func (l *logins) authorize(source, hop *url.URL, header http.Header) {
	origin := wire.Origin(hop)
	if origin == wire.Origin(source) {
		if user := l.user(source); user != nil {
			password, _ := user.Password()
			(&http.Request{Header: header}).SetBasicAuth(user.Username(), password)
		}
	}
	for _, scoped := range l.headers {
		if scoped.origin == origin && strings.HasPrefix(folderPath(hop), scoped.path) {
			header.Set(scoped.name, scoped.value)
		}
	}
}

// anonymous reports whether requests for source carry no credential of the user's.
func (l *logins) anonymous(source *url.URL) bool {
	header := http.Header{}
	l.authorize(source, source, header)
	header.Del("User-Agent")
	return len(header) == 0 && !isSigned(source)
}

// user is the login in the URL, or else in .netrc. An entry there names no
// scheme, so a manifest could have it sent in the clear: over a network, plain
// http gets it only once the server has asked.
func (l *logins) user(source *url.URL) *url.Userinfo {
	if source.User != nil {
		return source.User
	}
	if _, asked := l.asked.Load(wire.Origin(source)); exposed(source) && !asked {
		return nil
	}
	user, _ := netrcLogin(source.Hostname()) // reported if a login turns out to be needed
	return user
}

func exposed(u *url.URL) bool {
	return u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
}

// challenged reports whether a reply asks for a login that was held back.
func (l *logins) challenged(source *url.URL, response *http.Response) bool {
	origin := wire.Origin(source)
	refusal := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
	heldBack := wire.Origin(response.Request.URL) == origin && response.Request.Header.Get("Authorization") == ""
	if !refusal || !heldBack {
		return false
	}
	l.asked.Store(origin, true)
	return l.user(source) != nil
}

// netrcLogin reads the file each time, so that a mended login works at once. It
// ignores the default entry, which would go to any host that a manifest names.
func netrcLogin(host string) (*url.Userinfo, error) {
	home, _ := os.UserHomeDir()
	name := cmp.Or(os.Getenv("NETRC"), filepath.Join(home, ".netrc"))
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	parsed, err := netrc.Parse(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		// The parser's message may quote a password.
		return nil, fmt.Errorf("%s is malformed: write each entry as 'machine HOST login NAME password SECRET'", name)
	}
	for _, spelling := range []string{host, strings.ToLower(host)} {
		if machine := parsed.FindMachine(spelling); machine != nil && !machine.IsDefault() {
			return url.UserPassword(unquote(machine.Login), unquote(machine.Password)), nil
		}
	}
	return nil, nil
}

// unquote reads a word in double quotes as curl does.
func unquote(word string) string {
	if plain, err := strconv.Unquote(word); err == nil && word[0] == '"' {
		return plain
	}
	return word
}

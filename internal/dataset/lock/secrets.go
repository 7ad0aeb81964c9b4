package lock

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"dsfs/internal/store"
	"dsfs/internal/store/web"
)

// publicParameters choose an object or its form, and never give access to it. Any
// other parameter of a query may be a secret.
var publicParameters = []string{"alt", "dl", "download", "format", "generation", "inline", "raw", "ref", "versionid"}

// Public gives a URL as a lock may hold it: with no login, and with only those
// parameters of its query that are known to be no secret.
func Public(url string) string {
	if !store.IsWeb(url) {
		return url
	}
	_, url = store.CutLogin(url)
	address, query := store.CutQuery(url)
	return address + publicQuery(query)
}

// publicQuery takes and gives a query with its question mark, or nothing.
func publicQuery(query string) string {
	var kept []string
	for parameter := range strings.SplitSeq(strings.TrimPrefix(query, "?"), "&") {
		name, _, _ := strings.Cut(parameter, "=")
		if slices.Contains(publicParameters, strings.ToLower(name)) {
			kept = append(kept, parameter)
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return "?" + strings.Join(kept, "&")
}

// Secrets are the logins and queries that must be taken out of a manifest, each
// with what replaces it. Only those of URLs that are really read are taken out,
// since other text that looks like a URL may be a filter's value or a command's.
type Secrets map[string]string

// Note adds the secrets of url that a manifest's text holds.
func (s Secrets) Note(url, text string) {
	if Public(url) == url {
		return
	}
	login, rest := store.CutLogin(url)
	if login != "" && strings.Contains(text, "://"+login) {
		s["://"+login] = "://"
	}
	_, query := store.CutQuery(rest)
	if query != publicQuery(query) && strings.Contains(text, query) {
		s[query] = publicQuery(query)
	}
}

// Remove gives a manifest's text without the secrets. If it then still has a login
// or a signature, as in a comment, the error names the line.
func (s Secrets) Remove(text string) (string, error) {
	longestFirst := slices.SortedFunc(maps.Keys(s), func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range longestFirst {
		pairs = append(pairs, secret, s[secret])
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	login := regexp.MustCompile(`(?i)https?://[^\s/]*@`)
	query := regexp.MustCompile(`\?[^\s"']+`)
	isSigned := func(query string) bool { return web.WithoutSignature(query[1:]) != query[1:] }
	for i, line := range strings.Split(text, "\n") {
		if login.MatchString(line) || slices.ContainsFunc(query.FindAllString(line, -1), isSigned) {
			return "", fmt.Errorf("line %d has a login or a signature, which a lock must not hold; remove it", i+1)
		}
	}
	return text, nil
}

package lock

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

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
	parsed := store.ParseURL(url)
	return parsed.Bare() + publicQuery(parsed.Query())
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
	parsed := store.ParseURL(url)
	login := parsed.Login()
	if login != "" && strings.Contains(text, "://"+login) {
		s["://"+login] = "://"
	}
	query := parsed.Query()
	if query == publicQuery(query) {
		return
	}
	if strings.Contains(text, query) {
		s[query] = publicQuery(query)
	}
	// A query that has a variable or an escape in it cannot be found whole. So each of
	// its secrets stands for itself, and is an error if it is still there afterwards.
	for parameter := range strings.SplitSeq(query[1:], "&") {
		if !strings.Contains(parameter, "=") || publicQuery(parameter) != "" {
			continue
		}
		for _, written := range []string{"?" + parameter, "&" + parameter} {
			if _, known := s[written]; !known && strings.Contains(text, written) {
				s[written] = written
			}
		}
	}
}

// credentials matches what is a secret wherever it stands, as in a comment or a command.
var credentials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`https?://[^\s/]*@`,
		`://[^\s/:]*:[^\s/$]+@`,
		`[?&#](\w*token|\w*secret|password|api[_-]?key)=\w`,
		`authorization: *(bearer|basic|token) +\w`,
		`\bhf_[a-z0-9]{30}`,
	}, "|"))
})

// Remove gives a manifest's text without the secrets. If it then still has one,
// as in a comment, the error names the line.
func (s Secrets) Remove(text string) (string, error) {
	longestFirst := slices.SortedFunc(maps.Keys(s), func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range longestFirst {
		pairs = append(pairs, secret, s[secret])
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	query := regexp.MustCompile(`\?[^\s"']+`)
	isSigned := func(query string) bool { return web.WithoutSignature(query[1:]) != query[1:] }
	kept := slices.DeleteFunc(longestFirst, func(secret string) bool { return s[secret] != secret })
	for i, line := range strings.Split(text, "\n") {
		keepsSecret := slices.ContainsFunc(kept, func(secret string) bool { return strings.Contains(line, secret) })
		if keepsSecret || credentials().MatchString(line) || slices.ContainsFunc(query.FindAllString(line, -1), isSigned) {
			return "", fmt.Errorf("line %d has a login, a token or a signature, which a lock must not hold; remove it", i+1)
		}
	}
	return text, nil
}

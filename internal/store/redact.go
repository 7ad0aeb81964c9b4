package store

import (
	"regexp"
	"strings"
	"sync"
)

var (
	// The second form is a password with a bare slash in it, which is told from
	// a port by not being a number. A bucket has no port, so there a colon is enough.
	userinfoPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b((?i:gs|s3|hf)://)[^/\s:]*:\S*@|(\w://)(?:[^/?\s]*|[^/?\s:@\[]+:\d*[^\d/?\s@][^\s@]*)@`)
	})
	// A query ends at a space or a quote, and punctuation just before that is
	// the sentence's. The path may hold spaces if NAME= follows the question mark,
	// and the query may hold either if &NAME= follows before the next "//". That
	// bound spares the next URL, and keeps a line of many from taking quadratic time.
	queryPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\bhttps?://(?:[^\s"?]*\?|[^\n"?]*\?[\w.-]+=)[^\s"]*(?:(?:/?[^\n/])*/?&[\w.-]+=[^\s"]*)*[^\s":,;)']`)
	})
)

// Redact removes the login from every URL in text, and the query, which may be a
// signature, from every http(s) URL.
func Redact(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return queryPattern().ReplaceAllStringFunc(withoutUserinfo(text), func(url string) string {
		path, _, _ := strings.Cut(url, "?")
		return path + "?..."
	})
}

func withoutUserinfo(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userinfoPattern().ReplaceAllString(text, "$1$2")
}

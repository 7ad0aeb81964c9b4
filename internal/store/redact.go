package store

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

var (
	// A password that starts with digits and a slash reads as a port and a path.
	// What gives it away is a host with no dot, and a whole host after an @.
	portLikePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[^/?\s:.\[]*:(?:[^/?@]*|[^/?]*@[^/?@.\[]*)[/?].*@([[:alnum:]-]+(?:\.[[:alnum:]-]+)+(?::\d+)?/)`)
	})
	echoPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[^\s"<>]*[=?%@][^\s"<>]+|[^\s"<>]{24,}`)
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
	return queryPattern().ReplaceAllStringFunc(withoutLogins(text), func(url string) string {
		path, _, _ := strings.Cut(url, "?")
		return path + "?..."
	})
}

// RedactReply removes from a server's words whatever may repeat the request,
// in any encoding: parameters, and words as long as a signature.
func RedactReply(text string) string { return echoPattern().ReplaceAllString(text, "...") }

func withoutLogins(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	var clean strings.Builder
	for line := range strings.Lines(text) {
		var scheme string
		for part := range strings.SplitAfterSeq(line, "://") {
			start := 0
			if scheme != "" {
				start = loginLength(scheme, part)
				if found := portLikePattern().FindStringSubmatchIndex(part); found != nil {
					start = max(start, found[2])
				}
			}
			clean.WriteString(part[start:])
			part = strings.TrimSuffix(part, "://")
			scheme = strings.ToLower(part[len(strings.TrimRightFunc(part, isSchemeLetter)):])
		}
	}
	return clean.String()
}

func isSchemeLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

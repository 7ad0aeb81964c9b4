package store

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

var (
	// A password that starts with digits and a slash reads as a port and a path. What
	// gives it away is a host with no dot, and a whole host after an @ in the path.
	portLikePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^[^/?\s:.\[]*:(?:[^/?@]*|[^/?]*@[^/?@.\[]*)/[^?]*@((?:(?:[a-z\d-]+\.)+[a-z]{2,}|\d+(?:\.\d+){3})(?::\d+)?/)`)
	})
	// This is the start of a login whose password holds "://".
	openLoginPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^/\s@]*:[^/\s@]*://$`) })
	echoPattern      = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[^\s"<>]*[=?%@][^\s"<>]+|[^\s"<>]{24,}`)
	})
	errorCodePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Z][a-z]+)+[.,:]?$`) })
	// A query ends at a space or a quote, and punctuation just before that is
	// the sentence's. The path may hold spaces if NAME= follows the question mark,
	// and the query may hold either if &NAME= follows before the next "//". That
	// bound spares the next URL, and keeps a line of many from taking quadratic time.
	queryPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\bhttps?://(?:[^\s"?]*\?|[^\n"?]*\?[\w.-]+=)[^\s"]*(?:(?:/?[^\n/])*/?&[\w.-]+=[^\s"]*)*[^\s":,;)']`)
	})
)

// hiddenQuery is shown in place of a query.
const hiddenQuery = "?..."

// Redact removes the login from every URL in text, and the query, which may be a
// signature, from every http(s) URL. It has to guess where a URL ends, so text that
// is known to be one URL is printed as a URL.
func Redact(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return queryPattern().ReplaceAllStringFunc(withoutLogins(text), func(url string) string {
		path, _, _ := strings.Cut(url, "?")
		return path + hiddenQuery
	})
}

// RedactReply removes from a server's words whatever may repeat the request, in any
// encoding: parameters, and words as long as a signature. It spares codes in CamelCase.
func RedactReply(text string) string {
	return echoPattern().ReplaceAllStringFunc(text, func(word string) string {
		if errorCodePattern().MatchString(word) {
			return word
		}
		return "..."
	})
}

func withoutLogins(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	var clean strings.Builder
	for line := range strings.Lines(text) {
		var scheme, open string
		for part := range strings.SplitAfterSeq(line, "://") {
			part = open + part
			open = ""
			if scheme != "" && openLoginPattern().MatchString(part) {
				open = part
				continue
			}
			clean.WriteString(afterLogin(scheme, part))
			part = strings.TrimSuffix(part, "://")
			scheme = strings.ToLower(part[len(strings.TrimRightFunc(part, isSchemeLetter)):])
		}
	}
	return clean.String()
}

// afterLogin gives what may be shown of the text that follows a scheme's "://".
func afterLogin(scheme, rest string) string {
	if scheme == "" {
		return rest
	}
	end := loginLength(scheme, rest)
	if found := portLikePattern().FindStringSubmatchIndex(rest); found != nil && found[2] > end {
		return "..." + rest[found[2]:] // marked, as what is left out may be a host after all
	}
	if strings.Contains(rest[:end], "?") && IsWeb(scheme+"://") {
		return "?" + rest[end:] // the @ may have been in a query, whose rest is secret too
	}
	return rest[end:]
}

func isSchemeLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

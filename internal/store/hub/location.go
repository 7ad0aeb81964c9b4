package hub

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

const defaultRevision = "main"

// revision names one state of a repository.
type revision struct {
	kind string // datasets, models or spaces
	repo string // org/name
	name string // a branch, a tag, a ref or a commit
}

// location is a parsed hf:// URL.
type location struct {
	revision
	path string
}

var errForm = errors.New("write a Hub URL as hf://datasets/ORG/NAME[@REVISION][/PATH]")

func parse(rawURL string) (location, error) {
	_, rest, _ := strings.Cut(rawURL, "://")
	l := location{revision: revision{kind: "models", name: defaultRevision}}
	switch kind, after, _ := strings.Cut(rest, "/"); kind {
	case "datasets", "models", "spaces":
		l.kind = kind
		rest = after
	case "dataset", "model", "space":
		return l, errForm
	case "buckets":
		return l, store.Explain(fault.ErrUnsupported, "dsfs reads the Hub's repositories, but not its buckets")
	}
	org, rest, _ := strings.Cut(rest, "/")
	name, rest, _ := strings.Cut(rest, "/")
	name, ref, hasRef := strings.Cut(name, "@")
	if !isName(org) || !isName(name) {
		return l, errForm
	}
	l.repo = org + "/" + name
	l.path = rest
	if hasRef {
		l.name = store.Unescape(ref)
	}
	// These two kinds of revision keep their slashes.
	if parts := strings.SplitN(rest, "/", 3); ref == "refs" && len(parts) > 1 && (parts[0] == "pr" || parts[0] == "convert") {
		l.name = "refs/" + parts[0] + "/" + parts[1]
		l.path = strings.Join(parts[2:], "")
	}
	// With dots, the token could be sent to any page of the Hub.
	if l.name == "" || slices.ContainsFunc(strings.Split(l.name+"/"+l.path, "/"), func(part string) bool { return part == "." || part == ".." }) {
		return l, errForm
	}
	return l, nil
}

func isName(text string) bool {
	return strings.Trim(text, ".") != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
}

// String spells the location in one way.
func (l location) String() string {
	text := "hf://" + l.kind + "/" + l.repo
	if l.name != defaultRevision {
		text += "@" + url.PathEscape(l.name)
	}
	return text + "/" + l.path
}

// api is the path of one of the repository's API calls.
func (r revision) api(call string) string { return "/api/" + r.kind + "/" + r.repo + "/" + call }

// page is the path of the repository's own page, which its files are under.
func (r revision) page() string {
	if r.kind == "models" {
		return "/" + r.repo
	}
	return "/" + r.kind + "/" + r.repo
}

// isHash reports whether text is a SHA-1 or a SHA-256 in hex.
func isHash(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

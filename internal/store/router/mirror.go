package router

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dsfs/internal/base/printable"
	"dsfs/internal/store"
	"dsfs/internal/store/local"
	"dsfs/internal/store/web"
)

type mirror struct{ from, to string }

// mirrors is sorted with the longest FROM first.
type mirrors []mirror

func parseMirrors(texts []string, known func(scheme string) bool) (mirrors, error) {
	var all mirrors
	for _, text := range slices.Backward(texts) { // of two for one FROM, the later wins
		m, err := parseMirror(text)
		if err == nil && (!known(store.Scheme(m.from)) || !known(store.Scheme(m.to))) {
			err = errors.New("FROM and TO must each be " + store.KindsOfURL())
		}
		if err != nil {
			return nil, fmt.Errorf("--mirror %s: %w", printable.String(store.Redact(text)), err)
		}
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b mirror) int { return len(b.from) - len(a.from) })
	return all, nil
}

func parseMirror(text string) (mirror, error) {
	// Either side may hold an equals sign, as in year=2020/, so prefer the one
	// that comes before the start of a URL or a path.
	at := strings.IndexByte(text, '=')
	if found := regexp.MustCompile(`=\s*(\w+://|[.~]*/)`).FindStringIndex(text); found != nil {
		at = found[0]
	}
	var from, to string
	if at >= 0 {
		from = strings.TrimSpace(text[:at])
		to = strings.TrimSpace(text[at+1:])
	}
	fromIsRelative := store.Scheme(from) == "" && !filepath.IsAbs(from)
	if to == "" || fromIsRelative {
		return mirror{}, errors.New("write it as FROM=TO, where FROM is the start of a URL, as in gs://bucket/=./copy/")
	}
	m := mirror{absolute(from), absolute(to)}
	// What follows a bare host must never become part of a host's name.
	if strings.HasSuffix(m.from, "/") || isBareHost(m.from) {
		m.from = store.Join(m.from, "")
		m.to = store.Join(m.to, "")
	} else if isBareHost(m.to) {
		m.to = store.Join(m.to, "")
	}
	return m, nil
}

func absolute(url string) string {
	if scheme := store.Scheme(url); scheme != "" && scheme != "file" {
		return lowerScheme(url)
	}
	// A shell leaves a tilde alone in the middle of a word.
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(url, "~/") {
		url = home + url[1:]
	}
	return local.Store{}.Key(url)
}

func isBareHost(url string) bool {
	path, _ := store.CutQuery(url)
	return store.Scheme(url) != "" && strings.Count(path, "/") == 2 && !strings.HasSuffix(path, "/")
}

func lowerScheme(url string) string {
	if scheme := store.Scheme(url); !strings.HasPrefix(url, scheme) {
		_, rest, _ := strings.Cut(url, "://")
		return scheme + "://" + rest
	}
	return url
}

// apply returns where url is read from. The result is not mirrored again.
func (all mirrors) apply(url string) (string, error) {
	path, query := store.CutQuery(url)
	for _, m := range all {
		if rest, found := strings.CutPrefix(path, m.from); found {
			return m.place(rest, strings.TrimPrefix(query, "?"))
		}
		if from, _ := store.CutQuery(m.from); query != "" && from != m.from && path+query == m.from {
			return m.to, nil
		}
	}
	return url, nil
}

// place puts the rest of a URL after TO.
func (m mirror) place(rest, query string) (string, error) {
	name := rest
	if store.IsWeb(m.from) {
		name = store.Unescape(rest)
	}
	to, toQuery := store.CutQuery(m.to)
	if scheme := store.Scheme(to); (scheme == "" || store.IsWeb(to)) && slices.Contains(strings.Split(name, "/"), "..") {
		return "", errors.New("a name with .. in it would lead out of the mirror")
	}
	if !store.IsWeb(to) {
		rest = name
	} else if !store.IsWeb(m.from) {
		rest = store.Escape(name)
	}
	if strings.HasSuffix(to, "/") && !strings.HasSuffix(m.from, "/") {
		rest = strings.TrimPrefix(rest, "/")
	}
	// A signature is a credential for FROM. The rest of a query may name the object.
	query = web.WithoutSignature(query)
	if query != "" && store.IsWeb(to) {
		if toQuery == "" {
			return to + rest + "?" + query, nil
		}
		toQuery += "&" + query
	}
	return to + rest + toQuery, nil
}

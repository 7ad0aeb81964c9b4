// Package lock reads and writes lock files, which fix the objects of a source
// and their versions. docs/formats/lock.md describes the format.
//
// A lock is text, with tabs between the fields of a line:
//
//	dsfs-lock  1
//	manifest   /home/me/data.yaml
//	text       /home/me/data.yaml
//	|          version: 1
//	|          files: {train: "gs://bucket/train/"}
//	gs://bucket/train/00.jsonl.zst  1048576  gs:1712345678901234  2024-04-05T19:34:38Z
//	end        9f86d081884c7d65...
//
// The header says what the source was, and holds the text of each manifest. Every
// line whose first field has a slash is an object. The last line has the SHA-256 of
// all the others, so that a lock that was cut short is never a smaller corpus.
package lock

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Version is the version of the format that this package reads and writes.
const Version = 1

// The first fields of lines.
const (
	magicWord = "dsfs-lock"
	underWord = "under"
	baseWord  = "base"
	textWord  = "text"
	lineWord  = "|"
	endWord   = "end"
)

// Fields of an object that stand for something else.
const (
	noTime = "-"
	// sameRevision is that of the line above. All of a repository's files have one
	// commit, and repeating it would change every line of a diff.
	sameRevision = "^"
)

// Kind says what a lock's source is.
type Kind string

// The kinds of source.
const (
	URL      Kind = "url"      // an object, or a folder if it ends with a slash
	Pattern  Kind = "pattern"  // braces and globs
	Manifest Kind = "manifest" // the name of one of the header's manifests
)

// Header says how to make a tree of the objects.
type Header struct {
	Kind   Kind
	Source string
	// Base is the folder that a relative pattern starts from, or empty.
	Base string
	// Under is the folder in which the source appears, or empty.
	Under string
	// Manifests has the text of each manifest, by its URL or as "catalog:NAME".
	Manifests map[string]string
}

// Object is one version of a stored object.
type Object struct {
	URL  string
	Size int64
	// Store is the kind of store that gave Version, such as "gs" or "file".
	Store    string
	Version  string
	ModTime  time.Time // zero if unknown
	Revision string    // as in store.Object
}

// quote leaves a field as it is, unless that could hide something or be lost in an editor.
func quote(field string) string {
	unprintable := !utf8.ValidString(field) || strings.ContainsFunc(field, func(r rune) bool { return !strconv.IsPrint(r) })
	if unprintable || field == "" || strings.HasPrefix(field, `"`) || strings.HasSuffix(field, " ") {
		return strconv.Quote(field)
	}
	return field
}

func unquote(field string) (string, error) {
	if !strings.HasPrefix(field, `"`) {
		return field, nil
	}
	plain, err := strconv.Unquote(field)
	if err != nil {
		return "", fmt.Errorf("the quotes of %.40q do not match", field)
	}
	return plain, nil
}

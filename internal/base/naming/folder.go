package naming

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// MaxName is the longest name, in bytes, that filesystems show.
	MaxName = 255
	// A name made with a digest has this many bytes of the stored name at
	// most, a tilde, and digestSize bytes in hexadecimal.
	maxStem    = 200
	digestSize = 16
)

// Folder is the set of stored names in one folder: it gives the first of them,
// in byte order, that is not before from. One such search both says whether a
// name is present and passes over all the spellings of a suffix that are not.
type Folder func(from string) (stored string, ok bool)

// Sorted is the Folder of names that are in byte order.
func Sorted(names []string) Folder {
	return func(from string) (string, bool) {
		if i, _ := slices.BinarySearch(names, from); i < len(names) {
			return names[i], true
		}
		return "", false
	}
}

// Show gives the shown name of stored, which is in f. It keeps a rare suffix;
// see Decoded.
//
// Among those that want a name, a folder gets it, else a plain file, else the
// first in byte order. Each of the others has a tilde put before what it would
// have lost: "x.jsonl~gz", "mail~tar.gz", "x~file". If that too is wanted, or
// cannot be shown, it gets its first bytes, a tilde and a digest.
func (f Folder) Show(stored string) string {
	wanted, kind := splitCommon(stored)
	if kind == Plain && Showable(stored) && !f.has(stored+"/") { // by far the most common case
		return wanted
	}
	if owner, ok := f.owner(wanted); ok && owner == stored {
		return wanted
	}
	name := wanted + "~" + tag(stored[len(wanted):], kind)
	for attempt := 0; ; attempt++ {
		if _, taken := f.owner(name); !taken && Showable(name) {
			return name
		}
		digest := sha256.Sum256(fmt.Appendf(nil, "%d %s", attempt, stored))
		name = fmt.Sprintf("%s~%x", stem(wanted), digest[:digestSize])
	}
}

// ShowRaw gives the name of stored where no suffix is dropped.
func (f Folder) ShowRaw(stored string) string {
	if Showable(stored) && !f.has(stored+"/") {
		return stored
	}
	return f.Show(stored)
}

// Find is the inverse of Show.
func (f Folder) Find(shown string) (stored string, ok bool) {
	if !Showable(shown) {
		return "", false
	}
	if stored, ok := f.owner(shown); ok {
		return stored, true
	}
	tilde := strings.LastIndexByte(shown, '~')
	if tilde < 0 {
		return "", false
	}
	start, label := shown[:tilde], shown[tilde+1:]
	if len(label) == 2*digestSize {
		stored, ok = f(start)
		for ; ok && strings.HasPrefix(stored, start); stored, ok = f(stored + "\x00") {
			if f.Show(stored) == shown {
				return stored, true
			}
		}
		return "", false
	}
	for _, stored := range []string{start, start + "/", start + "." + label} {
		if f.has(stored) && f.Show(stored) == shown {
			return stored, true
		}
	}
	return "", false
}

// Showable reports whether a filesystem can hold an entry called name.
func Showable(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= MaxName &&
		strings.IndexByte(name, 0) < 0 && strings.IndexByte(name, '/') < 0
}

// owner finds the stored name that has the best claim to wanted.
func (f Folder) owner(wanted string) (string, bool) {
	switch _, kind := splitCommon(wanted); {
	case !Showable(wanted):
		return "", false
	case f.has(wanted + "/"):
		return wanted + "/", true
	case kind == Plain && f.has(wanted):
		return wanted, true
	}
	// Both the spellings and the folder are sorted, so each skips the other ahead.
	for rest := spellings(); len(rest) > 0; {
		stored, ok := f(wanted + rest[0])
		if !ok || !strings.HasPrefix(stored, wanted) {
			break
		}
		i, found := slices.BinarySearch(rest, stored[len(wanted):])
		if found {
			if name, _ := splitCommon(stored); name == wanted {
				return stored, true
			}
			i++
		}
		rest = rest[max(i, 1):]
	}
	return "", false
}

func (f Folder) has(stored string) bool {
	next, ok := f(stored)
	return ok && next == stored
}

// tag names the suffix that a stored name would have lost.
func tag(suffix string, kind Kind) string {
	switch kind {
	case Plain:
		return "file"
	case Directory:
		return "dir"
	default:
		return suffix[1:]
	}
}

// stem is the start of wanted that can be shown before a digest.
func stem(wanted string) string {
	if i := strings.IndexAny(wanted, "\x00/"); i >= 0 {
		wanted = wanted[:i]
	}
	if len(wanted) <= maxStem {
		return wanted
	}
	end := maxStem
	for end > maxStem-utf8.UTFMax && !utf8.RuneStart(wanted[end]) {
		end--
	}
	return wanted[:end]
}

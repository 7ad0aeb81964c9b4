// Package pattern spells many paths with few characters.
//
// A Pattern selects stored objects, with a shell's braces and globs. A
// Template names the files of a manifest, and binds variables as it does so.
// Both are split into one segment for each level of folders, so that a folder
// is spelled out only when someone looks inside it.
package pattern

import (
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"dsfs/internal/base/fault"
)

// MaxBranches limits the lists that have to be spelled out at once, because
// their values hold slashes, globs or more braces.
const MaxBranches = 1024

// Pattern is a fixed folder and the paths to select below it.
type Pattern struct {
	// Fixed is the text up to the last slash before any brace or glob, free of
	// escapes. If there is no brace or glob, it is the whole text.
	Fixed string
	// Branches select the paths below Fixed. Each has at least one Segment.
	Branches [][]Segment
}

// Segment selects names in one folder.
type Segment struct {
	parts []part
	// Deep is `**`: any number of folders, or none.
	Deep bool
	// Folders says that the pattern ends with a slash here.
	Folders bool
	// rest says that the pattern ends with `**` here.
	rest bool
}

// part is a set of values or, if glob is not empty, `*`, `?` or a [class].
type part struct {
	set  set
	glob string
}

// Parse reads {a,b}, {00..29}, `**`, `*`, `?` and [a-z] as a shell does. A
// backslash makes the next of those characters plain text.
func Parse(text string) (Pattern, error) {
	if len(text) > MaxLength {
		return Pattern{}, errLength
	}
	start := firstSpecial(text)
	if start < 0 {
		return Pattern{Fixed: unescape(text)}, nil
	}
	start = strings.LastIndexByte(text[:start], '/') + 1
	pattern := Pattern{Fixed: unescape(text[:start])}
	paths, work := 0, 0
	for pending := []string{text[start:]}; len(pending) > 0; {
		branch := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		before, values, after := firstFork(branch)
		work += len(values) * (len(before) + len(after))
		if len(pattern.Branches)+len(pending)+len(values) > MaxBranches || work > 16*MaxLength {
			return Pattern{}, fmt.Errorf("%w: lists that hold slashes, globs or braces may spell at most %d patterns", fault.ErrLimit, MaxBranches)
		}
		for _, value := range slices.Backward(values) {
			pending = append(pending, before+value+after)
		}
		if values != nil {
			continue
		}
		segments, count, err := parseBranch(branch)
		if err != nil {
			return Pattern{}, err
		}
		paths += count
		if paths > MaxPaths {
			return Pattern{}, errPaths
		}
		pattern.Branches = append(pattern.Branches, segments)
	}
	return pattern, nil
}

func parseBranch(text string) (segments []Segment, paths int, err error) {
	text, folders := strings.CutSuffix(text, "/")
	paths = 1
	for name := range strings.SplitSeq(text, "/") {
		if name == "" || name == "." || name == ".." {
			return nil, 0, errors.New("an empty name, `.` or `..` cannot follow a brace or a glob")
		}
		segment, err := parseSegment(name)
		if err != nil {
			return nil, 0, err
		}
		names, err := segment.sets().size()
		if err != nil {
			return nil, 0, err
		}
		paths *= names
		if paths > MaxPaths {
			return nil, 0, errPaths
		}
		segments = append(segments, segment)
	}
	last := &segments[len(segments)-1]
	// A last `**` is `*`, since a folder comes with all beneath it.
	last.rest = last.Deep
	last.Deep = false
	last.Folders = folders
	return segments, paths, nil
}

func parseSegment(text string) (Segment, error) {
	segment := Segment{Deep: text == "**"}
	for text != "" {
		next, length, err := parsePart(text)
		if err != nil {
			return Segment{}, err
		}
		segment.parts = append(segment.parts, next)
		text = text[length:]
	}
	return segment, nil
}

// parsePart reads the part that text starts with.
func parsePart(text string) (_ part, length int, err error) {
	plain := firstSpecial(text)
	if plain < 0 {
		plain = len(text)
	}
	switch {
	case plain > 0:
		return part{set: literal(unescape(text[:plain]))}, plain, nil
	case text[0] == '{':
		values, length := group(text)
		if len(values) == 1 {
			numbers, err := parseRange(values[0])
			return part{set: numbers}, length, err
		}
		for i := range values {
			values[i] = unescape(values[i])
		}
		return part{set: listOf(values)}, length, nil
	case text[0] == '[':
		class := text[:classLength(text)]
		glob := strings.Replace(class, "[!", "[^", 1)
		if _, err := path.Match(glob, ""); err != nil {
			return part{}, 0, fmt.Errorf("%s: %w", class, err)
		}
		return part{glob: glob}, len(class), nil
	default:
		return part{glob: text[:1]}, 1, nil
	}
}

func (s Segment) sets() product {
	var sets product
	for _, p := range s.parts {
		if p.glob == "" {
			sets = append(sets, p.set)
		}
	}
	return sets
}

// HasGlob reports whether only a listing can tell which names s selects.
func (s Segment) HasGlob() bool { return len(s.sets()) < len(s.parts) }

// Names spells out a segment that has no glob, in the order written.
func (s Segment) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		sets := s.sets()
		size, _ := sets.size() // Parse has checked it
		for i := range size {
			name := strings.Join(sets.at(i), "")
			if !yield(name) {
				return
			}
		}
	}
}

// Match reports whether s selects name. As in a shell, a glob does not match
// the dot that starts a hidden name.
func (s Segment) Match(name string) bool { return s.match(name, false) }

// StartsWithGlob reports whether s leaves the first character of a name open.
func (s Segment) StartsWithGlob() bool { return s.parts[0].glob != "" }

func (s Segment) match(name string, hidden bool) bool {
	// Tracking every offset that the parts so far can reach needs no backtracking.
	both := make([]bool, 2*(len(name)+1))
	reached := both[:len(name)+1]
	next := both[len(name)+1:]
	reached[0] = true
	for _, p := range s.parts {
		if p.glob != "" && !hidden && strings.HasPrefix(name, ".") {
			reached[0] = false
		}
		for at := range reached {
			switch {
			case p.glob == "*":
				goesOn := at > 0 && next[at-1]
				next[at] = reached[at] || goesOn
			case !reached[at]:
			case p.glob == "":
				p.set.prefixes(name[at:], func(length int) { next[at+length] = true })
			default:
				_, length := utf8.DecodeRuneInString(name[at:])
				if ok, _ := path.Match(p.glob, name[at:at+length]); ok {
					next[at+length] = true
				}
			}
		}
		reached, next = next, reached
		clear(next)
	}
	return reached[len(name)]
}

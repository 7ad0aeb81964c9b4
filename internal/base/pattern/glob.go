package pattern

import (
	"slices"
	"strings"
)

// Matches reports whether p spells the whole of path. Unlike in a search of
// folders, wildcards match hidden names too, and a folder does not bring what it
// holds unless the pattern ends with `**`.
func (p Pattern) Matches(path string) bool {
	rest, ok := strings.CutPrefix(path, p.Fixed)
	if !ok || p.Branches == nil {
		return ok && rest == ""
	}
	names := strings.Split(rest, "/")
	return slices.ContainsFunc(p.Branches, func(branch []Segment) bool { return spells(branch, names) })
}

// spells reports whether a branch matches all of names.
func spells(branch []Segment, names []string) bool {
	// reached[i] says that the segments so far can spell the first i names.
	reached := make([]bool, len(names)+1)
	reached[0] = true
	for _, segment := range branch {
		if segment.Deep || segment.rest {
			for i := 1; i < len(reached); i++ {
				reached[i] = reached[i] || reached[i-1]
			}
			continue
		}
		for i := len(names); i > 0; i-- {
			reached[i] = reached[i-1] && !segment.Folders && segment.match(names[i-1], true)
		}
		reached[0] = false
	}
	return reached[len(names)]
}

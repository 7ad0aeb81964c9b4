package archive

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
)

// Limits on a member's path: what a program could pass to open, and enough
// levels for any real tree.
const (
	maxPath  = 4096
	maxDepth = 256
)

// A folder's path is its stored names end to end, each with its slash: "a/b/",
// or "" at the top. No element is empty.

// appendKey adds the table key of a name in a folder. The doubled slash keeps
// each folder's entries together, apart from those of the folders in it.
func appendKey(to []byte, folder, name string) []byte {
	to = append(to, '/')
	to = append(to, folder...)
	to = append(to, '/')
	return append(to, name...)
}

func splitKey(key []byte) (folder, name string) {
	text := string(key)
	end := bytes.Index(key, []byte("//"))
	return text[1 : end+1], text[end+2:]
}

// splitPath gives the folder and the name of a member's path. Empty elements
// and "." mean nothing, as on any filesystem, so "./a" and "/a" are "a". ".."
// stays a name, which naming then makes harmless.
func splitPath(path string) (folder, name string) {
	if mayNeedCleaning(path) {
		var elements []string
		for element := range strings.SplitSeq(path, "/") {
			if element != "" && element != "." {
				elements = append(elements, element)
			}
		}
		path = strings.Join(elements, "/")
	}
	end := strings.LastIndexByte(path, '/') + 1
	return path[:end], path[end:]
}

// mayNeedCleaning is false only for a path with no empty element and no ".".
func mayNeedCleaning(path string) bool {
	if path == "" {
		return false
	}
	oddEnds := path[0] == '/' || path[0] == '.' || path[len(path)-1] == '/'
	return oddEnds || strings.Contains(path, "//") || strings.Contains(path, "/.")
}

// splitFolder gives the parent and the stored name of a folder below the top.
func splitFolder(folder string) (parent, name string) {
	end := strings.LastIndexByte(folder[:len(folder)-1], '/') + 1
	return folder[:end], folder[end:]
}

// IsIgnored reports whether a member's path has a name that a walk would skip.
func IsIgnored(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(element string) bool {
		return element != "." && element != ".." && naming.Ignored(element)
	})
}

func checkPath(folder, name string) error {
	if len(folder)+len(name) > maxPath || strings.Count(folder, "/") >= maxDepth {
		return fmt.Errorf("%w: a member's path may have %d bytes and %d levels; one starts with %.60q", fault.ErrLimit, maxPath, maxDepth, folder+name)
	}
	return nil
}

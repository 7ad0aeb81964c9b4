package datafiles

import (
	"path"
	"strings"

	"dsfs/internal/base/filetype"
)

const digits = "0123456789"

// Suffix gives the last suffix of a name or a path, in lower case. A shard number
// at the end is no suffix, so "news.en-00001-of-00100" and "news.en.7" have ".en".
func Suffix(name string) string {
	name = filetype.Lower(path.Base(name))
	for {
		rest := strings.TrimRight(name, digits)
		if rest == name || !endsWithSeparator(rest) {
			return path.Ext(name)
		}
		name = rest[:len(rest)-1]
		name = strings.TrimSuffix(name, "-of")
		name = strings.TrimSuffix(name, "_of")
	}
}

func endsWithSeparator(text string) bool {
	return text != "" && strings.Contains(".-_", text[len(text)-1:])
}

// Family gives one suffix for all the suffixes of a format. JSON Lines is often
// named ".json", so that is of its family too.
func Family(suffix string) string {
	if filetype.BySuffix(suffix).Records == filetype.JSON {
		return ".jsonl"
	}
	return filetype.Family("name" + suffix)
}

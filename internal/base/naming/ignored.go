package naming

import (
	"slices"
	"strings"

	"dsfs/internal/base/filetype"
)

// What Hadoop, Spark, Finder, Explorer and file servers leave beside data, in
// lower case. Package datafiles has the rules for writers' metadata.
var (
	ignoredNames = []string{
		"_success", "_failure", "_temporary", "_logs", "_metadata", "_common_metadata", "_spark_metadata", "_delta_log",
		"__macosx", "icon\r", "thumbs.db", "desktop.ini", "$recycle.bin", "lost+found", "@eadir",
	}
	ignoredPrefixes = []string{".", "~$", "_started_", "_committed_", "_success."}
)

// Ignored reports whether a shown name is hidden, or one that other tools leave
// beside data. A walk of a folder skips it, and all that is beneath it.
func Ignored(name string) bool {
	name = filetype.Lower(name)
	if strings.HasPrefix(name, ".~lock.") {
		return true // LibreOffice has the file open
	}
	if strings.HasPrefix(name, "..~") || strings.HasPrefix(name, ".~") {
		return false // how Show spells the stored names ".." and "."
	}
	return slices.Contains(ignoredNames, name) || strings.HasSuffix(name, "_$folder$") ||
		slices.ContainsFunc(ignoredPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

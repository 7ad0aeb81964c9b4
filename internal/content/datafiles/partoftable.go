package datafiles

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// TableQuery is a name that no file has. A source may show a table's files without
// its log, as "events/day=1/" and "events/**/*.parquet" do. So RefuseTable also looks
// this name up, which passes through every view to the stored folder. That answers
// with the refusal if the store has such a log, and otherwise with io/fs.ErrNotExist.
const TableQuery = "\x00table"

// maxLogNames is how many names of a folder are looked at to tell whether it is a
// log. Any other folder of the same name may be very large.
const maxLogNames = 1000

// LogsAbove gives the places where the log would be if the folder at url were inside
// a table. It goes by the names that tables give their folders, so for most there are none.
// All these URLs end with a slash.
func LogsAbove(url string) []string {
	top := url
	for isPartition(top) {
		top = parentOf(top)
	}
	var logs []string
	if top != url {
		logs = append(logs, top+deltaLog+"/", top+hudiLog+"/")
	}
	if path.Base(top) == "data" && !strings.HasSuffix(parentOf(top), "://") {
		logs = append(logs, parentOf(top)+IcebergLog+"/")
	}
	return logs
}

func isPartition(url string) bool { return strings.Contains(path.Base(url), "=") }

func parentOf(url string) string {
	parent, _ := path.Split(strings.TrimSuffix(url, "/"))
	return parent
}

// RefuseLog gives an error if a folder, which has these stored names, is a table's log.
func RefuseLog(folder string, names iter.Seq[string]) error {
	i := slices.IndexFunc(loggedTables, func(table loggedTable) bool { return table.log == folder })
	if i < 0 {
		return nil
	}
	table := loggedTables[i]
	seen := 0
	for name := range names {
		if table.proves == nil || table.proves(name) {
			return table.refusal()
		}
		seen++
		if seen == maxLogNames {
			break
		}
	}
	return nil
}

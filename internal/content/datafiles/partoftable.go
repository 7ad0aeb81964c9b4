package datafiles

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// TableQuery is a name that no file has. A source may show a table's files without
// its log, as "events/day=1/" and "events/**/*.parquet" do. So RefuseTable also looks
// this name up, which passes through every view to the stored folder. That answers
// with the refusal if the store has such a log, and otherwise with io/fs.ErrNotExist.
const TableQuery = "\x00table"

// maxLogNames is how many names of a folder are looked at to tell whether it is a
// log. Any other folder of the same name may be very large.
const maxLogNames = 1000

const (
	// maxClimb is how far above its files a table's top is looked for, where the
	// folders between have no telling names.
	maxClimb = 6
	// icebergData is the folder that holds an Iceberg table's files.
	icebergData = "data"
	// deltaPrefixLength is that of the random folders that Delta may use in place of partitions.
	deltaPrefixLength = 2
)

// LogPlace is where the log would be if a folder were inside a table.
type LogPlace struct {
	Up   int // how many levels the table's top is above the folder
	Name string
}

// LogsByPath goes by the names that tables give their folders, so for most folders
// it gives nothing. folders leads from the top of the store to the folder itself.
func LogsByPath(folders []string) []LogPlace {
	partitions := 0
	for partitions < len(folders) && strings.Contains(above(folders, partitions), "=") {
		partitions++
	}
	var logs []LogPlace
	if partitions > 0 {
		logs = append(logs, LogPlace{partitions, deltaLog}, LogPlace{partitions, hudiLog})
	}
	if above(folders, partitions) == icebergData {
		logs = append(logs, LogPlace{partitions + 1, IcebergLog})
	}
	return logs
}

// Every table puts a UUID into the names of its data files. Hudi adds a task and a time.
var (
	uuid     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`) })
	hudiTime = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_\d+-\d+-\d+_\d{14,17}\.`) })
)

// LogsByFile is LogsByPath for a folder that holds this file. It gives nothing unless
// the file is named as a table's are, and then allows for more kinds of folder.
func LogsByFile(folders []string, file string) []LogPlace {
	if !uuid().MatchString(file) {
		return nil
	}
	logs := LogsByPath(folders)
	isHudi := hudiTime().MatchString(file)
	for up := range min(len(folders), maxClimb) + 1 {
		// Hudi's partitions may have any names, and Iceberg may put hashes beneath its data folder.
		if isHudi {
			logs = append(logs, LogPlace{up, hudiLog})
		} else if above(folders, up) == icebergData {
			logs = append(logs, LogPlace{up + 1, IcebergLog})
		}
	}
	if len(above(folders, 0)) == deltaPrefixLength {
		logs = append(logs, LogPlace{1, deltaLog})
	}
	return logs
}

// above gives the name that is so many levels above the last, or "" past the top.
func above(folders []string, up int) string {
	if up >= len(folders) {
		return ""
	}
	return folders[len(folders)-1-up]
}

// logEntry matches names in the log of a Delta or Hudi table. That a folder can be listed
// proves nothing, since some servers answer every unknown path with their home page.
var logEntry = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{14,20}[._]|hoodie\.properties$)`) })

// RefuseLog gives an error if a folder, which has these stored names, is a table's log.
func RefuseLog(folder string, names iter.Seq[string]) error {
	i := slices.IndexFunc(loggedTables, func(table loggedTable) bool { return table.log == folder })
	if i < 0 {
		return nil
	}
	table := loggedTables[i]
	proves := table.proves
	if proves == nil {
		proves = logEntry().MatchString
	}
	seen := 0
	for name := range names {
		if proves(name) {
			return table.refusal()
		}
		seen++
		if seen == maxLogNames {
			break
		}
	}
	return nil
}

package datafiles

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
)

// loggedTable is a format of table in which a log says which files are live. The
// others stay in the folder, and hold deleted rows and old copies of live ones.
type loggedTable struct {
	name string
	// log is the folder that holds the log.
	log string
	// proves, if not nil, must accept a name in log, since that folder's own name is a common one.
	proves func(name string) bool
	// lister is the call that gives the live files.
	lister string
}

// The folders that hold logs.
const (
	deltaLog   = "_delta_log"
	hudiLog    = ".hoodie"
	IcebergLog = "metadata"
)

var loggedTables = []loggedTable{
	{name: "a Delta table", log: deltaLog, lister: "deltalake's DeltaTable(path).file_uris()"},
	{name: "a Hudi table", log: hudiLog, lister: "Spark's spark.read.format('hudi').load(path).inputFiles()"},
	{name: "an Iceberg table", log: IcebergLog, proves: isIcebergMetadata, lister: "the column file_path of pyiceberg's table.inspect.data_files()"},
}

// icebergMetadata matches the names of Iceberg's metadata files and of its manifests.
var icebergMetadata = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((v\d+|\d+-[0-9a-f-]+)(\.gz)?\.metadata\.json(\.gz)?|[0-9a-f-]{36}-m\d+\.avro)$`)
})

func isIcebergMetadata(name string) bool { return icebergMetadata().MatchString(name) }

// MayHoldLog reports whether RefuseTable looks for a folder of this name.
func MayHoldLog(name string) bool {
	return slices.ContainsFunc(loggedTables, func(table loggedTable) bool { return table.log == name })
}

// RefuseTable gives an error if dir is the top of a Delta, Hudi or Iceberg table, or
// if its source starts inside one.
func RefuseTable(ctx context.Context, dir tree.Dir) error {
	for _, table := range loggedTables {
		found, err := table.isIn(ctx, dir)
		if err != nil {
			return err
		}
		if found {
			return table.refusal()
		}
	}
	return RefuseHiddenTable(ctx, dir)
}

// RefuseHiddenTable gives an error if dir belongs to a table whose log it does not show.
func RefuseHiddenTable(ctx context.Context, dir tree.Dir) error {
	if _, err := dir.Lookup(ctx, TableQuery); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (t loggedTable) refusal() error {
	return fmt.Errorf("%w: this is %s, whose folder keeps deleted and outdated rows beside the live ones; "+
		"save the live files from %s, one on each line, and name that file with `list:` in a manifest",
		fault.ErrUnsupported, t.name, t.lister)
}

func (t loggedTable) isIn(ctx context.Context, dir tree.Dir) (bool, error) {
	log, err := dir.Lookup(ctx, t.log)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if log.Dir == nil || log.Archive {
		return false, nil
	}
	if t.proves == nil {
		return true, nil
	}
	for entry, err := range log.Dir.List(ctx) {
		if err != nil {
			return false, err
		}
		if t.proves(nameBeforeViews(entry)) {
			return true, nil
		}
	}
	return false, nil
}

// Ancestor is a folder on the way to another one.
type Ancestor struct {
	Dir    tree.Dir
	Child  string // the name by which the way goes on
	Parent *Ancestor
}

// RefuseTables gives an error if the way leads into a table's data, such as one of
// its partitions. The Ancestor may be nil.
func (a *Ancestor) RefuseTables(ctx context.Context) error {
	for ; a != nil; a = a.Parent {
		if MayHoldLog(a.Child) {
			continue
		}
		if err := RefuseTable(ctx, a.Dir); err != nil {
			return fmt.Errorf("the folder that holds %s: %w", printable.String(a.Child), err)
		}
	}
	return nil
}

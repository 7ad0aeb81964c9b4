package records

import (
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/engine"
)

// UsesOnlyNamedFields reports whether the view shows the same for records that
// have lost all other fields.
func (v View) UsesOnlyNamedFields() bool {
	return v.fields != nil && v.kind != whereView && v.kind != eachView
}

// Narrow gives JSON Lines that are made from Parquet or Arrow with only the fields
// that v names, so that the other columns are not fetched. It gives any other file
// as it is. Either way the result has a line for each of the file's.
func (v View) Narrow(w engine.Workspace, name string, f tree.File) (tree.File, error) {
	below := shownOf(f)
	if below == nil {
		return f, nil
	}
	if _, isTable := columnar.TableOf(below.result, v.fields); !isTable {
		return f, nil
	}
	return View{kind: jsonlView, args: v.fields, fields: v.fields}.Open(w, Input{Name: name, File: f})
}

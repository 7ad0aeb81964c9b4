package records

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/records/jsonscan"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
)

// Input is a file under a view.
type Input struct {
	// Name is the file's name in the view's parent.
	Name string
	File tree.File
	// Folders are the fields of the folders between the view and the file.
	Folders []FolderField
	// FromFolders, if not nil, reports whether folders gave a field to the files that
	// this one was joined from.
	FromFolders func(field string) bool
	// Reshaped says that an earlier view has chosen the file's fields, so that
	// those of its folders are added only if they are named.
	Reshaped bool
}

// Reshapes reports whether the view's files are Reshaped.
func (v View) Reshapes() bool { return v.kind != whereView && (v.fields != nil || v.kind == tableView) }

// request is one view of one file.
type request struct {
	View
	Input
	workspace engine.Workspace
	format    Format
	corpus    *Corpus
	// allColumns says that nobody named the fields, which are the columns of the corpus.
	allColumns bool

	// The rest is set by open.

	// below is the request that made File, or nil.
	below *request
	// columns is not nil if File is Parquet or Arrow, or a view of one that can be seen through.
	columns *columnar.Table
	// result is the view without the check of its fields.
	result tree.File
	// checked is set once the fields are known to exist.
	checked *atomic.Bool
}

// Open gives the view of a file, at no cost. It may be the file itself. Whether the
// fields exist is found out when it is read.
func (v View) Open(w engine.Workspace, in Input) (tree.File, error) {
	r := &request{View: v, Input: in, workspace: w, format: filetype.ByName(in.Name).Records}
	if v.kind == tableView {
		r.format = CSV
	}
	if r.format == "" {
		return nil, fmt.Errorf("%s: %w: @%s needs a record file", in.Name, fault.ErrUnsupported, v.kind)
	}
	r.corpus = corpusOfOne(r)
	return r.open()
}

func (r *request) isJSON() bool { return r.format == JSON || r.format == JSONLines }

// text is what the view reads. It is not checked, because the file that is made from
// it is shared by all corpora. checkFields checks the request below instead.
func (r *request) text() tree.File {
	if r.below != nil {
		return r.below.result
	}
	return r.File
}

func (r *request) open() (tree.File, error) {
	r.checked = new(atomic.Bool)
	r.below = shownOf(r.File)
	r.columns = r.findColumns()
	hasSchema := r.columns != nil || textFormats[r.format].hasHeader
	if r.writesTable() && r.fields == nil && !hasSchema {
		return nil, fmt.Errorf("%s: %w: %s has no schema, so name the fields, as in @%s=id,text", r.Input.Name, fault.ErrUnsupported, r.format, r.kind)
	}
	switch {
	case r.passesByFolder() && !r.format.Columnar():
		r.result = r.text()
	case r.kind == jsonlView && r.fields == nil && r.isJSON():
		return r.asLines(), nil
	case r.kind == eachView:
		r.result = r.each().produce(r.workspace)
	case r.columns != nil:
		r.result = r.ofColumns()
	default:
		r.result = r.ofText()
	}
	return r.show(), nil
}

// passesByFolder reports whether the view is a @where on a field of the file's
// folder, which would be hidden had it not passed.
func (r *request) passesByFolder() bool {
	if r.kind != whereView {
		return false
	}
	_, found := findFolderField(r.Folders, r.condition.Field)
	return found
}

func (r *request) findColumns() *columnar.Table {
	if r.format.Columnar() {
		var extras []columnar.Extra
		for _, field := range r.Folders {
			extras = append(extras, columnar.Extra(field))
		}
		return columnar.Open(r.workspace, r.File).With(extras...)
	}
	if table, ok := columnar.TableOf(r.text(), r.fields); ok && r.isJSON() {
		return table
	}
	return nil
}

// ofColumns is the view of Parquet or Arrow.
func (r *request) ofColumns() tree.File {
	switch {
	case r.kind == fieldView:
		return r.columns.Field(r.fields[0])
	case r.kind == csvView:
		return r.columns.CSV(r.fields)
	case r.kind == tsvView:
		return r.columns.TSV(r.fields)
	case r.passesByFolder():
		return r.columns.JSONL(nil)
	case r.kind == whereView:
		return r.columns.Where(r.condition).JSONL(nil)
	}
	return r.columns.JSONL(r.fields)
}

// asLines is @jsonl of JSON, which leaves JSON Lines as it is.
func (r *request) asLines() tree.File {
	source := r.source()
	// A line view or a join of .jsonl files has refused all but lines.
	if r.File.Info().Written || (source.IsMade() && r.format == JSONLines && !rows.IsJoin(r.File)) {
		return r.File
	}
	return source.Choose("as lines/1", func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		isLines, err := r.isJSONLines(ctx, effort)
		if err != nil {
			return nil, err
		}
		if isLines {
			return r.File, nil
		}
		return r.ofText(), nil
	})
}

func (r *request) isJSONLines(ctx context.Context, effort tree.Effort) (bool, error) {
	source := r.source()
	if !source.IsMade() {
		shape, err := source.Shape(ctx, effort)
		if err != nil || shape != jsonscan.Lines || r.format == JSONLines {
			return shape == jsonscan.Lines, err
		}
		census, err := source.Census(ctx, min(effort, tree.MetadataOnly))
		if err == nil && !census.Odd {
			return true, nil
		}
	}
	if effort < tree.PerFile {
		return false, fault.ErrWouldWait
	}
	h, err := readHead(tree.ReaderAt(ctx, r.File, tree.Plan{Limit: headSize}))
	if err != nil {
		return false, concat.Blame(r.File, err)
	}
	// Under the suffix .json, lists on several lines are arrays that were joined.
	text := jsonscan.TrimSpace(h.text)
	if r.format == JSON && len(text) > 0 && text[0] != '{' {
		return false, nil
	}
	return source.ShapeOf(h.text, h.whole) == jsonscan.Lines, nil
}

// ofText is the view of a file of text, but for @each.
func (r *request) ofText() tree.File {
	c := r.conversion()
	switch {
	case r.kind == tableView:
		return rows.Written(r.workspace, c.produce(r.workspace), rows.Writing{Dialect: r.writtenDialect()})
	case r.kind == whereView && r.source().IsTable():
		return rows.Written(r.workspace, c.produce(r.workspace), rows.Writing{Like: r.source().Head})
	case r.kind == whereView:
		return c.produce(r.workspace)
	}
	return byRow{r, c}.file()
}

// folderFields gives those of the folders' fields that the result shows.
func (r *request) folderFields() []FolderField {
	if r.fields == nil {
		if r.Reshaped || r.isJSON() {
			return nil
		}
		return r.Folders
	}
	unnamed := func(field FolderField) bool { return !slices.Contains(r.fields, field.Name) }
	return slices.DeleteFunc(slices.Clone(r.Folders), unnamed)
}

func (r *request) tableOpener() opener {
	rules := tableRules{
		TableOptions: TableOptions{Header: true, Assumed: true},
		uniqueNames:  r.kind == jsonlView,
		keepStored:   r.kind == whereView,
	}
	if r.kind == tableView {
		rules.TableOptions = r.table
		rules.inTableView = true
	}
	if r.File != nil && r.source().IsMade() && r.source().IsTable() {
		rules.source = r.source()
	}
	if rules.Assumed {
		rules.Delimiter = filetype.ByName(r.Input.Name).Delimiter
	}
	return rules.open
}

// conversion is the view of a file of text.
func (r *request) conversion() *conversion {
	from := textFormats[r.format]
	if r.format == WARC && r.fields != nil {
		from.revision = 1 // revision 2 only added fields
	}
	folders := r.folderFields()
	c := &conversion{
		name:   "@" + r.kind,
		step:   fmt.Sprintf("%d %s %q", from.revision, r.format, r.args),
		input:  r.text(),
		open:   withFolderFields(from.opener(r), folders),
		fields: r.fields,
	}
	for _, field := range folders {
		c.step += fmt.Sprintf(" %q=%q %t", field.Name, field.Value, field.Null)
	}
	switch r.kind {
	case jsonlView:
		c.render = (*renderer).jsonLine
	case fieldView:
		c.render = (*renderer).fieldLine
	case csvView:
		c.writeTable((*renderer).csvRow)
	case tsvView:
		c.writeTable((*renderer).tsvRow)
	case tableView:
		c.writeTable((*renderer).csvRow)
		c.input = asUTF8(r.workspace, r.text(), r.table.Encoding)
		c.step += fmt.Sprintf(" %s %q", r.table.key(), filetype.ByName(r.Input.Name).Delimiter)
		c.check = func(ctx context.Context) error { return r.checkTable(ctx, c.input) }
	case whereView:
		c.render = from.stored
		c.header = func(out *renderer, _ []column, stored []byte) { out.write(stored) }
		c.condition = r.condition
		c.hasHeader = from.hasHeader
		c.copiesWARC = r.format == WARC
		if r.FromFolders != nil && r.FromFolders(r.condition.Field) {
			c.condition = r.condition.OfFolders()
			c.step += " of folders"
		}
		if r.condition.HasHugeOperand() {
			c.step += " exact" // indexes exist of results for which such numbers were rounded
		}
	}
	return c
}

// each is the view @each. Formats other than JSON are first turned into it.
func (r *request) each() *conversion {
	c := &conversion{
		name: "@each", step: fmt.Sprintf("2 %q", r.args),
		input: r.text(), open: openEach, fields: r.fields, render: (*renderer).jsonLine,
	}
	asJSON := *r
	asJSON.kind = jsonlView
	if r.columns != nil {
		c.input = asJSON.ofColumns()
		c.open = openEachOfColumn
		c.fields = []string{columnar.ShownName(r.fields[0])}
	} else if !r.isJSON() {
		c.input = asJSON.conversion().produce(r.workspace)
	}
	return c
}

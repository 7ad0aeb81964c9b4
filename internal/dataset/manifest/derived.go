package manifest

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"dsfs/internal/content/derive"
	"dsfs/internal/content/derive/members"
	"dsfs/internal/content/derive/subset"
	"dsfs/internal/content/records"
	"dsfs/internal/content/rows"
)

func (m *mapping) delimiter() byte {
	if m.get("delimiter") == nil {
		return 0
	}
	delimiter, err := records.ParseDelimiter(m.text("delimiter"))
	if err != nil {
		m.failf(m.get("delimiter"), "`delimiter` %v", err)
	}
	return delimiter
}

func (m *mapping) joining(table rows.JoinOptions) rows.JoinOptions {
	if m.get("header") != nil {
		table.Header = statedHeader(m.flag("header", false))
	}
	table.Delimiter = cmp.Or(m.delimiter(), table.Delimiter)
	if table.Header == rows.WithHeader && table.Delimiter == 0 {
		table.Delimiter = ','
	}
	return table
}

func statedHeader(hasHeader bool) rows.Header {
	if hasHeader {
		return rows.WithHeader
	}
	return rows.NoHeader
}

func (m *mapping) selection() members.Selection {
	return members.Selection{Glob: m.templated("match"), Hidden: m.flag("hidden", false)}
}

func (m *mapping) concat(parts *yaml.Node, r role) Source {
	concat := Concat{Options: m.joining(r.table)}
	nodes := []*yaml.Node{parts}
	if follow(parts).Kind == yaml.SequenceNode {
		nodes = m.items(parts, "the files to join")
	}
	for _, node := range nodes {
		concat.Parts = append(concat.Parts, m.source(node, role{depth: r.depth + 1, table: concat.Options}))
	}
	return concat
}

func (m *mapping) records(archive *yaml.Node, input role) Source {
	options := members.RecordOptions{
		Selection: m.selection(),
		TextField: m.text("text_field"),
		MetaField: m.text("meta_field"),
		Meta:      []members.MetaKey{{Key: "path", From: members.Path}},
	}
	if node := m.get("meta"); node != nil {
		meta := m.mapping(node, "lines of `KEY: path`, `KEY: name` or `KEY: stem` under `meta`")
		options.Meta = nil
		for _, key := range meta.keys {
			options.Meta = append(options.Meta, members.MetaKey{Key: key.Value, From: members.Part(meta.text(key.Value))})
		}
	}
	switch format := m.text("meta_format"); format {
	case "", "json":
	case "python":
		options.PythonStr = true
	default:
		m.failf(m.get("meta_format"), "`meta_format` must be json or python, not %q", format)
	}
	m.check(m.node, options.Validate())
	return Records{Archive: m.archive(archive, input), Options: options}
}

func (m *mapping) csv(table *yaml.Node, input role) Source {
	options := derive.CSVOptions{Delimiter: m.delimiter(), NoQuotes: !m.flag("quotes", true)}
	options.Assumed = options.Delimiter == 0
	if options.Assumed && firstTable(cmp.Or(input.as, table), MaxDepth).Delimiter == '\t' {
		options.Delimiter = '\t'
	}
	if node := m.get("columns"); node != nil {
		for _, column := range m.items(node, "a list of names for `columns`") {
			options.Columns = append(options.Columns, m.scalar(column, "a column's name"))
		}
	}
	options.Header = m.flag("header", options.Columns == nil)
	options.SureHeader = options.Header && options.Columns == nil && m.get("header") != nil
	m.check(m.node, options.Validate())
	input.table = rows.JoinOptions{Header: statedHeader(options.Header), Delimiter: options.Delimiter}
	return CSV{Input: m.source(table, input), Options: options}
}

// firstTable gives the kind of table that the first name beneath node announces.
func firstTable(node *yaml.Node, depth int) rows.JoinOptions {
	node = follow(node)
	switch {
	case depth == 0 || len(node.Content) == 0:
		return tableNamed(node.Value)
	case node.Kind == yaml.SequenceNode:
		return firstTable(node.Content[0], depth-1)
	}
	for _, key := range []string{"as", "url", "concat", "match"} {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == key {
				return firstTable(pair[1], depth-1)
			}
		}
	}
	return rows.JoinOptions{}
}

func (m *mapping) mix(inputs *yaml.Node, input role) Source {
	mixed := Mix{Table: m.joining(input.table)}
	options := &mixed.Options
	options.Rows = value(m, "rows", "a whole number", int64(0))
	options.Seed = value(m, "seed", "a whole number, 0 or more", uint64(0))
	m.finish()
	input.table = mixed.Table
	for _, node := range m.items(inputs, "a list of the files to mix") {
		weight := 1.0
		input.extra = func(item *mapping) {
			weight = value(item, "weight", "a number", weight)
			if item.get("epochs") == nil {
				return
			}
			if item.get("weight") != nil {
				m.failf(item.node, "an input has `weight` or `epochs`, not both")
			}
			options.Epochs = append(options.Epochs, value(item, "epochs", "a number", 0.0))
		}
		mixed.Inputs = append(mixed.Inputs, m.source(node, input))
		options.Weights = append(options.Weights, weight)
	}
	switch {
	case options.Epochs == nil:
		m.finish("rows")
	case len(options.Epochs) < len(mixed.Inputs):
		m.failf(m.node, "if one input has `epochs`, they all need it")
	case m.get("rows") != nil:
		m.failf(m.get("rows"), "`epochs` decides how many rows there are, so leave out `rows`")
	default:
		options.Weights = nil
	}
	m.check(m.node, options.Validate())
	return mixed
}

// subset reads a mapping that has the key kind, along with any `keep` or `drop`.
func (m *mapping) subset(kind string, r role) Source {
	if kind != "url" && kind != "concat" {
		return m.ofKind(kind, r)
	}
	keep := m.get(string(subset.Keep))
	drop := m.get(string(subset.Drop))
	mode := subset.Keep
	switch {
	case keep == nil && drop == nil:
		return m.ofKind(kind, r)
	case keep == nil:
		mode = subset.Drop
	case drop != nil:
		m.failf(drop, "a source has `keep` or `drop`, not both")
	}
	if kind == "url" {
		r.single = true
		// The object's own name knows better than the path, which a view may convert it to.
		name := follow(cmp.Or(m.get("as"), r.as, m.get(kind))).Value
		if own := typeNamed(name); own.Records != "" {
			r.table.Delimiter = own.Delimiter
		}
	}
	list := cmp.Or(keep, drop)
	if follow(list).Kind == yaml.SequenceNode {
		m.failf(list, "`%s` names a file that has one row number on each line", mode)
	}
	return Subset{
		Input: m.ofKind(kind, r),
		List:  m.source(list, role{depth: r.depth + 1, single: true}),
		Mode:  mode,
		Table: m.joining(r.table),
	}
}

func (m *mapping) command(args *yaml.Node) Source {
	command := Command{Revision: m.templated("revision")}
	for _, node := range m.items(args, "a list of arguments, as in [python3, make.py]; no shell is involved") {
		arg := m.scalar(node, "an argument")
		m.note(arg)
		command.Args = append(command.Args, arg)
	}
	return command
}

package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/derive/members"
)

// kinds holds the keys that say what kind of source a mapping is.
var kinds = []string{"url", "list", "concat", "concat_members", "records", "csv", "filter", "mix", "command", "odinsynth"}

// builtinPrefix starts a path in the catalog.
const builtinPrefix = "catalog:"

// role is what a source's surroundings ask of it.
type role struct {
	depth int
	// single says that it must be one file.
	single bool
	// table is set where the result is a table, whose header joining must keep once.
	table derive.JoinOptions
	// extra reads keys that belong to the surroundings, such as a weight.
	extra func(*mapping)
}

// tableNamed gives the kind of table that a file's name announces, if any.
func tableNamed(name string) derive.JoinOptions {
	name, _, _ = strings.Cut(name, "?")
	name, _ = naming.Split(path.Base(name))
	switch strings.ToLower(path.Ext(name)) {
	case ".csv":
		return derive.JoinOptions{Header: true, Delimiter: ','}
	case ".tsv":
		return derive.JoinOptions{Header: true, Delimiter: '\t'}
	}
	return derive.JoinOptions{}
}

func (p *parser) source(node *yaml.Node, r role) Source {
	if r.depth > MaxDepth {
		p.failf(node, "%w: sources may be nested at most %d deep", fault.ErrLimit, MaxDepth)
	}
	switch kind := follow(node).Kind; {
	case p.err != nil:
		return nil
	case kind == yaml.ScalarNode:
		return p.stored(node, r.single)
	}
	m := p.mapping(node, "a URL or a mapping; to join several files, put the list under `concat`")
	if r.extra != nil {
		r.extra(m)
	}
	at := slices.IndexFunc(m.keys, func(key *yaml.Node) bool { return slices.Contains(kinds, key.Value) })
	if at < 0 {
		m.known = append(m.known, kinds...)
		m.finish()
		p.failf(node, "expected one of the keys %s", strings.Join(kinds, ", "))
		return nil
	}
	kind := m.keys[at].Value
	defer m.finish()
	argument, input := m.get(kind), role{depth: r.depth + 1, single: true}
	switch kind {
	case "url":
		return p.stored(argument, r.single)
	case "list":
		if r.single {
			p.failf(node, "one file is needed here; put the list under `concat`")
		}
		list := List{URL: p.object(argument)}
		if base := m.get("base"); base != nil {
			list.Base = p.url(base)
			_, err := p.place.In(p.example.Fill(list.Base))
			p.check(base, err)
		}
		return list
	case "concat":
		return m.concat(argument, r)
	case "concat_members":
		options := members.ConcatOptions{Selection: m.selection(), JoinOptions: m.joining(r.table)}
		p.check(node, options.Validate())
		return ConcatMembers{Archive: p.archive(argument), Options: options}
	case "records":
		return m.records(argument)
	case "csv":
		return m.csv(argument, input)
	case "filter":
		filter := Filter{Input: p.source(argument, input), Field: m.templated("field"), Equals: m.templated("equals")}
		if m.finish("field", "equals"); filter.Field == "" {
			p.failf(node, "`field` is empty")
		}
		return filter
	case "mix":
		input.table = r.table
		return m.mix(argument, input)
	case "command":
		return m.command(argument)
	default:
		specs := m.get("specs")
		m.finish("specs")
		return Odinsynth{Archive: p.archive(argument), Specs: p.source(cmp.Or(specs, node), input)}
	}
}

// note records the variables that text mentions, and gives one that has no value.
func (p *parser) note(text string) (unknown string) {
	for _, variable := range pattern.References(text) {
		if _, ok := p.example[variable]; !ok {
			unknown = variable
		}
		p.used[variable] = true
	}
	return unknown
}

// templated is text in which braces that name no variable are plain text.
func (m *mapping) templated(key string) string {
	text := m.text(key)
	m.note(text)
	return text
}

func (p *parser) url(node *yaml.Node) string {
	ref := p.scalar(node, "a URL")
	if unknown := p.note(ref); unknown != "" {
		p.failf(node, "{%s} has no values; give them in the path, as in {%[1]s=0..9}", unknown)
	}
	if ref == "" || follow(node).Tag == "!!null" {
		p.failf(node, "expected a URL, but there is no value")
	}
	return ref
}

func (p *parser) stored(node *yaml.Node, single bool) Source {
	ref := p.url(node)
	if path, ok := strings.CutPrefix(ref, builtinPrefix); ok {
		return Builtin{Path: path}
	}
	location, err := p.place.Locate(p.example.Fill(ref))
	p.check(node, err)
	if single && (location.Branches != nil || strings.HasSuffix(location.URL, "/")) {
		p.failf(node, "one file is needed here, not a folder or a pattern; put it under `concat`")
	}
	return Stored{URL: ref}
}

// object reads the URL of one stored object.
func (p *parser) object(node *yaml.Node) string {
	ref := p.url(node)
	location, err := p.place.Locate(p.example.Fill(ref))
	p.check(node, err)
	if location.Branches != nil || strings.HasSuffix(location.URL, "/") || strings.HasPrefix(ref, builtinPrefix) {
		p.failf(node, "expected the URL of one object")
	}
	return ref
}

func (p *parser) archive(node *yaml.Node) string {
	ref := p.object(node)
	location, _ := p.place.Locate(p.example.Fill(ref))
	if _, kind := naming.Split(path.Base(location.URL)); !kind.Archive() {
		p.failf(node, "expected an archive, with a name such as x.tar, x.tar.gz or x.zip")
	}
	return ref
}

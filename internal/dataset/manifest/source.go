package manifest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/content/derive/members"
	"dsfs/internal/content/rows"
	"dsfs/internal/store"
)

// kinds holds the keys that say what kind of source a mapping is.
var kinds = []string{"url", "parts", "list", "concat", "concat_members", "records", "csv", "filter", "mix", "command", "odinsynth"}

// builtinPrefix starts a path in the catalog.
const builtinPrefix = "catalog:"

// role is what a source's surroundings ask of it.
type role struct {
	depth int
	// single says that it must be one file.
	single bool
	// table is set where the result is a table, whose header joining must keep once.
	table rows.JoinOptions
	// as is the stored name that the surroundings give to an object.
	as *yaml.Node
	// extra reads keys that belong to the surroundings, such as a weight.
	extra func(*mapping)
}

// tableNamed gives the kind of table that a file's name announces, if any.
func tableNamed(name string) rows.JoinOptions {
	return rows.JoinOptions{Delimiter: typeNamed(name).Delimiter}
}

// typeNamed gives the format that a URL or a path announces, under any codec.
func typeNamed(name string) *filetype.Type {
	name, _, _ = strings.Cut(name, "?")
	name, _ = naming.Split(path.Base(name))
	return filetype.ByName(name)
}

func (p *parser) source(node *yaml.Node, r role) Source {
	if r.depth > MaxDepth {
		p.failf(node, "%w: sources may be nested at most %d deep", fault.ErrLimit, MaxDepth)
	}
	switch kind := follow(node).Kind; {
	case p.err != nil:
		return nil
	case kind == yaml.ScalarNode:
		return p.stored(node, r)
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
	defer m.finish()
	if m.get("view") != nil {
		r.single = false
		return View{Stack: m.templated("view"), Input: m.subset(m.keys[at].Value, r)}
	}
	return m.subset(m.keys[at].Value, r)
}

// ofKind reads a mapping that has the key kind.
func (m *mapping) ofKind(kind string, r role) Source {
	p := m.parser
	node := m.node
	argument := m.get(kind)
	input := role{depth: r.depth + 1, single: true}
	if !slices.Contains([]string{"list", "concat", "mix", "command"}, kind) {
		r.as = cmp.Or(m.get("as"), r.as)
		input.as = r.as
	}
	switch kind {
	case "url":
		return p.stored(argument, r)
	case "parts":
		return p.parts(argument, r)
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
		return ConcatMembers{Archive: p.archive(argument, input), Options: options}
	case "records":
		return m.records(argument, input)
	case "csv":
		return m.csv(argument, input)
	case "filter":
		filter := Filter{Input: p.source(argument, input), Field: m.templated("field"), Equals: m.templated("equals")}
		m.finish("field", "equals")
		if filter.Field == "" {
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
		return Odinsynth{Archive: p.archive(argument, input), Specs: p.source(cmp.Or(specs, node), role{depth: input.depth, single: true})}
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

func (p *parser) stored(node *yaml.Node, r role) Source {
	ref := p.url(node)
	if path, ok := strings.CutPrefix(ref, builtinPrefix); ok {
		return Builtin{Path: path}
	}
	location, err := p.place.Locate(p.example.Fill(ref))
	p.check(node, err)
	switch many := location.Branches != nil || strings.HasSuffix(location.URL, "/"); {
	case many && r.as != nil:
		p.failf(node, "`as` names one object, not a folder or a pattern; to join the volumes of one, use `parts`")
	case many && r.single:
		p.failf(node, "one file is needed here, not a folder or a pattern; put it under `concat`, or under `parts` if they are volumes of one")
	}
	return Stored{URL: ref, As: p.storedName(r.as)}
}

// storedName reads the value of `as`, which may be nil.
func (p *parser) storedName(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	name := p.scalar(node, "a file name for `as`")
	p.note(name)
	if filled := p.example.Fill(name); !naming.Showable(filled) || strings.LastIndexByte(filled, '.') <= 0 {
		p.failf(node, "`as` must be a file name with a suffix, such as data.tar.gz, not %.40q", name)
	}
	return name
}

// volumeMark matches the end of a pattern for volumes, from the mark that numbers them.
var volumeMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)([._-](part|split))?[._-]?(\d*|a{0,2})([*?[]|\{[^}]*(,|\.\.)).*$`)
})

func (p *parser) parts(node *yaml.Node, r role) Source {
	nodes := []*yaml.Node{node}
	if follow(node).Kind == yaml.SequenceNode {
		nodes = p.items(node, "the volumes to join")
	}
	parts := Parts{As: p.storedName(r.as)}
	for _, node := range nodes {
		ref := p.url(node)
		location, err := p.place.Locate(p.example.Fill(ref))
		p.check(node, err)
		if location.Branches == nil && strings.HasSuffix(location.URL, "/") {
			p.failf(node, "`parts` takes a pattern, such as data.tar.gz.*, not a folder")
		}
		parts.URLs = append(parts.URLs, ref)
	}
	if parts.As == "" && p.err == nil {
		ref := parts.URLs[0]
		if store.Scheme(ref) == "" && store.IsWeb(p.place.Folder) {
			ref = p.place.Folder + ref
		}
		ref, _ = store.CutQuery(ref)
		name := path.Base(ref)
		parts.As = cmp.Or(volumeMark().ReplaceAllString(name, ""), "parts")
		if whole, ok := naming.Volume(parts.As); ok {
			parts.As = whole
		}
	}
	return parts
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

// archive reads a source that must be one stored archive.
func (p *parser) archive(node *yaml.Node, r role) Source {
	source := p.source(node, r)
	var name string
	switch source := source.(type) {
	case Stored:
		location, _ := p.place.Locate(p.example.Fill(source.URL))
		name = cmp.Or(source.As, path.Base(location.URL))
	case Parts:
		name = source.As
	}
	if _, kind := naming.Split(p.example.Fill(name)); !kind.Archive() {
		p.failf(node, "expected an archive, with a name such as x.tar, x.tar.gz or x.zip; if its URL does not say, add `as: NAME`")
	}
	return source
}

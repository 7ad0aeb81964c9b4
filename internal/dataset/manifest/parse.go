package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/printable"
)

// Parse reads a manifest that lies at place. Errors start with name and a line.
func Parse(name string, content io.Reader, place Place) (*Manifest, error) {
	name = printable.String(name)
	text, err := io.ReadAll(io.LimitReader(content, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%s: %w: a manifest may be at most %d MiB long; use a path template or a URL list", name, fault.ErrLimit, MaxSize>>20)
	}
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s:1: the manifest is empty; it needs `version: %d` and `files`", name, Version)
	} else if err != nil {
		return nil, syntaxError(name, text, err)
	}
	if err := decoder.Decode(&extra); err == nil {
		return nil, fmt.Errorf("%s:%d: a manifest is one YAML document, but another starts here", name, extra.Line)
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxError(name, text, err)
	}
	p := &parser{name: name, place: place}
	manifest := p.manifest(document.Content[0])
	if p.err != nil {
		return nil, p.err
	}
	return manifest, nil
}

// syntaxError restates the library's complaint, adding the cause where YAML's
// own words do not give it.
func syntaxError(name string, text []byte, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 1
	if found := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(problem); found != nil {
		line, _ = strconv.Atoi(found[1])
		problem = found[2]
	} else if strings.Contains(problem, "UTF-8") {
		return fmt.Errorf("%s: %s; save the manifest as UTF-8", name, problem)
	}
	// The library names the line on which the enclosing value starts.
	for i, content := range bytes.Split(text, []byte("\n")) {
		content := string(content)
		switch {
		case i+2 >= line && i < line && strings.Contains(content, "\u00a0"):
			return fmt.Errorf("%s:%d: this line has a no-break space; YAML needs plain spaces", name, i+1)
		case i+1 < line:
		case strings.HasPrefix(strings.TrimLeft(content, " "), "\t") && (strings.Contains(problem, "tab") || strings.Contains(problem, "any token")):
			return fmt.Errorf("%s:%d: this line is indented with a tab; YAML needs spaces", name, i+1)
		case i+1 == line && strings.HasPrefix(content, "```"):
			return fmt.Errorf("%s:%d: this line is a Markdown fence; remove it", name, i+1)
		case strings.HasPrefix(problem, "did not find expected") && i < line+20 && unquotedBraces().MatchString(content):
			return fmt.Errorf("%s:%d: %s; put quotes around text with braces, as in \"{n=0..9}.jsonl\"", name, i+1, problem)
		}
	}
	return fmt.Errorf("%s:%d: %s", name, line, printable.String(problem))
}

// unquotedBraces matches a template or pattern where YAML takes a brace for a mapping.
var unquotedBraces = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^"'#]*(?:^|\s|[\[{][^"'#]*)\{[^\s:"']+\}`)
})

func (p *parser) manifest(node *yaml.Node) *Manifest {
	top := p.mapping(node, fmt.Sprintf("a manifest, which starts with `version: %d`", Version))
	// A newer manifest may have keys that are unknown here, so this comes first.
	if version := top.text("version"); version != "" && version != strconv.Itoa(Version) {
		p.failf(top.get("version"), "this dsfs reads manifests of version %d, not %q", Version, version)
	}
	manifest := &Manifest{Description: top.prose("description"), Hint: top.prose("hint")}
	if ref := top.text("index_store"); ref != "" {
		store, err := p.place.In(ref)
		p.check(top.get("index_store"), err)
		manifest.IndexStore = store.Folder
	}
	if ref := top.text("base"); ref != "" {
		var err error
		p.place, err = p.place.In(ref)
		p.check(top.get("base"), err)
	}
	manifest.Place = p.place
	node = top.get("files")
	top.finish("version", "files")
	if p.err != nil {
		return nil
	}
	files := p.mapping(node, "lines of `PATH: SOURCE` under `files`")
	if len(files.keys) == 0 {
		p.failf(node, "`files` is empty")
	}
	for _, key := range files.keys {
		manifest.Entries = append(manifest.Entries, p.entry(key, files.values[key.Value]))
	}
	return manifest
}

func (p *parser) entry(key, node *yaml.Node) Entry {
	template, err := pattern.ParseTemplate(key.Value)
	p.check(key, err)
	for _, level := range template {
		if name := level.Name(0); !naming.Showable(name) {
			p.failf(key, "%.40q cannot be a name: that takes 1 to %d bytes, and is not `..`", name, naming.MaxName)
		}
	}
	p.example = template.Example()
	p.used = map[string]bool{}
	entry := Entry{Line: key.Line, Path: template}
	entry.Source = p.source(node, role{table: tableNamed(key.Value), extra: func(m *mapping) {
		entry.Unlisted = m.flag("unlisted", false)
	}})
	for _, variable := range slices.Sorted(maps.Keys(p.example)) {
		if !p.used[variable] {
			p.failf(key, "the source never mentions {%s}, so all of these paths would be the same", variable)
		}
	}
	if entry.Unlisted && len(template) == 0 {
		p.failf(key, "the top folder cannot be unlisted")
	}
	return entry
}

package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/derive/members"
	"dsfs/internal/content/format"
	"dsfs/internal/content/views"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/dataset/catalog/odinsynth"
	"dsfs/internal/dataset/manifest"
)

// item gives what a manifest's source describes, where its path ends with the
// name shown. It makes no request.
func (s *scope) item(source manifest.Source, shown string, variables pattern.Variables) (made item, err error) {
	switch source := source.(type) {
	case manifest.Stored:
		text := variables.Fill(source.URL)
		location, err := s.place.Locate(text)
		if err != nil {
			return made, err
		}
		if source.As == "" {
			made = s.located(location, text)
		} else {
			made = s.show(format.Object{Name: variables.Fill(source.As), Pin: s.object(location.URL+location.Query, nil)})
		}
		if made.undecoded != nil && naming.Rare(shown) { // the path promises the stored bytes
			made.entry = *made.undecoded
		}
		return made, nil
	case manifest.Parts:
		made = s.show(s.joinedObject(source, variables))
		made.entry.Shard, made.raw.Shard = false, false
	case manifest.View:
		return s.view(source, shown, variables)
	case manifest.Concat:
		made.entry, err = s.concat(source, variables)
		made.entry.Name = shown
	case manifest.Subset:
		made.entry, err = s.subset(source, shown, variables)
	case manifest.Builtin:
		made.entry, err = s.builtin(variables.Fill(source.Path))
	case manifest.List:
		list, err := s.urlList(source, variables)
		return item{entry: tree.Entry{Dir: s.storedDir(list)}}, err
	default:
		made.entry.Name = shown
		made.entry.Open, err = s.derived(source, variables)
	}
	return made, err
}

// innerName stands in messages for a derived file that has no path.
const innerName = "the derived file"

// entry is item for a source inside another.
func (s *scope) entry(source manifest.Source, variables pattern.Variables) (tree.Entry, error) {
	made, err := s.item(source, innerName, variables)
	return made.entry, err
}

func (s *scope) view(source manifest.View, shown string, variables pattern.Variables) (item, error) {
	made, err := s.item(source.Input, shown, variables)
	if err != nil {
		return made, err
	}
	stack := variables.Fill(source.Stack)
	// One object has no folder that could show it as it is stored.
	if first, rest, _ := strings.Cut(strings.TrimLeft(stack, "/"), "/"); first == "@raw" && made.raw != nil {
		made.entry, stack = *made.raw, rest
	}
	entry, err := views.Apply(s.engine, made.entry, stack)
	return item{entry: entry}, err
}

func (s *scope) derived(source manifest.Source, variables pattern.Variables) (tree.Opener, error) {
	e := s.engine
	switch source := source.(type) {
	case manifest.ConcatMembers:
		source.Options.Glob = variables.Fill(source.Options.Glob)
		from, err := s.archive(source.Archive, variables)
		if err != nil {
			return nil, err
		}
		return members.Concat(e, from, source.Options), nil
	case manifest.Records:
		source.Options.Glob = variables.Fill(source.Options.Glob)
		from, err := s.archive(source.Archive, variables)
		if err != nil {
			return nil, err
		}
		return members.Records(e, from, source.Options), nil
	case manifest.CSV:
		input, err := s.file(source.Input, variables)
		return derive.CSV(e, input, source.Options), err
	case manifest.Filter:
		input, err := s.file(source.Input, variables)
		return derive.Filter(e, input, variables.Fill(source.Field), variables.Fill(source.Equals)), err
	case manifest.Mix:
		return s.mix(source, variables)
	case manifest.Command:
		program := derive.Program{Dir: s.workDir, Revision: variables.Fill(source.Revision), Allowed: s.allowCommands}
		for _, arg := range source.Args {
			program.Args = append(program.Args, variables.Fill(arg))
		}
		return derive.Command(e, program), nil
	case manifest.Odinsynth:
		from, err := s.archive(source.Archive, variables)
		if err != nil {
			return nil, err
		}
		specs, err := s.file(source.Specs, variables)
		return odinsynth.Join(e, from, specs, s.log), err
	}
	panic(fmt.Sprintf("dataset: unknown source %T", source))
}

// file opens a source that must be one file of text.
func (s *scope) file(source manifest.Source, variables pattern.Variables) (tree.Opener, error) {
	entry, err := s.textEntry(source, variables)
	return entry.Open, err
}

// textEntry is entry for a source that must be one file of text.
func (s *scope) textEntry(source manifest.Source, variables pattern.Variables) (tree.Entry, error) {
	made, err := s.item(source, innerName, variables)
	if err != nil {
		return tree.Entry{}, err
	}
	return made.asText()
}

// asText gives the item's entry, which must be one file of text.
func (made item) asText() (tree.Entry, error) {
	entry := made.entry
	if entry.Archive {
		return tree.Entry{}, errArchive(entry)
	}
	if entry.Open == nil {
		return tree.Entry{}, errors.New("one file is needed here, not a folder; put it under `concat`")
	}
	open := func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		if err := format.TextByName(entry.Name); err != nil {
			return nil, err
		}
		file, err := entry.Open(ctx, effort)
		if err == nil && effort >= tree.PerFile && made.raw != nil && made.raw.Name == entry.Name {
			// The first release took a small error page with no codec's suffix for data.
			// What it derived from one has an index, and so would never read it.
			_, err = file.Totals(ctx, tree.Listing, tree.WantAll)
		}
		return file, err
	}
	return tree.Entry{Name: entry.Name, Open: open, Corpus: entry.Corpus}, nil
}

func errArchive(entry tree.Entry) error {
	return fmt.Errorf("%q is an archive, not a file; use `concat_members` or `records`", entry.Name)
}

// archive is entry for a source that the manifest has shown to be an archive.
func (s *scope) archive(source manifest.Source, variables pattern.Variables) (*archive.Archive, error) {
	entry, err := s.entry(source, variables)
	from, ok := entry.Dir.(*archive.Archive)
	if err == nil && !ok {
		err = errors.New("an archive is needed here")
	}
	return from, err
}

func (s *scope) urlList(source manifest.List, variables pattern.Variables) (urlList, error) {
	location, err := s.place.Locate(variables.Fill(source.URL))
	url := location.URL + location.Query
	list := urlList{scope: s, address: url, base: manifest.PlaceOf(url)}
	if err == nil && source.Base != "" {
		list.base, err = s.place.In(variables.Fill(source.Base))
		list.base.Remote = !manifest.IsLocal(url)
	}
	return list, err
}

// builtin finds a path that a catalog manifest spells out.
func (s *scope) builtin(path string) (tree.Entry, error) {
	names := strings.FieldsFunc(path, isSlash)
	if len(names) == 0 || !slices.Contains(catalog.Names(), names[0]) {
		return tree.Entry{}, fmt.Errorf("catalog:%q is not in a built-in dataset (%s)", path, strings.Join(catalog.Names(), ", "))
	}
	s.locker.later(func(ctx context.Context) error { return s.locker.addBuiltin(ctx, s, path) })
	root, err := s.builtins[names[0]]()
	if err != nil {
		return tree.Entry{}, err
	}
	entry := tree.Entry{Dir: root.dir()}
	for _, name := range names[1:] {
		// Looking inside an archive or a stored folder would take a request.
		if _, stored := entry.Dir.(storedDir); entry.Dir != nil && !entry.Archive && !stored {
			if entry, err = entry.Dir.Lookup(context.Background(), name); err == nil {
				continue
			}
		}
		return tree.Entry{}, fmt.Errorf("%q is not among the paths that `dsfs catalog %s` shows", path, names[0])
	}
	return entry, nil
}

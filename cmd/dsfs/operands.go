package main

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dsfs/internal/base/naming"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/store"
)

// operands are what a command that takes SOURCE [PATH...] is to work on.
type operands struct{ sources, paths []string }

// parseOperands also accepts two forms that people type out of habit: a source
// with a path on its end, as in data/@lines=1/a.txt, and several sources from the
// shell, as in src/*.gz. What can be read as SOURCE PATH... is read that way.
func parseOperands(args []string) operands {
	if areAllSources(args) {
		return sideBySide(args)
	}
	source, inner := splitSource(args[0])
	if inner == "" {
		return operands{sources: args[:1], paths: args[1:]}
	}
	paths := []string{inner}
	for _, arg := range args[1:] {
		// As in `dsfs cat data/@lines=1/{a,b}.txt`, once the shell has expanded it.
		if itsSource, itsPath := splitSource(arg); itsSource == source && itsPath != "" {
			arg = itsPath
		}
		paths = append(paths, arg)
	}
	return operands{sources: []string{source}, paths: paths}
}

// areAllSources reports whether there are several arguments, each a URL or a local
// file or folder, and none of them could be a PATH in the first.
func areAllSources(args []string) bool {
	for _, arg := range args {
		if store.Scheme(arg) == "" && !existsLocally(arg) {
			return false
		}
	}
	isPathInFirst := pathTest(args[0])
	return len(args) > 1 && !slices.ContainsFunc(args[1:], isPathInFirst)
}

// pathTest gives a function that says whether an argument might be a PATH in a source.
func pathTest(source string) func(arg string) bool {
	names, known := topNames(source)
	return func(arg string) bool {
		top, _, _ := strings.Cut(path.Clean(arg), "/")
		switch {
		case store.Scheme(arg) != "":
			return false
		case top == ".", isViewName(top):
			return true
		case isManifest(source) && isManifest(arg):
			return false
		}
		return !known || names[top]
	}
}

// topNames gives the names at the top of a local file's or folder's tree.
func topNames(source string) (names map[string]bool, known bool) {
	info, err := os.Stat(source)
	if err != nil || isManifest(source) || isBuiltIn(source) {
		return nil, false
	}
	stored := []string{filepath.Base(source)}
	if info.IsDir() {
		entries, _ := os.ReadDir(source) // reading the source will report a failure
		stored = nil
		for _, entry := range entries {
			stored = append(stored, entry.Name())
		}
	}
	names = map[string]bool{}
	for _, name := range stored {
		names[shownName(name)] = true
		if info.IsDir() {
			names[name] = true
		}
	}
	return names, true
}

// sideBySide puts each source in a folder that is named after its own, so that
// files are shown much as they were typed, and in that order. If that would mix
// two sources, they are numbered as well.
func sideBySide(args []string) operands {
	o := placeSources(args, false)
	if overlap(o.paths) {
		return placeSources(args, true)
	}
	return o
}

func placeSources(args []string, numbered bool) operands {
	var o operands
	for i, arg := range args {
		location := arg
		if store.Scheme(arg) != "" {
			address, _ := store.CutQuery(arg)
			_, hostAndPath, _ := strings.Cut(address, "://")
			_, location, _ = strings.Cut(hostAndPath, "/")
		} else if !filepath.IsAbs(arg) {
			arg = "./" + arg
		}
		name := ""
		if isOneObject(arg) {
			location = path.Dir(location)
			name = shownName(store.Base(arg))
		}
		// Cleaning drops a leading "..". An equals sign would end the NAME.
		folder := strings.ReplaceAll(path.Clean("/" + location)[1:], "=", "_")
		if numbered {
			folder = path.Join(strconv.Itoa(i+1), folder)
		}
		if folder != "" {
			arg = folder + "=" + arg
		}
		o.sources = append(o.sources, arg)
		o.paths = append(o.paths, path.Join(".", folder, name))
	}
	return o
}

// overlap reports whether one of the paths is another, or lies beneath it.
func overlap(paths []string) bool {
	taken := map[string]bool{}
	for _, p := range paths {
		if taken[p] {
			return true
		}
		taken[p] = true
	}
	for _, p := range paths {
		for p != "." {
			p = path.Dir(p)
			if taken[p] {
				return true
			}
		}
	}
	return false
}

// isOneObject goes by the name alone for a URL.
func isOneObject(source string) bool {
	if isManifest(source) {
		return false
	}
	if store.Scheme(source) == "" {
		info, err := os.Stat(source)
		return err != nil || !info.IsDir()
	}
	address, _ := store.CutQuery(source)
	if strings.ContainsAny(address, "*{") || strings.HasSuffix(address, "/") {
		return false
	}
	return store.IsWeb(source) || path.Ext(address) != ""
}

// splitSource takes a path off the end of a source. inner is empty if it has none.
func splitSource(arg string) (source, inner string) {
	if existsLocally(arg) {
		return arg, ""
	}
	parts := strings.Split(arg, "/")
	if len(parts) > 1 && isBuiltIn(parts[0]) && !existsLocally(parts[0]) {
		return parts[0], arg
	}
	for i := 1; i < len(parts); i++ {
		source = strings.Join(parts[:i], "/")
		inner = strings.Join(parts[i:], "/")
		if !startsPath(source, parts[i]) {
			continue
		}
		if _, kind := naming.Split(parts[i-1]); kind.Archive() && isOneObject(source) {
			inner = shownName(store.Base(source)) + "/" + inner
		}
		if isBuiltIn(source) {
			source = "./" + source
		}
		return source, inner
	}
	return arg, ""
}

// startsPath reports whether next is a name in the tree of source, and not more of
// the source's own name.
func startsPath(source, next string) bool {
	if source == "" || next == "" || strings.Contains(source, "?") {
		return false
	}
	if store.Scheme(source) != "" {
		if store.IsWeb(source) {
			// Beneath a folder the view may be the server's, as under dsfs serve.
			_, kind := naming.Split(store.Base(source))
			isStored := kind != naming.Plain && strings.Count(source, "/") > 2
			return isStored && isViewName(next)
		}
		return isViewName(next)
	}
	info, err := os.Stat(source)
	if err != nil || existsLocally(source+"/"+next) {
		return false
	}
	if !info.IsDir() || isViewName(next) {
		return true
	}
	names, _ := topNames(source + "/")
	return names[next]
}

// shownName gives the name under which an object is shown when it is alone.
func shownName(stored string) string {
	name, _ := naming.Split(stored)
	return name
}

func existsLocally(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func isBuiltIn(source string) bool { return slices.Contains(catalog.Names(), source) }

func isManifest(source string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".lock"}, strings.ToLower(path.Ext(source)))
}

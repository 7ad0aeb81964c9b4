// Package walk turns the PATH arguments of a command into files.
//
// A PATH is a path as it would be under the mount point, or a glob. Files come
// in argument order, then name order, one at a time: no listing is held here.
//
// It agrees with the tools that people would run on a mount. As in a shell, a
// wildcard does not match a leading dot, and a link that a PATH names or matches
// is followed. As with find, links met beneath a folder are not, so that a walk
// meets each file once and cannot loop. What is not data (see package datafiles)
// is skipped beneath a folder and by a leading wildcard.
package walk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/vfs"
)

// Item is a file that was found, or a failure to find one.
type Item struct {
	Path  string
	Entry tree.Entry
	Err   error
}

// Archives says which archives a walk enters. Listing one may fetch all of it.
// One that is not entered becomes an Item itself.
type Archives int

// The choices.
const (
	EnterAll   Archives = iota
	EnterNamed          // those that a PATH spells out
	EnterNone
)

// Walk says what to find.
type Walk struct {
	Root     tree.Dir
	Prefix   string   // the path of Root, if it is not the top
	Paths    []string // none means everything
	Archives Archives
	Links    bool // links beneath a folder become Items
	Ignored  bool // so does what is not data
	// Tables lets the walk into Delta tables and their kin, whose files must not be
	// joined or counted.
	Tables bool
	// LeftOut, if not nil, is told of each file or folder that is skipped as not data.
	LeftOut func(path string)
	// Keep, if not nil, chooses among the Items by their number, counted from 0.
	// Failures have no number and are always kept.
	Keep func(n int64) bool
}

// Items yields what the walk finds. It goes on after a failure.
func (w Walk) Items(ctx context.Context) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		paths := w.Paths
		if len(paths) == 0 {
			paths = []string{"."}
		}
		v := &visitor{Walk: w, ctx: ctx, yield: yield}
		for _, typed := range paths {
			if !v.argument(typed) {
				return
			}
		}
	}
}

// visitor is one run of a Walk. Its methods report whether to go on.
type visitor struct {
	Walk
	ctx   context.Context
	yield func(Item) bool
	count int64
	// skipped is the last name that was left out as not data.
	skipped string
	// emitted holds paths while two branches of a glob may lead to one file.
	emitted map[string]bool
}

func (v *visitor) argument(typed string) bool {
	parts := split(typed)
	at := &place{path: v.Prefix, Node: vfs.New(v.Root, vfs.Options{}).Root()}
	// Names that exist are taken as they are, even if they look like patterns.
	for len(parts) > 0 {
		next, err := at.child(v.ctx, parts[0])
		if errors.Is(err, fs.ErrNotExist) {
			rest := asPattern(parts)
			if strings.HasSuffix(typed, "/") {
				rest += "/"
			}
			glob, bad := pattern.Parse(rest)
			if bad != nil {
				return v.fail(typed, bad)
			}
			if glob.Fixed == "" {
				return v.glob(at, rest, glob.Branches)
			}
		}
		if err == nil {
			next, err = next.follow(v.ctx)
		}
		if err != nil {
			return v.fail(path.Join(at.path, parts[0]), err)
		}
		at = next
		parts = parts[1:]
	}
	if err := v.refuseTablesAbove(at); err != nil {
		return v.fail(at.path, err)
	}
	before := v.count
	v.skipped = ""
	if !v.beneath(at, true) {
		return false
	}
	if v.count == before && v.skipped != "" {
		return v.fail(at.path, fmt.Errorf("it holds only hidden files or other tools' files, such as %q; name them to read them", v.skipped))
	}
	return true
}

// asPattern joins names. In the arguments of a view, only braces are special.
func asPattern(names []string) string {
	escaped := slices.Clone(names)
	for i, name := range names {
		end := strings.IndexAny(name, "=_*?[")
		hasValue := end > 0 && strings.ContainsRune("=_", rune(name[end]))
		if name[0] == '@' && hasValue {
			escaped[i] = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
		}
	}
	return strings.Join(escaped, "/")
}

// beneath emits a file, or all the files beneath a folder.
func (v *visitor) beneath(at *place, named bool) bool {
	if !v.enters(at.Entry, named) {
		return v.emit(at.path, at.Entry)
	}
	files := datafiles.Walk{
		Enter:      func(_ string, folder tree.Entry) bool { return v.enters(folder, false) },
		Everything: v.Ignored,
		Tables:     v.Tables,
	}
	for found := range files.Beneath(v.ctx, at.Entry.Dir) {
		name := path.Join(at.path, found.Path)
		more := true
		switch {
		case found.Err != nil:
			more = v.fail(name, found.Err)
		case found.LeftOut:
			v.leaveOut(name)
		default:
			more = v.emit(name, found.Entry)
		}
		if !more {
			return false
		}
	}
	return true
}

// enters reports whether an entry is a folder to go into. named says that a PATH spells it out.
func (v *visitor) enters(entry tree.Entry, named bool) bool {
	switch {
	case !entry.Archive:
		return entry.Dir != nil
	case v.Archives == EnterNamed:
		return named
	}
	return v.Archives == EnterAll
}

func (v *visitor) leaveOut(name string) {
	v.skipped = path.Base(name)
	if v.LeftOut != nil {
		v.LeftOut(name)
	}
}

func (v *visitor) refusesTables() bool { return !v.Tables && !v.Ignored }

// refuseTablesAbove gives an error if at is a folder inside a table, such as a partition.
func (v *visitor) refuseTablesAbove(at *place) error {
	if !v.refusesTables() || at.Entry.Dir == nil {
		return nil
	}
	var above *datafiles.Ancestor
	for node := at.Node; node.Parent != nil; node = node.Parent {
		// A view shows its parent's folders again, so it is checked in its parent's place.
		if !strings.HasPrefix(node.Entry.Name, "@") {
			above = &datafiles.Ancestor{Dir: node.Parent.Entry.Dir, Child: node.Entry.Name, Parent: above}
		}
	}
	return above.RefuseTables(v.ctx)
}

func (v *visitor) emit(name string, entry tree.Entry) bool {
	if v.ctx.Err() != nil {
		return false
	}
	if entry.Link != "" && !v.Links {
		return true
	}
	if v.emitted[name] {
		return true
	}
	if v.emitted != nil {
		v.emitted[name] = true
	}
	v.count++
	if v.Keep != nil && !v.Keep(v.count-1) {
		return true
	}
	return v.yield(Item{Path: name, Entry: entry})
}

func (v *visitor) fail(name string, err error) bool {
	return v.ctx.Err() == nil && v.yield(Item{Path: path.Clean(name), Err: err})
}

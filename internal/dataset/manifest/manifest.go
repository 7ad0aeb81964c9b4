// Package manifest reads the YAML files that describe datasets, and the URL
// lists that they refer to.
//
// A manifest maps paths to sources. A Source is stored data, or one way to
// derive a file from other Sources. There are no expressions and no conditions:
// a rule that only one dataset needs is a named transform, written in Go.
//
// Parsing is strict and makes no request. A manifest cannot hold headers or
// read the environment, so it has no way to direct a credential, and one that
// came over the network cannot name local files.
package manifest

import (
	"dsfs/internal/base/pattern"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/derive/members"
	"dsfs/internal/content/derive/mix"
	"dsfs/internal/content/derive/subset"
	"dsfs/internal/content/rows"
)

// Version is the version of the format that this package reads.
const Version = 1

// Limits on a manifest.
const (
	MaxSize    = 4 << 20  // bytes of YAML
	MaxAliased = 64 << 20 // bytes, with every alias written out
	MaxDepth   = 8        // sources inside sources
)

// Manifest describes a tree of files.
type Manifest struct {
	Description string
	// Hint is added to errors in finding the manifest's objects.
	Hint string
	// IndexStore is a resolved URL, or empty.
	IndexStore string
	// Place resolves the URLs in Entries.
	Place   Place
	Entries []Entry
}

// Entry is what appears at a path, or at each path of a template. The strings
// in its Source may mention the template's variables.
type Entry struct {
	Line     int
	Path     pattern.Template
	Unlisted bool
	Source   Source
}

// Source is one of the types below.
type Source interface{ source() }

// Stored is an object, a folder or a pattern.
type Stored struct {
	URL string
	// As, if not empty, stands for one object's stored name.
	As string
}

// Parts is the volumes of one object, end to end. Each URL may be a pattern.
type Parts struct {
	URLs []string
	// As is the whole object's stored name.
	As string
}

// View is a source seen through a stack of views.
type View struct {
	Input Source
	Stack string
}

// Builtin is a path in the catalog, such as "pile/europarl/train.jsonl".
type Builtin struct{ Path string }

// List is the objects that a text file names. Base may be empty.
type List struct{ URL, Base string }

// Concat is files end to end. A part that is a folder stands for all its files.
type Concat struct {
	Parts   []Source
	Options rows.JoinOptions
}

// ConcatMembers is an archive's members end to end.
type ConcatMembers struct {
	Archive Source
	Options members.ConcatOptions
}

// Records is one record for each member of an archive.
type Records struct {
	Archive Source
	Options members.RecordOptions
}

// CSV is one record for each row of a table.
type CSV struct {
	Input   Source
	Options derive.CSVOptions
}

// Filter is the JSON lines whose field has a given value.
type Filter struct {
	Input         Source
	Field, Equals string
}

// Mix is rows drawn from several files.
type Mix struct {
	Inputs  []Source
	Options mix.Options
	Table   rows.JoinOptions
}

// Subset is the rows of a file that a list of numbers keeps or drops.
type Subset struct {
	Input Source
	List  Source
	Mode  subset.Mode
	Table rows.JoinOptions
}

// Command is the output of a program.
type Command struct {
	Args     []string
	Revision string
}

// Odinsynth is that dataset's join of TSV members with a table of specs.
type Odinsynth struct {
	Archive Source
	Specs   Source
}

func (Stored) source()        {}
func (Parts) source()         {}
func (View) source()          {}
func (Builtin) source()       {}
func (List) source()          {}
func (Concat) source()        {}
func (ConcatMembers) source() {}
func (Records) source()       {}
func (CSV) source()           {}
func (Filter) source()        {}
func (Mix) source()           {}
func (Subset) source()        {}
func (Command) source()       {}
func (Odinsynth) source()     {}

// Package tree defines the files and folders that dsfs shows.
//
// An Entry is only a name: making one costs nothing and pins nothing. Opening it
// gives a File, which is pinned to one version of every object behind it, for
// good. After a fault.Fatal error that File is dead, and opening the Entry
// again gives a new one. Files need no closing, and all of these are safe for
// concurrent use. Cancelling a context ends that caller's wait, never work
// that others share.
package tree

import (
	"context"
	"iter"
)

// Opener pins a file. It may ask stores for versions, and build a table that
// it needs. With Wait it may fetch the start of the content too. Opening again
// is cheap and gives the same content, until a store says that the version is
// gone. Where it would cost more than effort, the error is fault.ErrWouldWait.
type Opener func(ctx context.Context, effort Effort) (File, error)

// Pinner is an Opener of stored bytes.
type Pinner func(ctx context.Context, effort Effort) (Bytes, error)

// Entry is a name in a folder. Exactly one of Dir, Open and Link is set.
type Entry struct {
	Name string
	Dir  Dir
	Open Opener
	// Link is the target of a symbolic link: relative, and inside its archive.
	Link string
	// Archive marks a Dir that is one stored archive, and so costly to list.
	Archive bool
	// Shard marks a file that comes from one stored object, and so may be opened
	// and read before anyone asks. A command or a file made of many is not one.
	Shard bool
	// Stream marks a file for which no stat should wait, as under @stream.
	Stream bool
	// Named marks what the user spelled out, on a command line, in braces or in a
	// manifest. It is data, whatever its name.
	Named bool
	// RenamedFrom is the name that the file had before any view gave it another.
	RenamedFrom string
	// Corpus is set on a file that @join made, and on the views of that file.
	Corpus *Corpus
}

// Dir is a folder. Its methods wait for their answers.
type Dir interface {
	// Lookup finds a name, listed or not, or gives io/fs.ErrNotExist.
	Lookup(ctx context.Context, name string) (Entry, error)
	// List yields the listed entries in byte order of their names. An error
	// ends the sequence; a listing is never silently short.
	List(ctx context.Context) iter.Seq2[Entry, error]
}

// RawDir is a Dir that can also show its objects as they are stored.
type RawDir interface {
	Dir
	// Raw gives the same folder with stored names and stored bytes, at every
	// depth and at no cost.
	Raw() Dir
}

// Package runs gives the old names of what has moved to packages concat and rows.
package runs

import (
	"context"
	"fmt"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/format"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
)

type (
	Range      = concat.Range
	Writer     = concat.Writer
	WriterFunc = concat.WriterFunc
	Part       = rows.Part
)

const (
	MaxParts     = concat.MaxParts
	WriterMemory = concat.WriterMemory
)

var (
	All           = concat.All
	ErrParts      = concat.ErrParts
	ErrCheckpoint = concat.ErrCheckpoint
	Slice         = concat.Slice
	Seek          = concat.Seek
	SizeOf        = concat.SizeOf
	Sequence      = concat.Sequence
	Defer         = concat.Defer
	Add           = concat.Add
	Multiply      = concat.Multiply
	Split         = concat.Split
	PartOf        = concat.PartOf
	InParallel    = concat.InParallel
	NewWriter     = concat.NewWriter
	ProducedInfo  = concat.ProducedInfo
	Blame         = concat.Blame
	IsJoin        = rows.IsJoin
	Parts         = rows.Parts
)

type JoinOptions struct {
	Header    bool
	Delimiter byte
}

func OptionsFor(name string) JoinOptions {
	t := filetype.ByName(name)
	return JoinOptions{t.IsTable(), t.Delimiter}
}

func (o JoinOptions) String() string {
	if !o.Header {
		return "lines"
	}
	return fmt.Sprintf("header %q", o.Delimiter)
}

func Join(w engine.Workspace, files []tree.Entry, o JoinOptions, _ bool) tree.Opener {
	options := rows.JoinOptions{Header: rows.NoHeader, Delimiter: o.Delimiter}
	if o.Header {
		options.Header = rows.WithHeader
	}
	return rows.Join(w, files, options)
}

func CheckText(ctx context.Context, name string, f tree.File) error {
	if IsJoin(f) {
		return nil
	}
	return format.CheckText(ctx, name, f)
}

func WithHeader(head, body tree.File) tree.File { return concat.WithTop(head, 1, body) }

func MapParts(f tree.File, _ string, change func(tree.File) tree.File) tree.File { return change(f) }

type Headed interface{ Header() tree.File }

// Package runs gives the old names of what has moved to packages concat and rows.
package runs

import (
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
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

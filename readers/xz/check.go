package xz

import (
	"crypto/sha256"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"slices"
)

// checkID names the checksum that follows each block of a stream.
type checkID uint8

type check struct {
	size     int
	new      func() hash.Hash // nil for none
	reversed bool             // xz stores CRCs low byte first, and Go sums them high byte first
}

var crc64Table = crc64.MakeTable(crc64.ECMA)

var checks = map[checkID]check{
	0x0: {},
	0x1: {crc32.Size, func() hash.Hash { return crc32.NewIEEE() }, true},
	0x4: {crc64.Size, func() hash.Hash { return crc64.New(crc64Table) }, true},
	0xa: {sha256.Size, sha256.New, false},
}

// stored returns h's sum as the file has it.
func (c check) stored(h hash.Hash) []byte {
	sum := h.Sum(nil)
	if c.reversed {
		slices.Reverse(sum)
	}
	return sum
}

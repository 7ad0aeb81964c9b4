package archive

import (
	"encoding/binary"
	"math"

	"dsfs/internal/base/table"
	"dsfs/internal/content/format"
	"dsfs/readers/zip"
)

type nodeKind byte

const (
	fileNode nodeKind = iota
	folderNode
	symlinkNode
	hardLinkNode // only while the table is built
)

// The bits of a node's first byte.
const (
	kindMask      = 3
	plainBit      = 1 << 2
	sparseBit     = 1 << 3
	inStreamBit   = 1 << 4
	zipBit        = 1 << 5
	encryptedBit  = 1 << 6
	unlistedBit   = 1 << 7
	largestNumber = math.MaxInt64 / 2 // so that an offset plus a size cannot overflow
)

// node is a value in the member table.
type node struct {
	kind nodeKind
	// name is the stored name, if that is not simply the shown one, after a
	// slash that tells an empty name from none.
	name string
	link string

	at       int64 // the member's position
	data     int64 // in a tar, the offset of its bytes
	size     int64
	modTime  int64
	plain    bool // its first bytes are known to be no codec's, and no pointer's
	sparse   bool
	inStream bool // it is in a compressed tar
	unlisted bool // it is the stored bytes of a member with a rare suffix
	zip      zip.Content
}

// storedName gives the stored name of a node that is shown as shown.
func (n *node) storedName(shown string) string {
	if n.name == "" {
		return shown
	}
	return n.name[1:]
}

func (n *node) isZip() bool { return n.zip != zip.Content{} }

// passesThrough reports whether the member needs no decoding, nor a look to find that out.
func (n *node) passesThrough(o format.Object) bool {
	if !n.plain {
		return false
	}
	return n.size == 0 || !o.NeedsLook()
}

// value is the node's value under a name. The key that starts a folder has none.
func (n *node) value(name string) []byte {
	if name == "" {
		return nil
	}
	return n.appendTo(nil)
}

func (n *node) appendTo(to []byte) []byte {
	isZip := n.isZip()
	flags := byte(n.kind) |
		bit(n.plain, plainBit) |
		bit(n.sparse, sparseBit) |
		bit(n.inStream, inStreamBit) |
		bit(isZip, zipBit) |
		bit(n.zip.Encrypted, encryptedBit) |
		bit(n.unlisted, unlistedBit)
	to = append(to, flags)
	numbers := []int64{n.at, n.size, n.modTime, max(n.data-n.at, 0)}
	if isZip {
		numbers = []int64{n.at, n.size, n.modTime, n.zip.Header, n.zip.Stored, int64(n.zip.CRC), int64(n.zip.Method)}
	}
	for _, number := range numbers {
		to = binary.AppendVarint(to, number)
	}
	to = binary.AppendVarint(to, int64(len(n.name)))
	to = append(to, n.name...)
	return append(to, n.link...)
}

func bit(set bool, value byte) byte {
	if set {
		return value
	}
	return 0
}

func parseNode(value []byte) (node, error) {
	if len(value) == 0 {
		return node{}, table.ErrDamaged
	}
	flags := value[0]
	rest := value[1:]
	valid := true
	next := func(least, most int64) int64 {
		number, size := binary.Varint(rest)
		if size <= 0 || number < least || number > most {
			valid = false
			return 0
		}
		rest = rest[size:]
		return number
	}
	n := node{
		kind:     nodeKind(flags & kindMask),
		plain:    flags&plainBit != 0,
		sparse:   flags&sparseBit != 0,
		inStream: flags&inStreamBit != 0,
		unlisted: flags&unlistedBit != 0,
	}
	n.at = next(0, largestNumber)
	n.size = next(zip.UnknownSize, math.MaxInt64)
	n.modTime = next(math.MinInt64, math.MaxInt64)
	if flags&zipBit != 0 {
		n.zip = zip.Content{Size: n.size, Encrypted: flags&encryptedBit != 0}
		n.zip.Header = next(0, largestNumber)
		n.zip.Stored = next(0, largestNumber)
		n.zip.CRC = uint32(next(0, math.MaxUint32))
		n.zip.Method = uint16(next(0, math.MaxUint16))
	} else {
		n.data = n.at + next(0, largestNumber-n.at)
		tooLarge := !n.sparse && n.size > largestNumber
		if n.size < 0 || tooLarge {
			valid = false
		}
	}
	nameSize := int(next(0, maxPath+2))
	if !valid || nameSize > len(rest) {
		return node{}, table.ErrDamaged
	}
	n.name = string(rest[:nameSize])
	n.link = string(rest[nameSize:])
	return n, nil
}

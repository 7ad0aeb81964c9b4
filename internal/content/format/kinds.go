package format

import (
	"path"

	"dsfs/internal/base/filetype"
)

// kind is the format of binary content. A nil *kind stands for text.
type kind = filetype.Type

func suffixOf(name string) string { return filetype.Lower(path.Ext(name)) }

// typeOf gives the format that a name's last suffix stands for.
func typeOf(name string) *filetype.Type { return filetype.BySuffix(path.Ext(name)) }

// isPacked reports whether content of this kind is still to be unpacked.
func isPacked(k *kind) bool {
	return k != nil && (k.Class == filetype.Compressed || k.Class == filetype.Unsupported)
}

// Package naming decides the name under which something stored is shown.
//
// A stored name is one path element of an object or an archive member; a
// folder's ends with a slash. It wants to be shown without that slash, or
// without its compression or archive suffix. Where several want one name, or
// a filesystem could not show it, Folder gives each a distinct one, so that
// names never merge or vanish. Only names are looked at, never content.
package naming

import (
	"slices"
	"strings"
	"sync"

	"dsfs/internal/base/filetype"
)

// Kind is what a stored name says about its content.
type Kind int

// The kinds of stored name.
const (
	Plain         Kind = iota // no suffix that dsfs knows
	Directory                 // ends with a slash
	Compressed                // .gz, .zst, ...
	Tar                       // .tar
	CompressedTar             // .tar.gz, .tgz, ...
	Zip                       // .zip
)

// Archive reports whether content of this kind is shown as a folder of members.
func (k Kind) Archive() bool { return k == Tar || k == CompressedTar || k == Zip }

// suffixes holds every common suffix, in lower case.
var suffixes = func() map[string]Kind {
	known := map[string]Kind{".tar": Tar, ".zip": Zip}
	for _, codec := range filetype.Codecs() {
		if codec.Rare {
			continue
		}
		for _, suffix := range codec.Suffixes {
			known[suffix] = Compressed
			known[".tar"+suffix] = CompressedTar
		}
		for _, suffix := range codec.TarSuffixes {
			known[suffix] = CompressedTar
		}
	}
	return known
}()

// Split gives the name that stored wants to be shown under, and its kind.
// Suffixes count in any letter case. A name that is all suffix, such as
// ".gz", is a hidden file with none.
func Split(stored string) (wanted string, kind Kind) {
	wanted, kind = splitCommon(stored)
	if kind == Plain {
		return splitRare(stored)
	}
	return wanted, kind
}

// splitCommon is Split for the suffixes that Show drops.
func splitCommon(stored string) (wanted string, kind Kind) {
	if name, ok := strings.CutSuffix(stored, "/"); ok {
		return name, Directory
	}
	wanted = stored
	dot := len(stored)
	for range 2 { // the longest suffixes have two dots
		dot = strings.LastIndexByte(stored[:dot], '.')
		if dot <= 0 {
			break
		}
		longer, ok := suffixes[filetype.Lower(stored[dot:])]
		if !ok {
			break
		}
		wanted = stored[:dot]
		kind = longer
	}
	return wanted, kind
}

// spellings lists every suffix in every letter case, in byte order.
var spellings = sync.OnceValue(func() []string {
	var all []string
	for suffix := range suffixes {
		forms := []string{suffix}
		for i := range len(suffix) {
			if upper := strings.ToUpper(suffix[i : i+1]); upper[0] != suffix[i] {
				for _, form := range forms {
					forms = append(forms, form[:i]+upper+form[i+1:])
				}
			}
		}
		all = append(all, forms...)
	}
	slices.Sort(all)
	return all
})

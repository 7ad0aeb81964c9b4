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
	for _, suffix := range []string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".bzip2", ".xz", ".lz4"} {
		known[suffix] = Compressed
		known[".tar"+suffix] = CompressedTar
	}
	for _, suffix := range []string{".tgz", ".tzst", ".tbz", ".tbz2", ".tb2", ".txz", ".tlz4"} {
		known[suffix] = CompressedTar
	}
	return known
}()

// Split gives the name that stored wants to be shown under, and its kind.
// Suffixes count in any letter case. A name that is all suffix, such as
// ".gz", is a hidden file with none.
func Split(stored string) (wanted string, kind Kind) {
	if wanted, kind = splitCommon(stored); kind == Plain {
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
		if dot = strings.LastIndexByte(stored[:dot], '.'); dot <= 0 {
			break
		}
		longer, ok := suffixes[lowerASCII(stored[dot:])]
		if !ok {
			break
		}
		wanted, kind = stored[:dot], longer
	}
	return wanted, kind
}

// lowerASCII leaves other scripts alone, since their case rules change
// between Unicode versions and shown names must not.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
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

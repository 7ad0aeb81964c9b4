package naming

import (
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/filetype"
)

// rareSuffixes are the suffixes of the less common codecs, as they are spelled.
// A file with one is listed under the name that Decoded gives. The name that Show
// gives stays reserved for it, since links in stored tables of members lead there.
var rareSuffixes = func() []string {
	var all []string
	for _, codec := range filetype.Codecs() {
		if !codec.Rare {
			continue
		}
		for _, suffix := range codec.Suffixes {
			all = append(all, suffix, ".tar"+suffix, strings.ToUpper(suffix), strings.ToUpper(".tar"+suffix))
		}
	}
	slices.SortStableFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
}()

// Text reports whether a name's suffix says that it holds lines of text.
func Text(name string) bool { return filetype.BySuffix(path.Ext(name)).Class == filetype.Text }

// Rare reports whether stored has the suffix of a less common codec.
func Rare(stored string) bool {
	_, kind := splitRare(stored)
	return kind != Plain
}

func splitRare(stored string) (wanted string, kind Kind) {
	last := path.Ext(stored)
	if !slices.Contains(rareSuffixes, last) {
		return stored, Plain
	}
	for _, suffix := range rareSuffixes {
		wanted, ok := strings.CutSuffix(stored, suffix)
		switch {
		case !ok || wanted == "":
		case suffix != last:
			return wanted, CompressedTar
		case Text(wanted) || !mayBeLanguage(last):
			return wanted, Compressed
		}
	}
	return stored, Plain
}

// mayBeLanguage reports whether a suffix may name a language or a country, as
// that of "train.br" does.
func mayBeLanguage(suffix string) bool { return len(suffix) == 3 && filetype.Lower(suffix) != ".lz" }

// Decoded gives the name for the decoded content of stored, which is in f, if
// it has a rare suffix. That is never a name that Show gives. It is the name
// without the suffix or, if that is taken, with a tilde before it.
func (f Folder) Decoded(stored string) (name string, ok bool) {
	wanted, kind := splitRare(stored)
	if kind == Plain {
		return "", false
	}
	if _, taken := f.Find(wanted); !taken && Showable(wanted) && f.rareOwner(wanted) == stored {
		return wanted, true
	}
	name = wanted + "~" + stored[len(wanted)+1:]
	_, taken := f.Find(name)
	return name, !taken && Showable(name) && f.rareOwner(name) == ""
}

// rareOwner gives the first stored name with a rare suffix that wants a name, or "".
func (f Folder) rareOwner(wanted string) string {
	for _, suffix := range rareSuffixes {
		if name, _ := splitRare(wanted + suffix); name == wanted && f.has(wanted+suffix) {
			return wanted + suffix
		}
	}
	return ""
}

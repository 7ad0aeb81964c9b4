package naming

import (
	"regexp"
	"strings"
	"sync"

	"dsfs/internal/base/filetype"
)

// volumeSuffix matches what split, 7-Zip and their users put after a name. A long
// number counts only as split pads or widens it, so that a year does not.
var volumeSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?)(?:\.\d|[._-]?(?:\d{2,3}|[09]\d{3,4})|[._-]a{1,2}[a-z]|[._-](?:part|split)[._-]?(?:\d+(?:-?of-?\d+)?|[a-z]{2,3}))$`)
})

// Volume reports whether stored is named like one volume of a compressed file or
// an archive that was cut up, such as "data.tar.gz.00", and gives the name of the whole.
func Volume(stored string) (whole string, ok bool) {
	// Asked of every member of an archive, so most names are ruled out quickly.
	_, suffixes, _ := strings.Cut(stored, ".")
	mayBePacked := strings.ContainsAny(suffixes, "zZ") || strings.Contains(filetype.Lower(suffixes), "tar")
	if !mayBePacked || Text(stored) {
		return "", false
	}
	found := volumeSuffix().FindStringSubmatch(stored)
	if found == nil {
		return "", false
	}
	_, kind := Split(found[1])
	if len(stored) == len(found[1])+len(".1") && stored[len(found[1])] == '.' {
		// wget and logrotate number whole files so. Only a codec tells those from volumes.
		return found[1], kind == Compressed || kind == CompressedTar
	}
	return found[1], kind != Plain
}

package naming

import (
	"regexp"
	"strings"
	"sync"
)

// pieceSuffix matches what split, 7-Zip and their users put after a name. One
// digit is left out, as wget and logrotate number whole files that way.
var pieceSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?)(?:[._-]?\d{2,5}|[._-]a{1,2}[a-z]|[._-](?:part|split)[._-]?(?:\d+(?:-?of-?\d+)?|[a-z]{2,3}))$`)
})

// Piece reports whether stored is named like one piece of a compressed file or
// an archive that was cut up, such as "data.tar.gz.00", and gives the name of the whole.
func Piece(stored string) (whole string, ok bool) {
	// Asked of every member of an archive, so most names are ruled out quickly.
	if _, rest, _ := strings.Cut(stored, "."); Text(stored) || !strings.ContainsAny(rest, "zZ") && !strings.Contains(lowerASCII(rest), "tar") {
		return "", false
	}
	found := pieceSuffix().FindStringSubmatch(stored)
	if found == nil {
		return "", false
	}
	_, kind := Split(found[1])
	return found[1], kind != Plain
}

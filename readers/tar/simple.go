package tar

import (
	"archive/tar"
	"bytes"
	"time"
)

// More fields of a header block.
const (
	nameSize      = 100
	timeField     = 136
	checksumField = 148
	checksumSize  = 8
	magicField    = 257
	prefixField   = 345
	prefixSize    = 155
)

// simple parses the header of a regular file that needs no extension, in the
// ustar or GNU format. Nearly every header of a large archive is one, and the
// standard library takes longer over each than gzip does over a small member.
// Anything else, damage included, is left to that library.
func simple(block []byte, off int64) (Member, bool) {
	magic := string(block[magicField:][:8])
	prefix := cString(block[prefixField:][:prefixSize])
	ustar := magic == "ustar\x0000" && block[blockSize-4] == 0 // star marks its own variant there
	gnu := magic == "ustar  \x00" && len(prefix) == 0 && block[prefixField+numberSize] == 0
	knownFormat := ustar || gnu
	if !knownFormat || block[typeField] != tar.TypeReg {
		return Member{}, false
	}
	var sum int64
	for _, b := range block {
		sum += int64(b)
	}
	for _, b := range block[checksumField:][:checksumSize] {
		sum += ' ' - int64(b)
	}
	name := cString(block[:nameSize])
	size := octal(block[sizeField:][:numberSize])
	seconds := octal(block[timeField:][:numberSize])
	sound := octal(block[checksumField:][:checksumSize]) == sum && size >= 0 && seconds >= 0
	namesFile := len(name) > 0 && name[len(name)-1] != '/'
	if !sound || !namesFile {
		return Member{}, false
	}
	m := Member{Kind: File, Name: string(name), ModTime: time.Unix(seconds, 0), Size: size, Data: off + blockSize}
	if len(prefix) > 0 {
		m.Name = string(prefix) + "/" + m.Name
	}
	m.Next = padded(m.Data + size)
	return m, true
}

func cString(field []byte) []byte {
	text, _, _ := bytes.Cut(field, []byte{0})
	return text
}

// octal parses a header's number, or gives -1.
func octal(field []byte) (n int64) {
	for _, digit := range cString(bytes.Trim(field, " \x00")) {
		if digit < '0' || digit > '7' {
			return -1
		}
		n = n<<3 | int64(digit-'0')
	}
	return n
}

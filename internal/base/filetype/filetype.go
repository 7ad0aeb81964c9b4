// Package filetype is the one table of file formats. It answers what a name's
// suffix or a file's first bytes say: whether the file is text, which codec or
// record reader it needs, and what separates a table's cells.
//
//	filetype.ByName("train/00.TSV").Delimiter  // '\t'
//	filetype.ByName("a.ndjson").Records        // filetype.JSONLines
//	filetype.ByContent([]byte("PAR1\x15")).Name // "Parquet"
//
// To add a format, add a row to the table in table.go.
package filetype

import (
	"path"
	"slices"
	"strings"
)

// Class is the broad kind of a format.
type Class int

// The classes.
const (
	Unknown     Class = iota // the name says nothing
	Text                     // data in lines of text
	Page                     // a web page
	Markup                   // other text that may start as a web page does
	Binary                   // has no lines
	Sealed                   // binary and compressed by definition, so it is shown as stored
	Compressed               // a codec, which is decoded
	Archive                  // shown as a folder of members
	Unsupported              // a codec or an archive that dsfs cannot decode
)

// Records names a way to read a file as records, as users see it named.
type Records string

// The record formats. JSON is either JSON Lines or one array; the content decides.
const (
	JSONLines Records = "JSON Lines"
	JSON      Records = "JSON"
	CSV       Records = "CSV"
	TSV       Records = "TSV"
	WARC      Records = "WARC"
	Parquet   Records = "Parquet"
	Arrow     Records = "Arrow"
)

// Columnar reports whether the format is binary, with a schema and a row count.
func (r Records) Columnar() bool { return r == Parquet || r == Arrow }

// Type is one row of the table. Callers must not change it.
type Type struct {
	// Name completes the sentence "it is ...".
	Name  string
	Class Class
	// Suffixes are in lower case, unless only another spelling means this format.
	Suffixes []string
	// TarSuffixes are short for ".tar" and a codec's suffix.
	TarSuffixes []string
	// Rare marks a less common codec. It is tried only where a name says that its
	// file is compressed, and the file stays reachable under its stored name too.
	Rare bool
	// Records says how to read the file as records, or is empty.
	Records Records
	// Delimiter is what the suffix suggests between a table's cells, or 0 for no table.
	Delimiter byte
	// Advice says what to do in place of reading the file as lines.
	Advice string

	// magic lists how the content starts, with "?" for any byte.
	magic []string
	// sure, if not nil, recognises the content by a sign that chance cannot produce.
	sure func(head []byte) bool
}

// IsTable reports whether the format is text with delimited cells.
func (t *Type) IsTable() bool { return t.Delimiter != 0 }

// HasNoLines reports whether a shown name of this type is enough to tell that
// its file is not text. A codec's or an archive's suffix is not enough, since
// such names are often wrong.
func (t *Type) HasNoLines() bool {
	return t.Class == Binary || t.Class == Sealed || t.Class == Unsupported
}

var bySuffix = func() map[string]*Type {
	known := map[string]*Type{}
	for _, t := range table {
		for _, suffix := range t.Suffixes {
			known[suffix] = t
		}
	}
	return known
}()

// ByName gives the type that the last suffix of a name or path stands for, in any
// letter case, or Other. A name that is all suffix is a hidden file, and has none.
func ByName(name string) *Type {
	suffix := path.Ext(name)
	if suffix == path.Base(name) {
		return Other
	}
	return BySuffix(suffix)
}

// BySuffix gives the type of a suffix such as ".csv", in any letter case, or Other.
func BySuffix(suffix string) *Type {
	for _, spelling := range []string{suffix, Lower(suffix)} {
		if t, ok := bySuffix[spelling]; ok {
			return t
		}
	}
	return Other
}

// Family gives one suffix for all the spellings of a record format, such as ".jsonl"
// for "a.NDJSON". For any other name it gives its own suffix in lower case.
func Family(name string) string {
	if t := ByName(name); t.Records != "" {
		return t.Suffixes[0]
	}
	return Lower(path.Ext(name))
}

// RecordSuffixes gives the suffixes of all record formats, in byte order.
func RecordSuffixes() []string {
	var suffixes []string
	for _, t := range table {
		if t.Records != "" {
			suffixes = append(suffixes, t.Suffixes...)
		}
	}
	slices.Sort(suffixes)
	return suffixes
}

// Codecs gives the types of the class Compressed.
func Codecs() []*Type {
	var codecs []*Type
	for _, t := range table {
		if t.Class == Compressed {
			codecs = append(codecs, t)
		}
	}
	return codecs
}

// Lower puts ASCII letters in lower case. It leaves other scripts alone, since
// their case rules change between Unicode versions and shown names must not.
func Lower(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

// Tag names a type where it is stored, padded with NULs.
type Tag [12]byte

// Tag gives the type's first suffix or, if it has none, the start of its name.
func (t *Type) Tag() (tag Tag) {
	text := t.Name
	if len(t.Suffixes) > 0 {
		text = t.Suffixes[0]
	}
	copy(tag[:], text)
	return tag
}

// BinaryByTag gives the type of binary content that has a tag, or OtherBinary.
func BinaryByTag(tag Tag) *Type {
	for _, t := range table {
		if t.Tag() == tag {
			return t
		}
	}
	return OtherBinary
}

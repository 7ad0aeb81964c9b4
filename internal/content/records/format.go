package records

import "dsfs/internal/base/filetype"

// Format is a kind of record file, as users see it named.
type Format = filetype.Records

// The formats. JSON is either JSON Lines or one array; the content decides.
const (
	JSONLines = filetype.JSONLines
	JSON      = filetype.JSON
	CSV       = filetype.CSV
	TSV       = filetype.TSV
	WARC      = filetype.WARC
	Parquet   = filetype.Parquet
	Arrow     = filetype.Arrow
)

// FormatOf gives the format that a shown name or path stands for, in any letter
// case. A name that is all suffix is a hidden file, and no record file.
func FormatOf(name string) (format Format, ok bool) {
	format = filetype.ByName(name).Records
	return format, format != ""
}

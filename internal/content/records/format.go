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

// textFormat is how the views read one format of text.
type textFormat struct {
	// opener gives the way to read the file of a request.
	opener func(*request) opener
	// stored writes a record as the file has it, for @where.
	stored func(*renderer, *record)
	// hasHeader says that the file names its columns before its records.
	hasHeader bool
	// revision is part of the identity of each view of the format. A change to their
	// bytes, or to the meaning of a checkpoint's State, needs a new one.
	revision int
}

// textFormats is the registry of readers. Parquet and Arrow are package columnar's.
var textFormats = map[Format]textFormat{
	JSONLines: {opener: always(jsonRules{}.open), stored: (*renderer).stored, revision: 1},
	JSON:      {opener: always(jsonRules{}.open), stored: (*renderer).stored, revision: 1},
	CSV:       {opener: (*request).tableOpener, stored: (*renderer).stored, hasHeader: true, revision: 3},
	TSV:       {opener: (*request).tableOpener, stored: (*renderer).stored, hasHeader: true, revision: 3},
	WARC:      {opener: always(openWARC), stored: (*renderer).storedWARC, revision: 2},
}

func always(open opener) func(*request) opener {
	return func(*request) opener { return open }
}

package records

import (
	"path"
	"strings"
)

// Format is a kind of record file, as users see it named.
type Format string

// The formats. JSON is either JSON Lines or one array; the content decides.
const (
	JSONLines Format = "JSON Lines"
	JSON      Format = "JSON"
	CSV       Format = "CSV"
	TSV       Format = "TSV"
	WARC      Format = "WARC"
	Parquet   Format = "Parquet"
	Arrow     Format = "Arrow"
)

var formats = map[string]Format{
	".jsonl": JSONLines, ".ndjson": JSONLines, ".jsonlines": JSONLines, ".json": JSON,
	".csv": CSV, ".tsv": TSV,
	".warc": WARC, ".wet": WARC, ".wat": WARC,
	".parquet": Parquet, ".parq": Parquet, ".pq": Parquet,
	".arrow": Arrow, ".arrows": Arrow, ".feather": Arrow, ".ipc": Arrow,
}

// FormatOf gives the format that a shown name or path stands for, in any letter
// case. A name that is all suffix is a hidden file, and no record file.
func FormatOf(name string) (format Format, ok bool) {
	suffix := path.Ext(name)
	format, ok = formats[strings.ToLower(suffix)]
	if !ok || suffix == path.Base(name) {
		return "", false
	}
	return format, true
}

// Columnar reports whether the format is binary, with a schema and a row count.
func (f Format) Columnar() bool { return f == Parquet || f == Arrow }

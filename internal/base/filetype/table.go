package filetype

import "strings"

const (
	useRecords = "put @jsonl, @csv or @field=NAME before it to get its rows as lines"
	useFolder  = "name it with its usual suffix, or with `as:` in a manifest, to get its members as a folder"
	useDecoded = "use the name without the codec's suffix, or give it that suffix with `as:` in a manifest"
	useTool    = "dsfs cannot decode it; unpack it with its own tool, or with `command:` in a manifest"
	useIconv   = "convert it to UTF-8, for example with iconv as a manifest's `command:`"
)

// The types that code refers to.
var (
	// Other is the type of a name that is not in the table.
	Other = &Type{Name: "of no known format"}
	// OtherBinary is the type of binary content that is not in the table.
	OtherBinary = &Type{Name: "binary data", Class: Binary}

	FreeText = &Type{Name: "text", Class: Text, Suffixes: list(".txt")}
	WideText = &Type{Name: "UTF-16 or UTF-32 text", Class: Binary, Advice: useIconv,
		magic: []string{"\xff\xfe", "\xfe\xff", "\x00\x00\xfe\xff"}}
	Tar = &Type{Name: "a tar archive", Class: Archive, Suffixes: list(".tar"), Advice: useFolder, sure: isTarHeader,
		magic: []string{strings.Repeat("?", 257) + "ustar\x0000", strings.Repeat("?", 257) + "ustar  \x00"}}
	Zip = &Type{Name: "a zip archive", Class: Archive, Suffixes: list(".zip"), Advice: useFolder,
		magic: []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}}
	// LZ4 is the frame format, or Hadoop's, which only its suffix shows.
	LZ4 = codec("LZ4", ".lz4", ".tlz4")
	// Brotli has no magic, so only its suffix shows it.
	Brotli = rareCodec("Brotli", ".br")
)

var table = []*Type{
	// Text. The first suffix of a record format is that of its family.
	{Name: "JSON Lines", Class: Text, Suffixes: list(".jsonl .ndjson .jsonlines"), Records: JSONLines},
	{Name: "JSON", Class: Text, Suffixes: list(".json"), Records: JSON},
	{Name: "CSV", Class: Text, Suffixes: list(".csv"), Records: CSV, Delimiter: ','},
	{Name: "TSV", Class: Text, Suffixes: list(".tsv"), Records: TSV, Delimiter: '\t'},
	{Name: "WARC", Class: Text, Suffixes: list(".warc"), Records: WARC},
	{Name: "WET", Class: Text, Suffixes: list(".wet"), Records: WARC},
	{Name: "WAT", Class: Text, Suffixes: list(".wat"), Records: WARC},
	{Name: "data in lines", Class: Text, Suffixes: list(".log .libsvm .svm .conllu .fasta .fastq .vcf")},
	FreeText,
	{Name: "a web page", Class: Page, Suffixes: list(".html .htm .xhtml .shtml .mhtml .php .asp .aspx .jsp .cgi")},
	{Name: "markup", Class: Markup, Suffixes: list(".xml .svg .md .vue .svelte .tmpl .tpl .erb .ejs .hbs .j2 .twig")},

	// Binary data.
	{Name: "Parquet", Class: Binary, Suffixes: list(".parquet .parq .pq"), Records: Parquet, Advice: useRecords,
		magic: []string{"PAR1\x15", "PARE"}},
	{Name: "Arrow", Class: Binary, Suffixes: list(".arrow .arrows .feather .ipc"), Records: Arrow, Advice: useRecords,
		magic: []string{"ARROW1\x00\x00", "\xff\xff\xff\xff???\x00"}},
	binary("ORC", ".orc", "ORC"),
	binary("Avro", ".avro", "Obj\x01"),
	binary("a Hadoop sequence file", "", "SEQ\x06"),
	binary("TFRecord", ".tfrecord .tfrecords"),
	binary("a NumPy array", ".npy .npz", "\x93NUMPY"),
	binary("HDF5", ".h5 .hdf5 .h5ad", "\x89HDF\r\n"),
	binary("SQLite", ".sqlite .sqlite3", "SQLite format 3\x00"),
	binary("a pickle or a model", ".pkl .pickle .safetensors .onnx .gguf",
		"\x80\x02", "\x80\x03", "\x80\x04\x95", "\x80\x05\x95", "GGUF"),
	binary("an image", ".jpg .jpeg .png .gif .webp .tif .tiff .bmp .avif .heic",
		"\xff\xd8\xff", "\x89PNG", "GIF87a", "GIF89a", "II*\x00", "MM\x00*", "RIFF????WEBP"),
	binary("audio or video", ".wav .flac .mp3 .ogg .m4a .mp4 .mkv .webm .avi .mov",
		"RIFF", "fLaC", "OggS\x00", "ID3", "\x00\x00??ftyp", "\x1a\x45\xdf\xa3"),
	binary("PDF", ".pdf", "%PDF-?.?\n%", "%PDF-?.?\r"),
	{Name: "an office document", Class: Binary, Suffixes: list(".xlsx .docx .pptx .ods .odt"), Advice: "save it as CSV or text",
		magic: []string{"\xd0\xcf\x11\xe0"}},
	WideText,

	{Name: "a genomics format", Class: Sealed, Suffixes: list(".bam .bai .bcf .tbi .csi .cram")},
	{Name: "R data", Class: Sealed, Suffixes: list(".rds .rda .rdata")},
	{Name: "a compressed image", Class: Sealed, Suffixes: list(".svgz .emz .wmz .mgz .xcfgz")},
	{Name: "a compressed document or package", Class: Sealed,
		Suffixes: list(".dia .gnumeric .blend .als .prproj .nbt .joblib .crate .apk .unitypackage")},

	// Archives and codecs. The reader of a common codec recognises its content.
	Tar,
	Zip,
	unsupported("7-Zip", ".7z", "7z\xbc\xaf\x27\x1c"),
	unsupported("RAR", ".rar", "Rar!\x1a\x07"),
	unsupported("lzop", ".lzo .lzo_deflate", "\x89LZO"),
	codec("gzip", ".gz .gzip", ".tgz"),
	codec("zstd", ".zst .zstd", ".tzst"),
	codec("bzip2", ".bz2 .bzip2", ".tbz .tbz2 .tb2"),
	codec("xz", ".xz", ".txz"),
	LZ4,
	rareCodec("LZW", ".Z", "\x1f\x9d"), // ".z" is another format
	rareCodec("LZMA", ".lzma", "\x5d\x00\x00"),
	rareCodec("lzip", ".lz", "LZIP\x01"),
	rareCodec("zlib", ".deflate .zlib .zz"),
	rareCodec("Snappy", ".snappy .sz", "\xff\x06\x00\x00sNaPpY"),
	Brotli,
}

func list(suffixes string) []string { return strings.Fields(suffixes) }

func binary(name, suffixes string, magic ...string) *Type {
	return &Type{Name: name, Class: Binary, Suffixes: list(suffixes), magic: magic}
}

func unsupported(name, suffixes string, magic ...string) *Type {
	return &Type{Name: name, Class: Unsupported, Suffixes: list(suffixes), Advice: useTool, magic: magic}
}

func codec(name, suffixes, tarSuffixes string) *Type {
	return &Type{Name: "compressed with " + name, Class: Compressed, Suffixes: list(suffixes), TarSuffixes: list(tarSuffixes), Advice: useDecoded}
}

func rareCodec(name, suffixes string, magic ...string) *Type {
	t := codec(name, suffixes, "")
	t.Rare = true
	t.magic = magic
	return t
}

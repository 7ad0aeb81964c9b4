package format

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// kind is a binary format that dsfs can name.
type kind struct {
	name string
	// suffixes are in lower case, and each is enough to know the format by.
	suffixes string
	// magic is how its content starts, with "?" for any byte.
	magic []string
	// advice says what to use in place of an operation on lines.
	advice string
	// asStored marks a format that is compressed inside by definition.
	asStored bool
	// packed marks a codec or an archive that content is never decoded from.
	packed bool
}

const tarName, zipName, compressedName = "a tar archive", "a zip archive", "compressed"

const (
	useRecords = "put @jsonl, @csv or @field=NAME before it to get its rows as lines"
	useFolder  = "name it with its usual suffix, or with `as:` in a manifest, to get its members as a folder"
	useDecoded = "use the name without the codec's suffix, or give it that suffix with `as:` in a manifest"
	useTool    = "dsfs cannot decode it; unpack it with its own tool, or with `command:` in a manifest"
	useWhole   = "read it whole, under its own name"
	useIconv   = "convert it to UTF-8, for example with iconv as a manifest's `command:`"
)

var kinds = []kind{
	{name: "Parquet", suffixes: ".parquet .parq .pq", magic: []string{"PAR1\x15", "PARE"}, advice: useRecords},
	{name: "Arrow", suffixes: ".arrow .arrows .feather .ipc", magic: []string{"ARROW1\x00\x00", "\xff\xff\xff\xff???\x00"}, advice: useRecords},
	{name: "ORC", suffixes: ".orc", magic: []string{"ORC"}},
	{name: "Avro", suffixes: ".avro", magic: []string{"Obj\x01"}},
	{name: "a Hadoop sequence file", magic: []string{"SEQ\x06"}},
	{name: "TFRecord", suffixes: ".tfrecord .tfrecords"},
	{name: "a NumPy array", suffixes: ".npy .npz", magic: []string{"\x93NUMPY"}},
	{name: "HDF5", suffixes: ".h5 .hdf5 .h5ad", magic: []string{"\x89HDF\r\n"}},
	{name: "SQLite", suffixes: ".sqlite .sqlite3", magic: []string{"SQLite format 3\x00"}},
	{name: "a pickle or a model", suffixes: ".pkl .pickle .safetensors .onnx .gguf", magic: []string{"\x80\x02", "\x80\x03", "\x80\x04\x95", "\x80\x05\x95", "GGUF"}},
	{name: "an image", suffixes: ".jpg .jpeg .png .gif .webp .tif .tiff .bmp .avif .heic", magic: []string{"\xff\xd8\xff", "\x89PNG", "GIF87a", "GIF89a", "II*\x00", "MM\x00*", "RIFF????WEBP"}},
	{name: "audio or video", suffixes: ".wav .flac .mp3 .ogg .m4a .mp4 .mkv .webm .avi .mov", magic: []string{"RIFF", "fLaC", "OggS\x00", "ID3", "\x00\x00??ftyp", "\x1a\x45\xdf\xa3"}},
	{name: "PDF", suffixes: ".pdf", magic: []string{"%PDF-?.?\n%", "%PDF-?.?\r"}},
	{name: "an office document", suffixes: ".xlsx .docx .pptx .ods .odt", magic: []string{"\xd0\xcf\x11\xe0"}, advice: "save it as CSV or text"},
	{name: "UTF-16 or UTF-32 text", magic: []string{"\xff\xfe", "\xfe\xff", "\x00\x00\xfe\xff"}, advice: useIconv},

	{name: "a genomics format", suffixes: ".bam .bai .bcf .tbi .csi .cram", asStored: true},
	{name: "R data", suffixes: ".rds .rda .rdata", asStored: true},
	{name: "a compressed image", suffixes: ".svgz .emz .wmz .mgz .xcfgz", asStored: true},
	{name: "a compressed document or package", suffixes: ".dia .gnumeric .blend .als .prproj .nbt .joblib .crate .apk .unitypackage", asStored: true},

	{name: tarName, magic: []string{strings.Repeat("?", 257) + "ustar\x0000", strings.Repeat("?", 257) + "ustar  \x00"}, advice: useFolder},
	{name: zipName, magic: []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}, advice: useFolder},
	{name: "7-Zip", suffixes: ".7z", magic: []string{"7z\xbc\xaf\x27\x1c"}, advice: useTool, packed: true},
	{name: "RAR", suffixes: ".rar", magic: []string{"Rar!\x1a\x07"}, advice: useTool, packed: true},
	{name: "lzop", suffixes: ".lzo .lzo_deflate", magic: []string{"\x89LZO"}, advice: useTool, packed: true},
	{name: compressedName, magic: []string{"\x1f\x9d", "LZIP\x01", "\x5d\x00\x00", "\xff\x06\x00\x00sNaPpY"}, advice: useDecoded, packed: true},
}

var bySuffix = func() map[string]*kind {
	known := map[string]*kind{}
	for i := range kinds {
		for suffix := range strings.FieldsSeq(kinds[i].suffixes) {
			known[suffix] = &kinds[i]
		}
	}
	return known
}()

func suffixOf(name string) string { return strings.ToLower(path.Ext(name)) }

// matches reports whether head starts with the kind's magic. A magic that is
// all printable may be the start of a text, so it counts only in binary data.
func (k *kind) matches(head []byte, binary bool) bool {
	return slices.ContainsFunc(k.magic, func(magic string) bool {
		if len(head) < len(magic) {
			return false
		}
		for i := range len(magic) {
			if magic[i] != '?' && magic[i] != head[i] {
				return false
			}
		}
		return binary || bytes.ContainsFunc([]byte(magic), func(r rune) bool { return r < ' ' || r > '~' })
	})
}

// unnamed is binary content of no kind that dsfs knows.
var unnamed = kind{name: "binary data"}

// binaryKind gives the kind of content that starts with head, or nil for text.
func binaryKind(head []byte) *kind {
	binary := looksBinary(head)
	for i := range kinds {
		if kinds[i].matches(head, binary) {
			return &kinds[i]
		}
	}
	if binary {
		return &unnamed
	}
	return nil
}

// isControl reports whether b is a control character other than white space and ESC.
func isControl(b byte) bool { return b < ' ' && (b < '\t' || b > '\r') && b != 0x1b }

// looksBinary tells binary data from text in any ASCII-based encoding. Text may
// have stray NULs, and a few control characters as separators; binary data has
// many different ones, or is largely NULs.
func looksBinary(head []byte) bool {
	var counts [' ']int
	for _, b := range head {
		if isControl(b) {
			counts[b]++
		}
	}
	controls, distinct := 0, 0
	for _, count := range counts {
		controls += count
		distinct += min(count, 1)
	}
	return distinct >= 8 && controls*25 >= len(head) || counts[0] >= 16 && counts[0]*4 >= len(head)
}

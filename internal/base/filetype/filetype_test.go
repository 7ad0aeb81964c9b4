package filetype

import (
	"archive/tar"
	"bytes"
	"fmt"
	"testing"
)

func TestNoSuffixIsInTwoRows(t *testing.T) {
	for _, row := range table {
		for _, suffix := range row.Suffixes {
			if got := ByName("a" + suffix); got != row {
				t.Errorf("%s is both %s and %s", suffix, row.Name, got.Name)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]struct {
		class  Class
		family string
	}{
		"a/b.NDJSON": {Text, ".jsonl"},
		"b.pq":       {Binary, ".parquet"},
		"b.warc.wet": {Text, ".wet"},
		"b.PNG":      {Binary, ".png"},
		"a/.csv":     {Unknown, ".csv"},
		"b.Z":        {Compressed, ".z"},
		"b.z":        {Unknown, ".z"},
		"a.csv/b":    {Unknown, ""},
	} {
		if class, family := ByName(name).Class, Family(name); class != want.class || family != want.family {
			t.Errorf("%s: class %d and family %q, want %v", name, class, family, want)
		}
	}
}

// oldTar gives a header of the first tar format, which has no magic.
func oldTar(t *testing.T, name string) []byte {
	var buffer bytes.Buffer
	if err := tar.NewWriter(&buffer).WriteHeader(&tar.Header{Name: name, Format: tar.FormatGNU}); err != nil {
		t.Fatal(err)
	}
	block := buffer.Bytes()
	clear(block[257:])
	copy(block[148:], "        ")
	sum := 0
	for _, b := range block {
		sum += int(b)
	}
	copy(block[148:], fmt.Sprintf("%06o\x00", sum))
	return block
}

func TestATarIsKnownWhateverItsFirstName(t *testing.T) {
	for _, name := range []string{"small.txt", "]", "RIFF.txt", "ID3 tags", "ORC", "PAREN", "\xff\xfe"} {
		header := oldTar(t, name)
		if got := ByContent(header); got != Tar {
			t.Errorf("%q: it is %s", name, got.Name)
		}
		header[100]++
		if ByContent(header) == Tar {
			t.Errorf("%q: a wrong checksum passed", name)
		}
	}
}

func TestEachTypeIsFoundByItsTag(t *testing.T) {
	for _, want := range table {
		if got := BinaryByTag(want.Tag()); got != want {
			t.Errorf("%s comes back as %s", want.Name, got.Name)
		}
	}
}

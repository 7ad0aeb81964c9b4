package lines_test

import (
	"bytes"
	"slices"
	"testing"

	"dsfs/readers/csv"
	"dsfs/readers/lines"
)

// FuzzRows compares the LFs that end rows with those after which csv.Reader is
// between two rows.
func FuzzRows(f *testing.F) {
	for _, text := range []string{"a,\"b\nc\"\nd\n", "\"\"\"\n\"\n", "a\"b\nc\"\n", "\"a\"b\"\nc\n", "a\r\"b\r\n\"\r\n\n", "\"open\n"} {
		f.Add([]byte(text), uint8(2))
	}
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		text = append(slices.Clip(text), 'x') // so that the end of the text is no LF
		var got, want []int64
		reader := csv.NewReader(bytes.NewReader(text), csv.Position{}, csv.Options{})
		for _, err := reader.Read(); err == nil; _, err = reader.Read() {
			if end := reader.Next().Offset; text[end-1] == '\n' {
				want = append(want, end)
			}
		}
		rows, at := lines.NewRows(","), int64(0)
		for line := range bytes.Lines(text) {
			for piece := range slices.Chunk(line, int(size)+1) {
				if at += int64(len(piece)); rows.Ends(piece) {
					got = append(got, at)
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("rows end at %d, want %d", got, want)
		}
	})
}

func TestSeparators(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,x;y\n": ",", "Title, 2020\n\na;b\n1,5;\"x\ny\"\n2;z\n": ";", "1,5;c\n2,5;\"a\nb\"\n": ";", "a\n\"b\nc\"\n": ",;", "": ",;",
	} {
		if got := lines.Separators([]byte(text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

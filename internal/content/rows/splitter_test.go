package rows

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"dsfs/internal/content/concat"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// FuzzEscape wants each line of an escaped copy to hold whole rows, as csv.Reader
// reads them, however the table arrives, and wants unescaping to give it back.
func FuzzEscape(f *testing.F) {
	for i, seed := range []string{"a,\"b\nc\"\"\n\"\n\x00n", "a\"b,\"\r\n\",\"\\\"\n\"\r", "a, \"b\n\"x\"\n", "\"\n"} {
		f.Add([]byte(seed), uint8(i*5), uint8(i))
	}
	f.Fuzz(func(t *testing.T, table []byte, choice, step uint8) {
		head := Head{BareCR: choice&1 != 0}
		head.Dialect = csv.Dialect{Delimiter: ',', SkipSpace: choice&2 != 0, Quoting: csv.Quoting(choice >> 2 % 3)}
		var escaped bytes.Buffer
		e := escaper{out: concat.NewWriter(readers.Job{Out: &escaped}), rows: newSplitter(head), counter: newTableCounter(head)}
		for piece := range slices.Chunk(table, 1+int(step)) {
			if _, err := e.Write(piece); err != nil {
				return // it can be read in two ways
			}
		}
		if err := e.out.Flush(); err != nil {
			t.Fatal(err)
		}
		ends := rowEnds(t, table, head.Dialect)
		var restored bytes.Buffer
		u := Unescaper{Out: &restored}
		for line := range bytes.Lines(escaped.Bytes()) {
			_, _ = u.Write(line)
			end := restored.Len()
			splitsCRLF := head.BareCR && end < len(table) && table[end] == '\n'
			if !ends[end] && !splitsCRLF {
				t.Fatalf("%+v: a line of %q ends at %d, inside a row", head, table, end)
			}
			delete(ends, end)
		}
		if !bytes.Equal(restored.Bytes(), table) {
			t.Fatalf("%q came back as %q", table, restored.Bytes())
		}
		for end := range ends {
			if head.BareCR || table[end-1] == '\n' {
				t.Fatalf("%+v: a row of %q ends at %d, inside a line", head, table, end)
			}
		}
	})
}

func rowEnds(t *testing.T, table []byte, dialect csv.Dialect) map[int]bool {
	ends := map[int]bool{}
	reader := csv.NewReader(bytes.NewReader(table), csv.Position{}, dialect.Options())
	for {
		_, err := reader.Read()
		if err == io.EOF {
			return ends
		}
		if err != nil {
			t.Fatal(err)
		}
		ends[int(reader.Next().Offset)] = true
	}
}

// FuzzReadHead wants a head's measures to agree with the text that it was read from.
func FuzzReadHead(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "\uFEFFsep=;\r\n\r\n\"a\nb\";c\r\n1", "\ra|b\r", "\uFEFF", "a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, table []byte) {
		head, text, err := readHead(bytes.NewReader(table), layoutFor(','))
		if err != nil || head.isEmpty() {
			return
		}
		ordered := int(head.Lead) <= int(head.Start) && int(head.Start) < int(head.End) && int(head.End) <= len(text)
		if !ordered || !bytes.HasPrefix(table, text) || bytes.Count(text[:head.End], []byte{'\n'}) != int(head.LFs) {
			t.Fatalf("%+v is not the head of %q", head, table)
		}
	})
}

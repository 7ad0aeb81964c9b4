package csv

import (
	"slices"
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	long := strings.Repeat("x", 2*HeadSize)
	for _, c := range []struct {
		text     string
		dialect  Dialect
		header   string
		names    []string
		firstRow FirstRow
	}{
		{"", Dialect{Delimiter: ','}, "", nil, Either},
		{"id,text\n1,a\n", Dialect{Delimiter: ','}, "id,text\n", []string{"id", "text"}, Header},
		{"\uFEFFsep=;\r\n\r\n;;\r\nid;a,b;\r\n1,5;x;\r\n", Dialect{Delimiter: ';'}, "id;a,b;\r\n", []string{"id", "a,b"}, Header},
		{"sep=|\ra|b\rc|d\r", Dialect{Delimiter: '|'}, "a|b\r", []string{"a", "b"}, Either},
		{"a, b\nc, d\n", Dialect{Delimiter: ',', SkipSpace: true}, "a, b\n", []string{"a", "b"}, Either},
		{"3,Rain\n2,Goal\n", Dialect{Delimiter: ','}, "3,Rain\n", []string{"3", "Rain"}, Data},
		{"3,Rain", Dialect{Delimiter: ','}, "3,Rain", []string{"3", "Rain"}, Data},
		{"NA,5\n1,6\n", Dialect{Delimiter: ','}, "NA,5\n", []string{"NA", "5"}, Data},
		{"land,2019,2020\nNO,5,6\n", Dialect{Delimiter: ','}, "land,2019,2020\n", []string{"land", "2019", "2020"}, Either},
		{"Ada,1920,1985\nBo,1931,1999\n", Dialect{Delimiter: ','}, "Ada,1920,1985\n", []string{"Ada", "1920", "1985"}, Data},
		{"id\tt\n1\t\"No,\" she said.\n", Dialect{Delimiter: '\t', Quoting: NoQuotes}, "id\tt\n", []string{"id", "t"}, Header},
		{"id,t\n1,\"a \\\"b\\\", c\"\n", Dialect{Delimiter: ',', Quoting: Backslash}, "id,t\n", []string{"id", "t"}, Header},
		{"id," + long + "\n1,a\n", Dialect{Delimiter: ','}, "id," + long + "\n", []string{"id", long}, Header},
	} {
		got, err := DetectAt(strings.NewReader(c.text), ',')
		if err != nil {
			t.Errorf("%.40q: %v", c.text, err)
			continue
		}
		header := c.text[got.Start.Offset:got.End.Offset]
		if got.Dialect != c.dialect || header != c.header || !slices.Equal(got.Names, c.names) || got.FirstRow != c.firstRow {
			t.Errorf("%.40q: got %+v, header %.40q, names %.40q, first row %d", c.text, got.Dialect, header, got.Names, got.FirstRow)
		}
		if got.BareCR != strings.HasSuffix(c.header, "\r") {
			t.Errorf("%.40q: BareCR is %t", c.text, got.BareCR)
		}
	}
}

func TestAQuotationOverSeveralLinesOfTSVIsUnclear(t *testing.T) {
	for text, want := range map[string]bool{
		"id\ttext\n1\t\"It rained.\n2\tIt stopped.\"\n":  true,
		"id\ttext\n1\t\"It rained.\nIt stopped.\"\n":     false,
		"id,text\n1,\"It rained.\nThen, it stopped.\"\n": false,
	} {
		got, err := Detect([]byte(text), true, ',')
		if err != nil || got.QuotesUnclear != want {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func FuzzDetect(f *testing.F) {
	f.Add([]byte("\uFEFFsep=;\nid;t\n1;\"a\\\"\"\r"), true)
	f.Fuzz(func(t *testing.T, head []byte, whole bool) {
		got, err := Detect(head, whole, ',')
		inside := got.Start.Offset <= got.End.Offset && got.End.Offset <= int64(len(head))
		if err == nil && !inside {
			t.Fatalf("%+v", got)
		}
	})
}

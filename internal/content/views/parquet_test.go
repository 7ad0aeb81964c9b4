package views

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
)

func TestLineViewsOfColdParquetFetchOnlyTheirRowGroups(t *testing.T) {
	const files, fileRows, groupRows, textSize = 2, 2000, 200, 1000
	type row struct {
		Text string `parquet:"text"`
	}
	c, text := newCorpus(t), noisyText(files*fileRows, textSize)
	var csv, jsonl []string
	var stored int
	for i := range files {
		var rows []row
		for n := range fileRows {
			value := fmt.Sprintf("%x", text[(i*fileRows+n)*textSize:][:textSize/2])
			rows = append(rows, row{value + "\n."})
			csv, jsonl = append(csv, `"`+value+"\n.\"\n"), append(jsonl, `{"text":"`+value+`\n."}`+"\n")
		}
		var file bytes.Buffer
		if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(groupRows)); err != nil {
			t.Fatal(err)
		}
		c.put(fmt.Sprint(i, ".parquet"), file.Bytes())
		stored += file.Len()
	}
	var shuffled []string
	for _, line := range roundOf(newShuffleOrder(fileRows, 1), concat.Range{End: fileRows}) {
		shuffled = append(shuffled, csv[line])
	}
	header := []string{"text\n"}
	for _, test := range []struct {
		path string
		want []string
		most float64 // of the stored bytes, of which a row group is 0.05 and a footer's block 0.06
	}{
		{"@csv/@part=3of10,header/0.csv", slices.Concat(header, csv[600:800]), 0.2},
		{"@csv/@lines=1-2/1.csv", slices.Concat(header, csv[2000:2001]), 0.2},
		{"@csv/@lines=2002-/1.csv", nil, 0.1},
		{"@csv/@shuffle=1,header/0.csv", slices.Concat(header, shuffled), 0.6},
		{"@csv/@join/@lines=3500/all.csv", csv[3498:3499], 0.25},
		{"@csv/@join/@lines=2001-2002/all.csv", csv[1999:2001], 0.3},
		{"@jsonl/@lines=1500/0.jsonl", jsonl[1499:1500], 0.2},
		{"@jsonl/@join/@lines=3500/all.jsonl", jsonl[3499:3500], 0.25},
		{"@jsonl/@join/@part=13of20/all.jsonl", jsonl[2600:2800], 0.25},
	} {
		fetched := c.fetchedBy(test.path, func(f tree.File) {
			if got := string(readAll(t, f)); got != strings.Join(test.want, "") {
				t.Errorf("%s: got %d bytes: %.50q", test.path, len(got), got)
			}
		})
		share := float64(fetched) / float64(stored)
		if t.Logf("%s fetched %.2f", test.path, share); share > test.most {
			t.Errorf("want at most %.2f", test.most)
		}
	}
}

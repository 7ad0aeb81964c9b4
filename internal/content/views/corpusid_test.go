package views

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"testing"

	"dsfs/internal/base/tree"
)

// Users store ids, so this test spells out how one is made.
func TestAnIDIsMadeOfPlainFilesAndTheNamesOfViews(t *testing.T) {
	c := newCorpus(t)
	names := []string{"a.csv", "sub/b.jsonl", "sub/c.jsonl.7"}
	var digests []byte
	for _, name := range names {
		c.put(name, []byte(`{"a":1}`+"\n"))
		id := c.open(name).ID()
		sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", id.Name, id.Version))
		digests = binary.BigEndian.AppendUint64(digests, binary.BigEndian.Uint64(sum[:]))
	}
	for path, views := range map[string]string{
		"@field=a/@join/all.txt":                         `["@field" "a"]`,
		"@stream/@FIELD_a/@join,seed=3/@lines=1/all.txt": `["@field" "a"]`,
		"@jsonl/@join/@shuffle=1/@field=a/all.txt":       `["@jsonl" ""]`,
		"@where_a+eq+1/@tsv=a/@join/all.tsv":             `["@where" "a" "eq" "1"]["@tsv" "a"]`,
		"@part_0of2+even/@field=a/@clean/@join/all.txt":  `["@part" "0of2" "even" ""]["@field" "a"]["@clean" ""]`,
	} {
		entry, err := lookup(t.Context(), c.root(), path)
		if err != nil {
			t.Fatal(path, err)
		}
		sum := sha256.Sum256(append([]byte(views), digests...))
		want := hex.EncodeToString(sum[:16])
		if got, err := entry.Corpus.ID(t.Context(), tree.Wait); got != want || err != nil {
			t.Errorf("%s has the id %s, %v; want %s", path, got, err, want)
		}
	}
}

package views

import (
	"fmt"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
)

func TestCorpusAsOneFile(t *testing.T) {
	env := dsfstest.New(t)
	text := rows(3000, 100)
	env.Setenv("PLAIN", env.Write("plain", text))
	all := strings.SplitAfter(string(text), "\n")
	for i := range 6 {
		shard := "\ufeff"[:i%2*3] + strings.Join(all[i*500:][:500], "")
		env.Write(fmt.Sprintf("data/%d.txt.zst", i), compress([]byte(shard[:len(shard)-min(i%3, 5-i, 1)])))
	}
	env.Write("data/t.csv", []byte("n;text\n1;\"a\nb\"\n2;c\n"))
	env.Write("data/image.dat", []byte("\x89PNG\r\n\x1a\n"))
	mount := env.Mount("./data")
	for script, want := range map[string]string{
		`head -c 2 @stream/@join/all.txt; cmp @join/all.txt "$PLAIN"`:                                                                           "1 ",
		`cat @join/@part={0-98,99}of100/all.txt | cmp - "$PLAIN"`:                                                                               "",
		`awk 1 @join,seed=1,files={0..3}of4/all.txt | sort -n | cmp - "$PLAIN"`:                                                                 "",
		`cat @join/@sample_1.5%{,+rest}/all.txt | sort -n | cmp - "$PLAIN"`:                                                                     "",
		`cat @join/@shuffle=1,full/@part={0..2}of3/all.txt | sort -n | cmp - "$PLAIN"`:                                                          "",
		`wc -l < @join/@shuffle=1/@part=6of7,even/all.txt`:                                                                                      "428\n",
		`s=@join/@shuffle=2; cat $s/@part={0..3}of4/@lines=1-99/all.txt $s/@skip=99,parts=4/@part={0..2}of3/all.txt | sort -n | cmp - "$PLAIN"`: "",
		`cat @lines=1,header/t.csv; ls @join; ls @raw | head -1; head -c 4 @raw/0.txt.zst`:                                                      "n;text\n1;\"a\nb\"\nall.csv\nall.dat\nall.txt\n0.txt.zst\n\x28\xb5\x2f\xfd",
		`cat @lines=1/image.dat 2> /dev/null || echo refused`:                                                                                   "refused\n",
	} {
		if got := mount.Shell(script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

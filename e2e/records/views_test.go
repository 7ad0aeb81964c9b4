package records

import (
	"fmt"
	"strings"
	"testing"

	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/dsfstest"
)

func TestEveryFormatThroughAMount(t *testing.T) {
	env, all := dsfstest.New(t), texts(3000)
	var table, wet strings.Builder
	for i, text := range all {
		fmt.Fprintf(&table, "%d\t%s\r\n", i, text)
		wet.WriteString(wetOf(text))
	}
	lines := jsonLinesOf(all)
	env.Write("data/a.jsonl.zst", archivetest.Zstd(t, lines))
	env.Write("data/b.json.gz", archivetest.Gzip(t, "["+strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",")+"]"))
	env.Write("data/c.tsv", []byte("id\ttext\r\n"+table.String()))
	env.Write("data/d.warc.wet.gz", archivetest.Gzip(t, wet.String()))
	env.Write("data/e.parquet", parquetOf(t, all...))
	env.Write("data/f.arrow", arrowOf(t, all))
	env.Write("data/README.md", []byte("no records\n"))
	mount := env.Mount("./data")

	if got := mount.Shell("ls @field=text"); got != "a.txt\nb.txt\nc.txt\nd.warc.txt\ne.txt\nf.txt\n" {
		t.Errorf("the view lists\n%s", got)
	}
	each := strings.Join(all, "\n") + "\n"
	for script, want := range map[string]string{
		"cat @field_text/@join/all.txt":                                   strings.Repeat(each, 6),
		"tail -qn 1 @jsonl=text/@field=text/*":                            strings.Repeat(all[2999]+"\n", 6),
		"cat @csv=text/@lines=2001-2001/*":                                strings.Repeat(all[1999]+"\n", 6),
		"cat @jsonl/@where=text,eq," + all[7] + "/@field=text/@join/all*": strings.Repeat(all[7]+"\n", 6),
		"stat -c %s @field=text/a.txt":                                    fmt.Sprintln(len(each)),
	} {
		if got := mount.Shell(script); got != want {
			t.Errorf("%s gives %.200q, want %.200q", script, got, want)
		}
	}
	for _, name := range []string{"a", "b", "c", "d.warc", "e", "f"} {
		if result := mount.TryShell("head -n 1 @field=txet/" + name + ".txt"); result.Code == 0 || result.Stdout != "" {
			t.Errorf("a misspelt field of %s gives %+v", name, result)
		}
	}
	if log := mount.Log(); !strings.Contains(log, "the fields are") {
		t.Errorf("the log is\n%s", log)
	}
}

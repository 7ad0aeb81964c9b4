package datasets

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
)

func TestARankOfADerivedFileFetchesItsShare(t *testing.T) {
	const shards, shardRows = 3, 65_536
	env := dsfstest.New(t)
	host := newHost(t)
	random := rand.New(rand.NewPCG(1, 1))
	var urls []string
	var stored int64
	for shard := range shards {
		var text []byte
		for range shardRows {
			text = fmt.Appendf(text, `{"shard":%d,"text":"%s"}`+"\n", shard, strings.Repeat(fmt.Sprintf("%016x", random.Uint64()), 25))
		}
		urls = append(urls, host.Set(fmt.Sprint(shard, ".jsonl"), text))
		stored += int64(len(text))
	}
	env.Write("list.txt", []byte("70000\n5\n"))
	env.Write("m.yaml", fmt.Appendf(nil, `version: 1
files:
  mixed.jsonl: {mix: [{url: %q, epochs: 1}, {concat: [%q, %q], epochs: 1}]}
  dropped.jsonl: {concat: [%[1]q, %q, %q], drop: list.txt}
`, urls[0], urls[1], urls[2]))
	env.Run("index", "--index-store", "indexes", strings.Replace(urls[0], "0.jsonl", "{0..2}.jsonl", 1))

	for name, rows := range map[string]int{"mixed": shards * shardRows, "dropped": shards*shardRows - 2} {
		flags := []string{"--index-store", "indexes", "--cache-dir", t.TempDir(), "m.yaml"}
		before := host.Bytes()
		count := env.Run(append(append([]string{"count"}, flags...), name+".jsonl")...)
		if fetched := host.Bytes() - before; !strings.HasPrefix(count, fmt.Sprint(rows, " ")) || fetched > shards { // one byte pins each
			t.Errorf("counting gave %q and fetched %d bytes", count, fetched)
		}
		// Python asks for the size first, and then reads.
		mount := env.Mount(append(flags, "--sizes=exact")...)
		path := "@rank=3of4,lanes=4/@field=text/" + name + ".txt"
		if name == "mixed" {
			path = "@field=text/@rank=3of4,lanes=4/mixed.txt"
		}
		lines := strings.Count(string(mount.Read(path)), "\n")
		if share := float64(host.Bytes()-before) / (float64(stored) / 4); lines != rows/4 || share > 1.5 {
			t.Errorf("%s has %d lines, and fetched %.2f times its share", path, lines, share)
		}
	}
}

func TestKeepNumbersTheRowsBeforeAView(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("t.csv", []byte("question,answer\n\"one\nline more\",a\ntwo,b\nthree,c"))
	env.Write("list.txt.gz", gzipOf("\uFEFF3\r\n\r\n1.0\r\n3\r\n"))
	env.Write("m.yaml", []byte(`version: 1
files:
  kept.csv: {url: t.csv, keep: list.txt.gz}
  answers.txt: {url: t.csv, drop: list.txt.gz, view: "@field=answer"}
  headless.csv: {url: t.csv, keep: list.txt.gz, header: false}
`))
	for path, want := range map[string]string{
		"kept.csv":     "question,answer\n\"one\nline more\",a\nthree,c",
		"answers.txt":  "b\n",
		"headless.csv": "question,answer\ntwo,b\n",
	} {
		if got := env.Run("cat", "m.yaml", path); got != want {
			t.Errorf("%s is %q", path, got)
		}
	}
}

func TestInputsThatCannotBeMixedAreNamed(t *testing.T) {
	env := dsfstest.New(t)
	for name, content := range map[string]string{
		"a.jsonl": `{"k":1}`, "array.json": `[{"k":1}]`, "image": "\x89PNG\r\n\x1a\n", "ab.csv": "a,b\n1,2\n", "ba.csv": "b,a\n3,4\n",
	} {
		env.Write(name, []byte(content))
	}
	for inputs, want := range map[string]string{
		`a.jsonl, {url: a.jsonl, view: "@where=k,eq,2"}`:  "input 2 of the mix has no rows",
		`{filter: a.jsonl, field: k, equals: 2}, a.jsonl`: "input 1 of the mix has no rows",
		`a.jsonl, array.json`:                             "array.json: its records are not one on each line",
		`a.jsonl, image`:                                  "image: not lines of text",
		`a.jsonl, ab.csv`:                                 "only one is a table",
		`ab.csv, ba.csv`:                                  "ba.csv: tables do not fit together",
	} {
		env.Write("m.yaml", fmt.Appendf(nil, "version: 1\nfiles:\n  x: {mix: [%s], rows: 2}\n", inputs))
		wantText(t, env.Fail("cat", "m.yaml", "x"), want)
	}
	// The advice for the last of those works.
	env.Write("m.yaml", []byte(`version: 1
files:
  x.csv: {mix: [{url: ab.csv, view: "@csv=a,b"}, {url: ba.csv, view: "@csv=a,b"}], rows: 2}`))
	wantText(t, env.Run("cat", "m.yaml", "x.csv"), "a,b\n", "1,2\n", "4,3\n")
}

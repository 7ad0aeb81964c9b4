package records

import (
	"fmt"
	"strings"
	"testing"

	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

func TestShardsShareOneSchema(t *testing.T) {
	env := dsfstest.New(t)
	for name, content := range map[string]string{
		"json/a.jsonl":             `{"id":1}` + "\n",
		"json/b.jsonl":             `{"id":2,"m":{"v":5}}` + "\n",
		"json/c.json":              `[{"id":3,"m":null}]`,
		"json/d.jsonl":             "",
		"tables/a.csv":             "id,text\n1,a\n",
		"tables/b.tsv":             "Text\tID\tnote\nb\t2\tnew\n",
		"tables/c.csv":             "",
		"tables/d.parquet":         string(parquetOf(t, "d")),
		"cases/a.csv":              "n,N\n1,2\n",
		"cases/b.csv":              "n,m\n3,4\n",
		"mixed/a.parquet":          string(parquetOf(t, "p")),
		"mixed/b.jsonl":            `{"url":"u"}` + "\n",
		"words/a.csv":              "yes,oui\nno,non\n",
		"words/b.csv":              "cat,chat\ndog,chien\n",
		"hive/k=a%2Fb/n=1/x.csv":   "id\n1\n",
		"hive/k=c/n=2/x.parquet":   string(parquetOf(t, "p")),
		"hive/k=c/n=10/x.jsonl":    `{"id": 3}` + "\n",
		"hive/k=damaged/n=0/x.csv": "id\n1,2,3\n",
		"own/text=01/x.jsonl":      `{"text":1}` + "\n{}\n",
		"own/text=p/x.parquet":     string(parquetOf(t, "p")),
		"own/text=a/x.jsonl":       `{"text":"a"}` + "\n" + `{"text":"z"}` + "\n",
		"own/text=b/x.csv":         "text\nb\nz\n",
		"own/text=b/y.csv":         "text\nb\n",
		"alike/k=True/x.csv":       "k\ntrue\nk\n",
		"alike/k=True/y.csv":       "k\n\"\"\n",
		"alike/k=1e-07/x.csv":      "k\n1e-7\n",
		"alike/k=1 10%3A00/x.csv":  "k\n1T10:00\n",
		"alike/k=2024-01-01/x.csv": "k\n1704067200000\n",
		"own/text=c/x.parquet":     string(parquetOf(t, "z")),
	} {
		env.Write("data/"+name, []byte(content))
	}
	mount := env.Mount("./data")
	for path, want := range map[string]string{
		"json/@field=m.v/@join/all.txt":                        "\n5\n\n",
		"json/@field=m.v/@lines=1/@join/all.txt":               "\n5\n\n",
		"json/@where=m.v,ge,1/@csv=id/@join/all.csv":           "id\n2\n",
		"json/@csv=id,m.v/@join/@part=2of3/all.csv":            "id,m.v\n3,\n",
		"tables/@csv/@join/all.csv":                            "id,text,note,content\n1,a,,\n2,b,new,\n0,d,,d\n",
		"tables/@tsv/@join,files=3of4/all.tsv":                 "id\ttext\tnote\tcontent\n0\td\t\td\n",
		"tables/@field=note/@join/all.txt":                     "\nnew\n\n",
		"cases/@csv/@join/all.csv":                             "n,N,m\n1,2,\n3,,4\n",
		"mixed/@jsonl/@join/@csv=text,url/all.csv":             "text,url\np,\n,u\n",
		"words/@table,noheader/@join/@part=1of2/all.csv":       "1,2\ncat,chat\ndog,chien\n",
		"hive/@where=n,gt,0/@csv=k,n,id/@join/all.csv":         "k,n,id\na/b,1,1\nc,10,3\nc,2,0\n",
		"hive/@where=k,eq,c/@jsonl/@join/all.jsonl":            `{"id": 3}` + "\n" + `{"id":0,"text":"p","content":"p","k":"c","n":"2"}` + "\n",
		"hive/@where=n,eq,1/@csv=id/@jsonl/@join/all.jsonl":    `{"id":"1"}` + "\n",
		"hive/@where=n,eq,1/@where=id,eq,1/@csv/@join/all.csv": "id,k,n\n1,a/b,1\n",
		"own/@where=text,eq,1/@join/all.jsonl":                 `{"text":1}` + "\n{}\n",
		"own/@where=text,eq,p/@field=text/@join/all.txt":       "p\n",
		"own/text=b/@where=text,eq,z/x.csv":                    "text\nz\n",
		"alike/@csv/@where=k,eq,True/@join/all.csv":            "k\ntrue\nk\n\"\"\n",
		"alike/@where=k,eq,1e-07/@join/all.csv":                "k\n1e-7\n",
		"alike/@where=k,eq,1 10:00/@join/all.csv":              "k\n1T10:00\n",
		"alike/@where=k,eq,2024-01-01/@join/all.csv":           "k\n1704067200000\n",
	} {
		if got := string(mount.Read(path)); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	for path, want := range map[string]string{
		"json/@field=m.v/a.txt":                        "no such field",
		"json/@field=m.w/@join/all.txt":                "no such field",
		"json/@where=m.w,eq,1/@join/all.jsonl":         "no such field",
		"tables/@csv=id,typo/@join/@shuffle=1/all.csv": "no such field",
		"tables/@where=typo,eq,1/@field=id/d.txt":      "no such field",
		"mixed/@jsonl/@join/@field=typo/all.txt":       "no such field",
		"cases/@csv=n,N/b.csv":                         "no such field",
		"words/@csv/@join/all.csv":                     "@table,noheader",
		"own/@where=text,eq,a/@join/all.jsonl":         "its folder passes",
		"own/@where=text,eq,b/@jsonl/@join/all.jsonl":  "its folder passes",
		"own/@where=text,eq,c/@csv/@join/all.csv":      "its folder passes",
		"own/@csv=text/@where=text,eq,b/@join/all.csv": "its folder passes",
	} {
		if result := mount.TryShell("cat '" + path + "'"); result.Code == 0 || result.Stdout != "" {
			t.Errorf("%s gives %+v", path, result)
		}
		if message := env.Fail("cat", "./data", path); !strings.Contains(message, want) {
			t.Errorf("%s fails with %s", path, message)
		}
	}
}

func TestAPartOfAConversionFetchesOnlyItsShards(t *testing.T) {
	const shards, rows = 8, 3000
	all := texts(rows)
	var wet, table strings.Builder
	table.WriteString("id,text\n")
	for i, text := range all {
		wet.WriteString(wetOf(text))
		fmt.Fprintf(&table, "%d,%s\n", i, text)
	}
	for suffix, content := range map[string]string{".jsonl": jsonLinesOf(all), ".csv": table.String(), ".wet": wet.String()} {
		t.Run(suffix, func(t *testing.T) {
			env, web := dsfstest.New(t), webtest.New(t)
			shard := archivetest.Zstd(t, content)
			for i := range shards {
				web.Set(fmt.Sprint(i, suffix, ".zst"), shard)
			}
			source := fmt.Sprintf("%s/{0..%d}%s.zst", web.URL, shards-1, suffix)
			run := func(command, cache string, paths ...string) string {
				return env.Run(append([]string{command, "--index-store", "indexes", "--cache-dir", cache, source}, paths...)...)
			}
			run("index", "indexer")
			run("index", "indexer", "@where=text,minlen,1")
			want := strings.Join(all, "\n") + "\n"
			for i, c := range []struct{ path, header string }{
				{"@field=text/@join/@part=5of8/all.txt", ""},
				{"@jsonl/@csv=text/@join/@part=5of8/all.csv", "text\n"},
				{"@where=text,minlen,1/@field=text/@join/@part=5of8/all.txt", ""},
			} {
				before := web.Bytes()
				if got := run("cat", fmt.Sprint("rank", i), c.path); got != c.header+want {
					t.Errorf("%s is %.100q", c.path, got)
				}
				if fetched := web.Bytes() - before; fetched > 3*int64(len(shard)) {
					t.Errorf("%s fetched %d bytes, and a shard has %d", c.path, fetched, len(shard))
				}
			}
		})
	}
}

func TestTheFirstRowsOfAColdConversionNeedNoScan(t *testing.T) {
	env, web := dsfstest.New(t), webtest.New(t)
	content := []byte(strings.Repeat(jsonLinesOf(texts(1000)), 40))
	url := web.Set("a.jsonl", content)
	for i, path := range []string{"@field=text/@lines=5/a.txt", "@csv=text/@lines=5/a.csv", "@tsv=text/@join/@lines=5/all.tsv"} {
		before := web.Bytes()
		env.Run("cat", "--cache-dir", fmt.Sprint("cache", i), url, path)
		if fetched := web.Bytes() - before; fetched > int64(len(content))/2 {
			t.Errorf("%s fetched %d of %d bytes", path, fetched, len(content))
		}
	}
}

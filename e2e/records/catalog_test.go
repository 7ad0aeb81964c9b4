package records

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"dsfs/internal/dataset/catalog"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

const (
	hub   = "hf://datasets/"
	crawl = "https://data.commoncrawl.org/"
)

// corpora has one shard of each open corpus with text: its path, and its object.
var corpora = map[string]string{
	"common_crawl/CC-MAIN-2024-10/1.0/wet/a.warc.wet":                crawl + "crawl-data/CC-MAIN-2024-10/segments/1.0/wet/a.warc.wet.gz",
	"common_crawl/CC-MAIN-2026-04/1.0/wet/a.warc.wet":                crawl + "crawl-data/CC-MAIN-2026-04/segments/1.0/wet/a.warc.wet.gz",
	"common_pile/arxiv_papers/a.jsonl":                               hub + "common-pile/comma_v0.1_training_dataset/arxiv_papers/a.jsonl.gz",
	"dclm/global-shard_10_of_10/local-shard_0_of_10/a.jsonl":         hub + "mlfoundations/dclm-baseline-1.0/global-shard_10_of_10/local-shard_0_of_10/a.jsonl.zst",
	"dolma/books/books-0000.json":                                    "https://olmo-data.org/dolma-v1_7/books/books-0000.json.gz",
	"finemath/finemath-4plus/a.parquet":                              hub + "HuggingFaceTB/finemath/finemath-4plus/a.parquet",
	"finepdfs/data/eng_Latn/train/a.parquet":                         hub + "HuggingFaceFW/finepdfs/data/eng_Latn/train/a.parquet",
	"fineweb/sample/10BT/000_00000.parquet":                          hub + "HuggingFaceFW/fineweb/sample/10BT/000_00000.parquet",
	"fineweb_2/data/nob_Latn/test/a.parquet":                         hub + "HuggingFaceFW/fineweb-2/data/nob_Latn/test/a.parquet",
	"fineweb_edu/data/CC-MAIN-2024-10/a.parquet":                     hub + "HuggingFaceFW/fineweb-edu/data/CC-MAIN-2024-10/a.parquet",
	"hplt/eng_Latn/8_479.jsonl":                                      "https://data.hplt-project.org/three/sorted/eng_Latn/8_479.jsonl.zst",
	"nemotron_cc/quality=high/kind=actual/a.jsonl":                   crawl + "contrib/Nemotron/Nemotron-CC/data-jsonl/quality=high/kind=actual/a.jsonl.zstd",
	"open_web_math/data/a.parquet":                                   hub + "open-web-math/open-web-math/data/a.parquet",
	"openwebtext/plain_text/a.parquet":                               hub + "Skylion007/openwebtext/plain_text/a.parquet",
	"pes2o/data/v2/train-00000-of-00020.json":                        hub + "allenai/peS2o/data/v2/train-00000-of-00020.json.gz",
	"redpajama/arxiv/a.jsonl":                                        "https://data.together.xyz/redpajama-data-1T/v1.0.0/arxiv/a.jsonl",
	"refinedweb/data/train-00000-of-05534-b8fc5348cbe605a5.parquet":  hub + "tiiuae/falcon-refinedweb/data/train-00000-of-05534-b8fc5348cbe605a5.parquet",
	"smollm/cosmopedia-v2/a.parquet":                                 hub + "HuggingFaceTB/smollm-corpus/cosmopedia-v2/a.parquet",
	"starcoderdata/python/a.parquet":                                 hub + "bigcode/starcoderdata/python/a.parquet",
	"tinystories/data/a.parquet":                                     hub + "roneneldan/TinyStories/data/a.parquet",
	"wikipedia/20231101.en/a.parquet":                                hub + "wikimedia/wikipedia/20231101.en/a.parquet",
	"wikitext/wikitext-103-raw-v1/validation-00000-of-00001.parquet": hub + "Salesforce/wikitext/wikitext-103-raw-v1/validation-00000-of-00001.parquet",
}

// standIns gives every object, by its URL. Each shard's text is its URL.
func standIns(t *testing.T) map[string][]byte {
	objects := map[string][]byte{
		hub + "allenai/dolma/urls/v1_7.txt":                           []byte("https://olmo-data.org/dolma-v1_7/books/books-0000.json.gz\nhttps://olmo-data.org/dolma-v1_7/wiki/b.json.gz\n"),
		"https://data.together.xyz/redpajama-data-1T/v1.0.0/urls.txt": []byte("https://data.together.xyz/redpajama-data-1T/v1.0.0/arxiv/a.jsonl\nhttps://data.together.xyz/redpajama-data-1T/v1.0.0/book/book.jsonl\n"),
		crawl + "contrib/Nemotron/Nemotron-CC/data-jsonl.paths.gz": archivetest.Gzip(t, "contrib/Nemotron/Nemotron-CC/data-jsonl/quality=high/kind=actual/a.jsonl.zstd\n"+
			"contrib/Nemotron/Nemotron-CC/data-jsonl/quality=low/kind=actual/b.jsonl.zstd\n"),
		hub + "bigcode/starcoderdata/README.md":                                        []byte("card"),
		hub + "criteo/CriteoClickLogs/data/day=2015-02-15/a.parquet":                   parquetOf(t, "a"),
		hub + "criteo/CriteoClickLogs/data/day=2015-02-16/a.parquet":                   parquetOf(t, "b"),
		"https://archive.ics.uci.edu/ml/machine-learning-databases/00280/HIGGS.csv.gz": archivetest.Gzip(t, "1.0"+strings.Repeat(",0.5", 27)+",0.7\n"),
	}
	for _, name := range []string{"CC-MAIN-2024-10", "CC-MAIN-2026-04"} {
		objects[crawl+"crawl-data/"+name+"/wet.paths.gz"] = archivetest.Gzip(t, fmt.Sprintf("crawl-data/%s/segments/1.0/wet/a.warc.wet.gz\ncrawl-data/%[1]s/segments/2.0/wet/b.warc.wet.gz\n", name))
	}
	for shown, url := range corpora {
		text := jsonLinesOf([]string{url})
		if path.Ext(shown) == ".wet" {
			text = wetOf(url)
		}
		switch path.Ext(url) {
		case ".parquet":
			objects[url] = parquetOf(t, url)
		case ".gz":
			objects[url] = archivetest.Gzip(t, text)
		case ".jsonl":
			objects[url] = []byte(text)
		default:
			objects[url] = archivetest.Zstd(t, text)
		}
	}
	return objects
}

func TestOpenCorpora(t *testing.T) {
	env, web := dsfstest.New(t), webtest.New(t)
	// The Hub's stand-in is a folder, which can be listed.
	flags, hosts := []string{"--mirror=" + hub + "=" + env.Path("hub") + "/"}, map[string]bool{}
	for url, content := range standIns(t) {
		if rest, ok := strings.CutPrefix(url, hub); ok {
			env.Write("hub/"+rest, content)
			continue
		}
		rest := strings.TrimPrefix(url, "https://")
		web.Set(rest, content)
		if host, _, _ := strings.Cut(rest, "/"); !hosts[host] {
			hosts[host], flags = true, append(flags, "--mirror=https://"+host+"/="+web.URL+"/"+host+"/")
		}
	}
	mount := env.Mount(flags...)
	fields := map[string]string{}
	for _, dataset := range catalog.List() {
		_, field, _ := strings.Cut(dataset.Description, "field `")
		fields[dataset.Name] = strings.TrimSuffix(field, "`")
	}
	for shown, url := range corpora {
		name, below, _ := strings.Cut(shown, "/")
		view := path.Join(name, "@field="+fields[name], strings.TrimSuffix(below, path.Ext(below))+".txt")
		if got := string(mount.Read(view)); got != url+"\n" {
			t.Errorf("%s is %q", view, got)
		}
	}
	got := mount.Shell("ls starcoderdata; cat criteo/@csv/@join/all.csv higgs/named/@csv=label,m_wwbb/HIGGS.csv; wc -l < higgs/HIGGS.csv")
	if got != "python\nid,text,content,day\n0,a,a,2015-02-15\n0,b,b,2015-02-16\nlabel,m_wwbb\n1.0,0.7\n1\n" {
		t.Errorf("the tables are\n%s", got)
	}
}

func TestMountingTheCatalogMakesNoRequest(t *testing.T) {
	env, web := dsfstest.New(t), webtest.New(t)
	for _, name := range []string{"HF_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY", "STORAGE_EMULATOR_HOST"} {
		env.Setenv(name, web.URL)
	}
	names := catalog.Names()
	listed := env.Mount().Shell("ls -l > /dev/null; stat * > /dev/null; ls -l common_crawl fineweb hplt/eng_Latn > /dev/null; ls")
	if listed != strings.Join(names, "\n")+"\n" || len(names) != 29 || web.Requests() > 0 {
		t.Errorf("after %d requests, the listing is\n%s", web.Requests(), listed)
	}
	page, err := os.ReadFile(filepath.Join(dsfstest.Root(t), "docs", "catalog.md"))
	for _, name := range names {
		if !strings.Contains(string(page), "| `"+name+"`") && !strings.Contains(string(page), "| `"+name+"/") {
			t.Errorf("the manual lacks %s (%v)", name, err)
		}
	}
}

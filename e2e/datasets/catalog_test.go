package datasets

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func parsed(t *testing.T, text string) (records []map[string]any) {
	t.Helper()
	for line := range strings.Lines(text) {
		var record map[string]any
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		records = append(records, record)
	}
	return records
}

// standIns fills a host, and gives the records that each path should then hold.
func standIns(h host) map[string]string {
	want := map[string]string{}
	for path, object := range map[string]string{
		"c5/en/shard_63/subshard_7.jsonl":         "c5/EasyLM/cluster/c5_train/shard_63/subshard_7/text.jsonl",
		"c5/other/shard_1023.jsonl":               "c5/EasyLM/v1/c5_train/shard_1023.jsonl",
		"pile/all/train/29.jsonl":                 "pile/public/AI/pile/train/29.jsonl.zst",
		"pile/all/validation.jsonl":               "pile/public/AI/pile/val.jsonl.zst",
		"pile/all/test.jsonl":                     "pile/public/AI/pile/test.jsonl.zst",
		"pile/europarl/train.jsonl":               components + "EuroParliamentProceedings_1996_2011.jsonl.zst",
		"pile/free_law/train.jsonl":               components + "FreeLaw_Opinions.jsonl.zst",
		"pile/nih_exporter/train.jsonl":           components + "NIH_ExPORTER_awarded_grant_text.jsonl.zst",
		"pile/pubmed/train.jsonl":                 components + "PUBMED_title_abstracts_2019_baseline.jsonl.zst",
		"pile/ubuntu_irc/train.jsonl":             components + "ubuntu_irc_until_2020_9_1.jsonl.zst",
		"pile_uncopyrighted/all/validation.jsonl": "hub/monology/pile-uncopyrighted/val.jsonl.zst",
	} {
		want[path] = fmt.Sprintf(`{"text":%q}`+"\n", object)
		h.Set(object, zstdOf(want[path]))
	}
	for _, path := range []string{"c4/en/c4-train.01023-of-01024.json", "c4/realnewslike/c4-validation.00000-of-00001.json"} {
		want[path] = fmt.Sprintf(`{"text":%q}`+"\n", path)
		h.Set("hub/allenai/"+path+".gz", gzipOf(want[path]))
	}

	const wiki, arxiv = `{"meta":{"pile_set_name":"Wikipedia (en)"}}` + "\n", `{"meta":{"pile_set_name":"ArXiv"}}` + "\n"
	h.Set("hub/monology/pile-uncopyrighted/train/07.jsonl.zst", zstdOf(wiki+arxiv+wiki))
	want["pile_uncopyrighted/wikipedia/train/07.jsonl"] = wiki + wiki
	want["pile_uncopyrighted/arxiv/train/07.jsonl"] = arxiv
	want["pile_uncopyrighted/github/train/07.jsonl"] = ""

	h.Set("enron/enron_mail_20150507.tar.gz", gzipOf(tarOf("maildir/o'neil/2.", "caf\xe9\n", "maildir/.hidden", "no", "maildir/a/1.", "é")))
	want["pile/enron_emails/train.jsonl"] = `{"text":"caf\n","meta":"{'file': \"maildir/o'neil/2.\"}"}` + "\n" + `{"text":"é","meta":"{'file': 'maildir/a/1.'}"}`
	for subset, object := range map[string]string{"hacker_news": "hn.tar.gz", "pubmed_central": "PMC_extracts.tar.gz"} {
		h.Set(components+object, gzipOf(tarOf("d/17.v2.md", subset, "d/__skipped", "no")))
		want["pile/"+subset+"/train.jsonl"] = `{"text":"` + subset + `","meta":"{'id': '17'}"}`
	}
	for subset, object := range map[string]string{"uspto": "pile_uspto.tar", "github": "github.tar"} {
		first, second := `{"text":"`+subset+`"}`, `{"text":"second"}`
		h.Set(components+object, []byte(tarOf("d/z.jsonl.zst", string(zstdOf(first)), "d/a.jsonl.zst", string(zstdOf(second)))))
		want["pile/"+subset+"/train.jsonl"] = first + "\n" + second
		want["pile/"+subset+"/files/d/a.jsonl"] = second
	}

	const odinsynth = "hub/enoriega/odinsynth_dataset/"
	h.Set(odinsynth+"merged_train_split_train.jsonl.gz", gzipOf(`{"match":true,"id":"7","question":"q","context":"c","match_start":0,"match_end":1}`+"\nbad\n"))
	for split, object := range map[string]string{"train": "train", "validation": "val", "test": "test"} {
		// Go cannot write bzip2, and dsfs goes by the content.
		h.Set(odinsynth+object+".tar.bz2", gzipOf(tarOf("steps.tsv", "7\t"+split+"\tb\tc\t1\t2\n8\ta\tb\tc\t1\t2\n")))
		want["odinsynth/"+split+".jsonl"] = `{"rule_id":7,"parent":"` + split + `","child":"b","negative_child":"c","spec":["c"],"matches":[[0,1]],"step":1,"length":2}`
	}
	for _, kind := range []string{"list", "text"} {
		h.Set("hub/Fraser/dream-coder/_t."+kind+".csv", []byte("input,output\r\n"+kind+",\"1,\n2\"\r\n"))
		want["program_synthesis/"+kind+"/test.jsonl"] = `{"input":"` + kind + `","output":"1,\n2"}` + "\n"
		want["program_synthesis/all/test.jsonl"] += want["program_synthesis/"+kind+"/test.jsonl"]
	}
	return want
}

func TestCatalog(t *testing.T) {
	h := newHost(t)
	want := standIns(h)
	mount := dsfstest.New(t).Mount(h.mirrors()...)
	listed := mount.Shell("ls pile/uspto; ls -l c5/en/shard_3 c4/en | grep -c json")
	if listed != "train.jsonl\n1096\n" || h.Requests() > 0 {
		t.Errorf("after %d requests, the listing is\n%s", h.Requests(), listed)
	}
	for path, records := range want {
		if diff := cmp.Diff(parsed(t, records), parsed(t, string(mount.Read(path)))); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
	for path, causes := range map[string][]string{
		"pile/all/train/03.jsonl":           {"train/03.jsonl.zst", "404", "--mirror"},
		"c5/other/shard_5.jsonl":            {"shard_5.jsonl", "404", "--mirror"},
		"program_synthesis/all/train.jsonl": {"--allow-commands"},
	} {
		result := mount.TryShell("cat " + path)
		if result.Code == 0 || slices.ContainsFunc(causes, func(cause string) bool { return !strings.Contains(mount.Log(), cause) }) {
			t.Errorf("%s gives %+v, and the log lacks one of %q:\n%s", path, result, causes, mount.Log())
		}
	}
}

func TestBadRowNamesSourceMemberAndLine(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("a.tar", []byte(tarOf("good.jsonl", "{}\n{}", "bad.jsonl.gz", string(gzipOf("{}\nnot json\n")))))
	env.Write("data.yaml", []byte("version: 1\nfiles:\n  x: {filter: {concat_members: a.tar}, field: a, equals: b}"))
	message := env.Fail("cat", "data.yaml", "x")
	for _, part := range []string{"a.tar", "bad.jsonl.gz", "line 2"} {
		if !strings.Contains(message, part) {
			t.Errorf("%q lacks %q", message, part)
		}
	}
}

// generator stands in for one of dreamcoder's modules. Like them, it prints as it works.
const generator = `
import types

def %s():
    print("making tasks")
    examples = [(([i],), [i, "%s"]) for i in range(%d)]
    return [types.SimpleNamespace(name="%[2]s", request="t -> t", examples=examples)]
`

func TestProgramSynthesisGeneratesItsTrainingRows(t *testing.T) {
	testenv.Program(t, "python3")
	env := dsfstest.New(t)
	sizes := map[string]int{"text": 100, "list": 700}
	env.Write("site/dreamcoder/domains/text/makeTextTasks.py", fmt.Appendf(nil, generator, "makeTasks", "text", sizes["text"]))
	env.Write("site/dreamcoder/domains/list/main.py", fmt.Appendf(nil, generator, "main", "list", sizes["list"]))
	env.Setenv("PYTHONPATH", env.Path("site"))
	mount := env.Mount("--allow-commands", "program_synthesis")
	for config, kinds := range map[string][]string{"text": {"text"}, "list": {"list"}, "all": {"text", "list"}} {
		records := parsed(t, string(mount.Read("program_synthesis/"+config+"/train.jsonl")))
		counts := map[string]int{}
		for _, record := range records {
			counts[fmt.Sprint(record)]++
		}
		total := 0
		for _, kind := range kinds {
			var times []int
			for i := range sizes[kind] {
				times = append(times, counts[fmt.Sprintf("map[description:%s input:([%d],) output:[%[2]d, '%[1]s'] types:t -> t]", kind, i)])
				total += times[i]
			}
			if slices.Min(times) == 0 || slices.Max(times)-slices.Min(times) > 1 {
				t.Errorf("%s uses %s rows from %d to %d times", config, kind, slices.Min(times), slices.Max(times))
			}
		}
		if len(records) != 3782 || total != 3782 {
			t.Errorf("%s has %d rows, of which %d are known", config, len(records), total)
		}
	}

	without := dsfstest.New(t).Fail("cat", "--allow-commands", "program_synthesis", "program_synthesis/text/train.jsonl")
	if !strings.Contains(without, "No module named 'dreamcoder'") {
		t.Errorf("without the package: %s", without)
	}
}

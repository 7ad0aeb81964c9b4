package rows

import (
	"io/fs"
	"strings"
	"testing"
)

func wantContents(t *testing.T, tree fs.FS, contents map[string]string) {
	t.Helper()
	for path, want := range contents {
		if got, err := fs.ReadFile(tree, path); string(got) != want || err != nil {
			t.Errorf("%s is %.80q, %v; want %.80q", path, got, err, want)
		}
	}
}

func TestAValueOnSeveralLinesIsNeverCutHoweverLateItComes(t *testing.T) {
	const line = `{"id":1}` + "\n"
	start := strings.Repeat(line, 20_000)
	const spread = `{"id":2,"kids":[` + "\n" + `{"id":-1}` + "\n" + `]}` + "\n"
	const malformed = `{"id":2,` + "\n"
	for _, indexed := range []bool{false, true} {
		tree := treeOf(t, indexed, map[string]string{
			"lines/a.jsonl": start + spread + line, "json/a.json": start + spread + line,
			"malformed/a.jsonl": start + malformed + line, "shared/a.jsonl": start + `{"id":2}{"id":3}` + "\n",
		})
		for _, stack := range []string{
			"@lines=20001", "@lines=20002", "@lines=20003-", "@part=1of2", "@shuffle=1", "@shuffle=1,full", "@every=0of2",
			"@sample=99%", "@clean/@lines=20002", "@jsonl",
		} {
			wantRefusal(t, tree, "lines/"+stack+"/a.jsonl", "ends inside a JSON value")
			wantRefusal(t, tree, "lines/@join/"+stack+"/all.jsonl", "ends inside a JSON value")
		}
		wantRefusal(t, tree, "lines/@lines=20002/@field=id/a.txt", "line 20001 ends inside")
		wantRefusal(t, tree, "json/@lines=20002/a.json", "line 20001 ends inside")
		wantRefusal(t, tree, "json/@jsonl/a.jsonl", "@jsonl=id,text")
		wantContents(t, tree, map[string]string{
			"lines/@lines=20000/a.jsonl":            line,
			"lines/@jsonl=id/@lines=20001-/a.jsonl": `{"id":2}` + "\n" + line,
			"malformed/@lines=20001-/a.jsonl":       malformed + line,
			"shared/@lines=20001/@field=id/a.txt":   "2\n3\n",
		})
	}
}

func TestLinesThatAllEndWithACommaAreStillLines(t *testing.T) {
	for _, line := range []string{`{"id":1},`, `{"text":"` + strings.Repeat("x", 9000) + `"},`, `{'id': 1},`, "Dear reader,"} {
		line += "\n"
		text := strings.Repeat(line, 200)
		tree := treeOf(t, false, map[string]string{"a.jsonl": text, "b.json": text})
		wantContents(t, tree, map[string]string{
			"@lines=150/a.jsonl": line, "@shuffle=1/b.json": text, "@jsonl/a.jsonl": text, "@join/@part=1of2/all.jsonl": text,
		})
	}
}

func TestHeaderlessFilesThatDifferAreNotReadAsOneTable(t *testing.T) {
	tree := treeOf(t, false, map[string]string{
		"wider/a.csv": "1,a\n2,b\n", "wider/b.csv": "3,c,x\n4,d,y\n",
		"single/a.csv": "1\n2\n", "single/b.csv": "3;c\n4;d\n",
		"spaced/a.csv": "1,a\n2,b\n", "spaced/b.csv": "3, c\n4, d\n",
	})
	for _, folder := range []string{"wider", "single", "spaced"} {
		for _, stack := range []string{"@join", "@join/@part=1of2", "@shuffle=1/@join/@lines=3-", "@join/@clean"} {
			wantRefusal(t, tree, folder+"/"+stack+"/@table,noheader/all.csv", "put @table,noheader before @join")
		}
	}
	wantRefusal(t, tree, "wider/@join/@jsonl/all.jsonl", "@table,noheader")
	wantContents(t, tree, map[string]string{
		"wider/@join/all.csv":                            "1,a\n2,b\n3,c,x\n4,d,y\n",
		"wider/@table,noheader/@join/all.csv":            "1,2,3\n1,a,\n2,b,\n3,c,x\n4,d,y\n",
		"single/@join/@table,noheader,sep=comma/all.csv": "1\n1\n2\n3;c\n4;d\n",
	})
}

func TestARowOfDataNeverBecomesTheHeader(t *testing.T) {
	const words = "en,fr\nyes,oui\nno,non\na;b;c,d\ncat,chat\n"
	for _, indexed := range []bool{false, true} {
		tree := treeOf(t, indexed, map[string]string{
			"words/a.csv": words, "words.txt": words,
			"sizes.csv":  "item,size\nshirt,M\nshoe,42\nboot,44\n",
			"titled.csv": "Words\n\nen;fr\nyes;oui\nno;non\n",
			"padded.csv": "Words,\nen,fr\nyes,oui\n",
			"noted.csv":  "# by A, B and C\n\n# 2024\nid,fr\n1,oui\n2,non\n",
			"hashed.csv": "#" + words,
		})
		for _, stack := range []string{"@lines=3-", "@lines=4-", "@lines=2-/@lines=2-", "@lines=3-/@clean", "@shuffle=1,noheader/@clean"} {
			wantRefusal(t, tree, "words/"+stack+"/@jsonl/a.jsonl", "add ,header")
			wantRefusal(t, tree, "words/"+stack+"/@table/a.csv", "add ,header")
			wantRefusal(t, tree, "words/@join/"+stack+"/@jsonl/all.jsonl", "add ,header")
		}
		wantRefusal(t, tree, "words/@lines=3-/@join/@jsonl/all.jsonl", "add ,header")
		wantRefusal(t, tree, "@lines=2-/@jsonl/sizes.jsonl", "add ,header")
		wantRefusal(t, tree, "@lines=2-/@jsonl/hashed.jsonl", "add ,header")
		wantRefusal(t, tree, "@lines=4-/@jsonl/titled.jsonl", "add ,header")
		wantRefusal(t, tree, "@lines=3-/@table/words.csv", "put @table before the line views")
		wantRefusal(t, tree, "@every=1of2/@table/words.csv", "put @table before the line views")
		wantContents(t, tree, map[string]string{
			"words/@lines=4-,header/@jsonl/a.jsonl":   `{"en":"cat","fr":"chat"}` + "\n",
			"words/@lines=4/@table,noheader/a.csv":    "1,2\na;b;c,d\n",
			"words/@lines=4-/@part=1of2/a.csv":        "cat,chat\n",
			"words/@lines=4-/@table,header/a.csv":     "a;b;c,d\ncat,chat\n",
			"words/@join/@clean/@field=en/all.txt":    "yes\nno\na;b;c\ncat\n",
			"@lines=3-/@field=fr/titled.txt":          "oui\nnon\n",
			"@lines=5-/@table,noheader/titled.csv":    "1,2\nno,non\n",
			"@lines=4-/@field=fr/noted.txt":           "oui\nnon\n",
			"@lines=2-/@field=fr/padded.txt":          "oui\n",
			"@lines=4,header/@table/words.csv":        "en,fr\ncat,chat\n",
			"words/@lines=100-/@table,noheader/a.csv": "",
		})
	}
}

func TestWholeNumbersInFolderNamesAreComparedAsNumbers(t *testing.T) {
	tree := treeOf(t, false, map[string]string{
		"n=01/a.csv": "x\na\n", "n=1.0/a.csv": "x\nb\n", "n=1.10/a.csv": "x\nc\n", "n=10/a.csv": "x\nd\n", "n=1e0/a.csv": "x\ne\n",
	})
	for condition, want := range map[string]string{
		"eq,1": "a\nb\n", "eq,01": "a\nb\n", "ne,1": "c\nd\ne\n", "eq,1.10": "c\n", "eq,1e0": "e\n", "ne,1.1": "a\nb\nc\nd\ne\n", "gt,2": "d\n",
	} {
		where := "@where=n," + condition
		wantContents(t, tree, map[string]string{
			where + "/@field=x/@join/all.txt":                     want,
			"@jsonl/@join/" + where + "/@field=x/all.txt":         want,
			"@csv/@join/@lines=1-/" + where + "/@field=x/all.txt": want,
		})
	}
}

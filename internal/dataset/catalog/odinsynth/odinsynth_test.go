package odinsynth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/enginetest"
	"dsfs/internal/testkit/testenv"
)

const base = "https://example.org/"

type fixture struct {
	*enginetest.Rig
	log bytes.Buffer
}

func newFixture(t *testing.T, specs string, rows ...archivetest.Member) *fixture {
	f := &fixture{Rig: enginetest.New(t, func(o *engine.Options) { o.Spacing, o.CacheSize = 10_000, 0 })}
	f.Objects.Set(base+"specs.jsonl.gz", archivetest.Gzip(t, specs))
	f.Objects.Set(base+"rows.tgz", archivetest.Gzip(t, archivetest.Tar(t, rows...)))
	return f
}

func (f *fixture) read(ctx context.Context, off, end int64) (string, error) {
	pin := func(name string) tree.Pinner {
		return func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
			return f.Object(ctx, effort, base+name, nil)
		}
	}
	specs := format.Entry(f.Engine, format.Object{Name: "specs.jsonl.gz", Pin: pin("specs.jsonl.gz")}, archive.Folder).Open
	file, err := Join(f.Engine, archive.Open(f.Engine, "rows.tgz", pin("rows.tgz")), specs, slog.New(slog.NewTextHandler(&f.log, nil)))(ctx, tree.Wait)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(tree.NewReader(ctx, file, off, end))
	return string(text), err
}

func spec(id int, rule, sentence string) string {
	return fmt.Sprintf(`{"id": %d, "question": %q, "context": %q, "match": true, "match_start": %[1]d, "match_end": 9}`+"\n", id, rule, sentence)
}

func TestJoin(t *testing.T) {
	specs := spec(1, "r", "b") + "not json\n" + spec(2, "r", "b") + spec(3, "r", "a") + spec(3, "s", "c") + `{"match": false}` + "\n\n"
	f := newFixture(t, specs,
		archivetest.File("notes.txt", "skip"), archivetest.File("._a.tsv", "skip"),
		archivetest.File("a.tsv", "\uFEFF1\t\"p\"\"\n\"\tc\tn\t 0\t+1_0\r\n\r\n2\n3\tp\tc\tn\t1\t2\textra"))
	const want = `{"rule_id": 1, "parent": "p\"\n", "child": "c", "negative_child": "n", "spec": ["b", "a"], "matches": [[1, 9], [3, 9]], "step": 0, "length": 10}
{"rule_id": 3, "parent": "p", "child": "c", "negative_child": "n", "spec": ["c"], "matches": [[3, 9]], "step": 1, "length": 2}
`
	if got, err := f.read(t.Context(), 0, tree.End); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	if !strings.Contains(f.log.String(), "lines=7 skipped=2") {
		t.Errorf("log: %s", &f.log)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	specs := spec(1, "r", "a") + spec(2, "s", "a") + `{"id": 2, "question": "s", "context": "b", "match": 1}` + "\n"
	for _, c := range []struct{ specs, row, want string }{
		{specs, "one\tp\tc\tn\t0\t0", `rows.tgz: member "a.tsv": line 2: corrupt data: field 1, "one"`},
		{specs, "1\tp\tc\tn\t0", `member "a.tsv": line 2: corrupt data: the row has 5 fields`},
		{specs, "7\t\xff", "line 2: corrupt data: the row is not UTF-8"},
		{specs, "2\tp\tc\tn\t0\t0", "line 3 of " + base + "specs.jsonl.gz lacks match_start"},
		{specs + "\xff\n", "", "specs.jsonl.gz: line 4: corrupt data"},
	} {
		_, err := newFixture(t, c.specs, archivetest.File("a.tsv", "1\tp\tc\tn\t0\t0\n"+c.row)).read(t.Context(), 0, tree.End)
		if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("row %q: %v", c.row, err)
		}
	}
}

func TestSpecTooLargeToRemember(t *testing.T) {
	a, b := strings.Repeat("a", maxRemembered), strings.Repeat("b", 100)
	got, err := newFixture(t, spec(1, "r", a)+spec(1, "r", b), archivetest.File("a.tsv", "1\t\t\t\t0\t0\n1\t\t\t\t0\t0\n")).read(t.Context(), 0, tree.End)
	want := `{"rule_id": 1, "parent": "", "child": "", "negative_child": "", "spec": ["` + a + `", "` + b + `"], "matches": [[1, 9], [1, 9]], "step": 0, "length": 0}` + "\n"
	if err != nil || got != want+want {
		t.Errorf("%d bytes, want %d; error %v", len(got), 2*len(want), err)
	}
}

// model is the join in Python's own terms, with everything in memory.
const model = `
import csv, json, sys
specs, rows, joined = (open(name, encoding="utf-8", newline=ends) for name, ends in zip(sys.argv[1:], (None, "", "\n")))
rule_of, found, skipped = {}, {}, 0
for line in specs:
    try:
        item = json.loads(line)
        if item["match"]:
            number, pair = int(item["id"]), (item["context"], [item["match_start"], item["match_end"]])
            pairs = found.setdefault(item["question"], [])
            if all(pair[0] != other for other, _ in pairs):
                pairs.append(pair)
                rule_of[number] = item["question"]
    except Exception:
        skipped += 1
for row in csv.reader(rows, delimiter="\t"):
    if int(row[0]) in rule_of:
        sentences, matches = map(list, zip(*found[rule_of[int(row[0])]]))
        values = int(row[0]), *row[1:4], sentences, matches, int(row[4]), int(row[5])
        want, got = dict(zip("rule_id parent child negative_child spec matches step length".split(), values)), json.loads(next(joined))
        assert got == want, ascii((got, want))
assert not joined.read()
print("skipped=%d" % skipped, end="")
`

func TestJoinAgreesWithPython(t *testing.T) {
	python, random := testenv.Program(t, "python3"), rand.New(rand.NewPCG(4, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var specs, rows strings.Builder
	for i := range 4000 {
		id, rule := fmt.Sprint(random.IntN(300)), fmt.Sprint(random.IntN(200))
		line := fmt.Sprintf(`{"match": 0, "id": %s, "question": %s, "context": %s, "match_start": %d, "match_end": 9, "m\u0061tch": %s}`,
			pick(id, id, `"`+id+`"`, `" +0_`+id+`\n"`, id+".9", "-"+id, id+"e1", `"٤٢"`, "true", "null", `"1.0"`, `"1__0"`, `"_1"`, "NaN", "[1]"),
			pick(`"r`+rule+`"`, `"\u0072`+rule+`"`, rule, rule+".0", `"`+rule+`"`, "true", "null", "[]"),
			pick(`"é"`, `"\u00e9"`, `"NaN"`, `"s`+id+`"`, `"\ud83d\ude00"`, `"😀"`, `{"a":1,"b":[2]}`, `{"b": [2.0], "a": true}`, "null", "\"\t\""),
			i, pick("true", "true", "1", `"no"`, "[0]", "[[]]", "-Infinity", "NaN", "-NaN", "false", "0.0", "-0", `""`, "[ ]", "{}", "null"))
		specs.WriteString(pick(line, line, line, line, line, " "+line+" ", line[:20], "[]", "", "{}", "\uFEFF"+line) + pick("\n", "\n", "\r\n", "\r"))
		fmt.Fprintf(&rows, "%s\t%s\té\t\t%d\t-07\r\n", pick(id, " "+id, "-"+id), pick(`a"b`, "\"x\ty\r\n\"", `"q""q"z`), i)
	}
	f := newFixture(t, specs.String(), archivetest.File("a.tsv", rows.String()))
	joined, err := f.read(t.Context(), 0, tree.End)
	if err != nil || len(joined) < 200_000 {
		t.Fatalf("%d bytes, %v", len(joined), err)
	}
	args := []string{"-c", model}
	for _, text := range []string{specs.String(), rows.String(), joined} {
		args = append(args, filepath.Join(t.TempDir(), "input"))
		if err := os.WriteFile(args[len(args)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if output, err := exec.Command(python, args...).CombinedOutput(); err != nil || !strings.Contains(f.log.String(), string(output)+"\n") {
		t.Errorf("%v: %.2000s\nlog: %s", err, output, &f.log)
	}
	for range 10 {
		f.Restart()
		off := random.IntN(len(joined) - 1000)
		if got, err := f.read(t.Context(), int64(off), int64(off+1000)); err != nil || got != joined[off:off+1000] {
			t.Fatalf("wrong bytes at %d; error %v", off, err)
		}
	}
	if builds := strings.Count(f.log.String(), "\n"); builds != 1 {
		t.Errorf("the side table was built %d times", builds)
	}
}

func FuzzSpecs(f *testing.F) {
	f.Add(spec(1, "r", "a") + `{"id": " 1_0", "question": 1e2, "context": [{"a": NaN}], "match": [[]]}` + "\r")
	f.Fuzz(func(t *testing.T, specs string) {
		pairs := table.NewSorter(table.Space{Memory: 1 << 30})
		if _, _, err := readSpecs(strings.NewReader(specs), pairs); err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Fatal(err)
		}
		_ = pairs.Drain(t.Context(), func(_, value []byte) error {
			parts := strings.Split(string(value[8:]), string(separator))
			if _, ok := loads([]byte("[" + parts[0] + "," + parts[1] + "]")); len(parts) != 3 || !ok {
				t.Fatalf("the entry %q would not make JSON", parts)
			}
			return nil
		})
	})
}

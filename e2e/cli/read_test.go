package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

func TestCount(t *testing.T) {
	env := withShards(t)
	equal(t, env.Run("count", "./data"), "3 a.txt\n1 b.txt\n1 sub/c.txt\n5 total\n")
	equal(t, env.Run("count", "./data", "sub", "*.txt"), "1 sub/c.txt\n3 a.txt\n1 b.txt\n5 total\n")
	equal(t, env.Run("count", "x=./data", "x/@lines=2-/a.txt"), "2 x/@lines=2-/a.txt\n")
}

func TestCountGoesOnAfterAFailureButGivesNoTotal(t *testing.T) {
	env := withShards(t)
	whole := gz(t, noise(1, 100))
	env.Write("data/ab.txt.gz", whole[:len(whole)-4])
	result := env.Try("count", "./data", "*.txt", "missing", "sub")
	exits(t, result, 1)
	equal(t, result.Stdout, "3 a.txt\n1 b.txt\n1 sub/c.txt\n")
	mentions(t, result.Stderr, "ab.txt: ", "missing: ", "2 failed, 3 done")
}

func TestCountKeepsOrderAndFetchesOnlyOnce(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	var want strings.Builder
	total := 0
	for i := range 40 {
		lines := 1 + 20_000/(1+i*i) // the first take longest
		origin.Set(fmt.Sprintf("%02d.zst", i), zst(t, noise(uint64(i), lines)))
		fmt.Fprintf(&want, "%d %02d\n", lines, i)
		total += lines
	}
	fmt.Fprintf(&want, "%d total\n", total)
	source := origin.URL + "/{00..39}.zst"
	result := env.Try("count", "--cache-size=0", "--jobs=8", source)
	equal(t, result.Stdout, want.String())
	equal(t, result.Stderr, "") // no bars off a terminal

	before := origin.Bytes()
	equal(t, env.Run("count", "--cache-size=0", source), want.String())
	if fetched := origin.Bytes() - before; fetched > 40 {
		t.Errorf("counting indexed files fetched %d bytes", fetched)
	}
}

func TestCat(t *testing.T) {
	env := withShards(t)
	equal(t, env.Run("cat", "./data", "b.txt"), "b1\nb2")
	equal(t, env.Run("cat", "./data"), "a1\na2\na3\nb1\nb2\nc1\n")
	equal(t, env.Run("cat", "--raw", "./data"), "a1\na2\na3\nb1\nb2c1\n")
	equal(t, env.Run("cat", "./data", "@lines=2/*.txt"), "a2\nb2")

	large := noise(1, 100_000)
	equal(t, env.Run("cat", env.Write("large.zst", zst(t, large))), large)
}

func TestCatJoinsOnlyText(t *testing.T) {
	env := dsfstest.New(t)
	for name, content := range map[string]string{"bom": "\uFEFFx", "empty": "", "onlybom": "\uFEFF", "binary": "\x00\x01"} {
		env.Write("data/"+name, []byte(content))
	}
	equal(t, env.Run("cat", "./data", "bom", "empty", "onlybom", "bom"), "\uFEFFx\nx")
	equal(t, env.Run("cat", "./data", "binary", "bom", "binary", "binary"), "\x00\x01\uFEFFx\x00\x01\x00\x01")
}

func TestCatStopsAtTheFirstFailure(t *testing.T) {
	env := withShards(t)
	env.Write("data/ab.txt.gz", []byte("<html>Not found</html>"))
	result := env.Try("cat", "./data")
	exits(t, result, 1)
	equal(t, result.Stdout, "a1\na2\na3\n")
	mentions(t, result.Stderr, "ab.txt")

	exits(t, env.TryShell("dsfs cat ./data a.txt > /dev/full"), 1)
}

func TestPick(t *testing.T) {
	env := withShards(t)
	env.Write("numbers", []byte("3\r\n1\r\n3\r\n"))
	equal(t, env.Run("cat", "--pick", "numbers", "./data", "a.txt"), "a3\na1\na3\n")
	equal(t, env.Shell("echo 2 | dsfs cat --pick - ./data/a.txt.gz"), "a2\n")
	result := env.TryShell("echo 4 | dsfs cat --pick - ./data a.txt")
	exits(t, result, 1)
	mentions(t, result.Stderr, "a.txt", "4")
	exits(t, env.Try("cat", "--pick", "", "./data", "a.txt"), 2)
}

func TestAClosedPipeEndsACommandQuietly(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/x.zst", zst(t, noise(1, 50_000)))
	env.Write("small/x", []byte("1\n"))
	many := " ./small $(yes x | head -n 30000)"
	for _, command := range []string{"dsfs cat ./data", "seq 50000 | dsfs cat --pick - ./data", "dsfs ls" + many, "dsfs count" + many} {
		result := env.TryShell(command + ` | head -n 1 > /dev/null; exit ${PIPESTATUS[-2]}`)
		if result.Code != 0 || result.Stderr != "" {
			t.Errorf("%s: %+v", command, result)
		}
	}
}

func TestFetchLimit(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	url := origin.Set("x.zst", zst(t, noise(1, 200_000)))
	for _, limit := range []string{"0", "1MB"} {
		mentions(t, env.Fail("count", "--fetch-limit", limit, url), "--fetch-limit")
	}
	equal(t, env.Run("count", "--fetch-limit=none", url), "200000 x\n")
}

type listed struct {
	Path, Type          string
	Stored, Size, Lines *int64
	Indexed             bool
}

func list(t *testing.T, env *dsfstest.Env, args ...string) (rows []listed) {
	t.Helper()
	if err := json.Unmarshal([]byte(env.Run(append([]string{"ls", "--json"}, args...)...)), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestLsFetchesNoData(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	plain := noise(1, 60_000)
	stored := zst(t, plain)
	origin.Set("x.txt.zst", stored)
	origin.Set("mail.tar.gz", stored)
	source := origin.URL + "/{x.txt.zst,mail.tar.gz}"
	table := func() string { return strings.Join(strings.Fields(env.Run("ls", source)), " ") }

	equal(t, table(), fmt.Sprintf("STORED SIZE LINES STATE PATH - - - archive mail/ %d - - cold x.txt", len(stored)))
	if row := list(t, env, source)[1]; row.Path != "x.txt" || row.Size != nil || row.Lines != nil || row.Indexed {
		t.Errorf("a cold file is listed as %+v", row)
	}
	if origin.Bytes() > 10 {
		t.Errorf("fetched %d bytes", origin.Bytes())
	}

	env.Run("index", "--cache-size=0", source, "x.txt")
	before := origin.Bytes()
	mentions(t, table(), fmt.Sprintf("%d %d 60000 indexed x.txt", len(stored), len(plain)))
	if origin.Bytes() > before+10 {
		t.Errorf("fetched %d bytes", origin.Bytes()-before)
	}
}

func TestArchivesAreFolders(t *testing.T) {
	env := withShards(t)
	env.Shell("ln -s sub/c.txt data/link; ln -s .. data/sub/up; mkdir in; tar -C data -czf in/box.tar.gz .")
	equal(t, env.Run("count", "./in"), "3 box/a.txt\n1 box/b.txt\n1 box/sub/c.txt\n5 total\n")
	equal(t, env.Run("cat", "./in", "box/sub/up/link"), "c1\n")
	mentions(t, env.Run("ls", "./in", "box"), "box/a.txt", "box/link -> sub/c.txt")

	env.Shell("mkdir empty")
	equal(t, env.Run("ls", "--json", "./empty"), "[]\n")
	equal(t, env.Run("count", "./empty"), "0 total\n")
}

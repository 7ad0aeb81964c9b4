// Package archives tests archives through real mounts, against what tar and
// zip themselves make and extract.
package archives

import (
	"fmt"
	"strings"
	"testing"

	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
	"dsfs/internal/testkit/webtest"
)

func TestArchivesEqualTheTreeTheyWereMadeFrom(t *testing.T) {
	for _, program := range []string{"tar", "zip", "gzip", "bzip2", "xz", "zstd", "lz4"} {
		testenv.Program(t, program)
	}
	env := dsfstest.New(t)
	env.Write("src/big.jsonl", codectest.Text(1, 1500_000))
	env.Write("src/maildir/allen-p/1.", []byte("ends with a dot\n"))
	env.Write("src/"+strings.Repeat("long", 40)+"/caf\xe9 \n-x", []byte("odd name\n"))
	env.Shell(`
		cd src; mkdir empty; : > nothing; ln big.jsonl hard; ln -s ../big.jsonl maildir/soft
		truncate -s 1M sparse; echo island >> sparse; truncate -s 2M sparse
		mkdir ../data; tar -cSf ../data/gnu.tar .; tar -cSf ../data/pax.tar --format=pax .
		zip -qry ../data/deflated.zip .; zip -qry0 -fz ../data/stored.zip .
		cd ../data; gzip -1 < pax.tar > a.tgz; bzip2 -1 < gnu.tar > b.tar.bz2; xz -0 < pax.tar > c.tar.xz
		zstd < gnu.tar > d.tar.zst; lz4 < pax.tar > e.TAR.LZ4`)
	mount := env.Mount("./data")
	const describe = `find . -type f -printf '%p %s %Ts\n' -o -printf '%p %y %l\n' | LC_ALL=C sort`
	want := env.Shell("cd src; " + describe)
	for _, name := range []string{"gnu", "pax", "a", "b", "c", "d", "e", "deflated", "stored"} {
		mount.Shell(fmt.Sprintf("diff -r %s %q", name, env.Path("src")))
		if got := mount.Shell("cd " + name + "; " + describe); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, want)
		}
	}
}

func TestSizesAreExactWithoutReading(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("a.tgz", archivetest.Gzip(t, archivetest.Tar(t, archivetest.File("big", codectest.Text(1, 3<<20)))))
	if got := env.Mount("./a.tgz").Shell("ls -l a"); !strings.Contains(got, "-r--r--r--") || !strings.Contains(got, " 3145728 ") {
		t.Errorf("ls -l: %s", got)
	}
}

func TestNothingOutsideIsReachable(t *testing.T) {
	env := dsfstest.New(t)
	secret := env.Write("secret", []byte("SECRET"))
	env.Write("data/beside", []byte("SECRET"))
	env.Write("data/a.tar", archivetest.Tar(t,
		archivetest.File("d/f", "inside\n"), archivetest.File("../../secret", "harmless\n"), archivetest.HardLink("hard", secret),
		archivetest.Symlink("absolute", secret), archivetest.Symlink("up", "../beside"), archivetest.Symlink("d/top", ".."),
		archivetest.Symlink("chain", "d/top/../beside"), archivetest.Symlink("view", "@lines=1/../../beside"),
		archivetest.Symlink("good", "d/top/d/f")))
	mount := env.Mount("./data")
	result := mount.TryShell("cd a; cat hard absolute up chain view @lines=1/up d/@lines=1/top/up good ..~dir/..~dir/secret")
	if result.Stdout != "inside\nharmless\n" {
		t.Errorf("read %q; errors: %s", result.Stdout, result.Stderr)
	}
}

func TestCutArchiveIsAnErrorUntilMended(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	whole := archivetest.Tar(t, archivetest.File("one", "1\n"), archivetest.File("two", "2\n"))
	mount := env.Mount(origin.Set("a.tar", whole[:1100]))
	if result := mount.TryShell("ls a"); result.Code == 0 || result.Stdout != "" {
		t.Errorf("ls: %+v", result)
	}
	env.Eventually("the cause in the log", func() bool { return strings.Contains(mount.Log(), "cut short") })
	origin.Set("a.tar", whole)
	env.Eventually("the mended archive", func() bool { return mount.TryShell("cat a/*").Stdout == "1\n2\n" })
}

func TestManyMembers(t *testing.T) {
	members := make([]archivetest.Member, 20_000)
	for i := range members {
		members[i] = archivetest.File(fmt.Sprintf("all/%d.md", i), fmt.Sprintln(i))
	}
	env, origin := dsfstest.New(t), webtest.New(t)
	url := origin.Set("a.tgz", archivetest.Gzip(t, archivetest.Tar(t, members...)))
	got := env.Mount("--memory=32MiB", url).Shell("cd a/all; ls | sort -u | wc -l; cat 19999.md 0.md; find . -name '1234?.md' -size -2 | wc -l")
	if got != "20000\n19999\n0\n10\n" {
		t.Errorf("got %q", got)
	}
}

func TestSharedIndexSparesTheScan(t *testing.T) {
	members := make([]archivetest.Member, 80)
	for i := range members {
		members[i] = archivetest.File(fmt.Sprint(i), codectest.Noise(uint64(i), 300_000))
	}
	origin, shared := webtest.New(t), t.TempDir()
	packed := archivetest.Gzip(t, archivetest.Tar(t, members...))
	url := origin.Set("a.tgz", packed)
	first := dsfstest.New(t)
	first.Run("index", url) // so that publishing finds everything done already
	first.Run("index", "--index-store", shared, url)
	first.Run("verify", "--index-store", shared, url)
	before := origin.Bytes()
	got := dsfstest.New(t).Run("cat", "--index-store", shared, url, "a/70")
	if fetched := origin.Bytes() - before; got != members[70].Body || fetched > int64(len(packed))/2 {
		t.Errorf("%d bytes read, %d of %d fetched", len(got), fetched, len(packed))
	}
}

func TestManual(t *testing.T) {
	testenv.FUSE(t)
	if dsfstest.New(t).RunExamples("docs/archives.md") == 0 {
		t.Error("the page has no examples")
	}
}

//go:build linux

package fs

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/testkit/testenv"
)

// Each use runs on a cold file and on a plain one. Those marked instant must not
// wait for a scan; the others may, and must be right all the same.
func TestProgramsGiveThePlainAnswer(t *testing.T) { testPrograms(t, "") }

func TestBusyBoxGivesThePlainAnswer(t *testing.T) {
	busybox, links := testenv.Program(t, "busybox"), t.TempDir()
	for _, name := range append([]string{"tail", "tac", "stat", "od"}, checkedApplets...) {
		check(t, os.Symlink(busybox, filepath.Join(links, name)))
	}
	t.Setenv("PATH", links+":"+os.Getenv("PATH"))
	// These need options that it lacks, always wait, or do not concern it.
	testPrograms(t, "--block-size|grep -rnb|head -c -|jq |awk |less |tree |dash |history |mapfile |dd |tail .*\\+|zcat |od -c|fold |fish |zsh ")

	f := cold(text(99))
	r := mount(t, folder{"f": f.entry(), "g": cold(text(77)).entry()}, Options{})
	equal(t, "ls", r.shell("ls -ln f | xargs | cut -d' ' -f1,5; busybox ls -l f | cut -c 10"), "-r--r--r-T 0\nT\n")
	equal(t, "scans", f.scans.Load(), 0)
	equal(t, "another applet", r.shell("(exec -a stat ls -c %s f); busybox sh -c 'stat -c %s g'"), "99\n77\n")
}

// FuzzCommandLine wants an option that uses sizes or times to be seen among any others.
func FuzzCommandLine(f *testing.F) {
	f.Add("ls", "busybox\x00ls\x00-l\x00--sort")
	f.Add("head", "coreutils\x00--coreutils-prog=head\x00-c\x00-5")
	f.Fuzz(func(t *testing.T, comm, cmdline string) {
		if !tailUsesSize(cmdline+"\x00-f\x00") || !gzipUsesSize(cmdline+"\x00-l\x00") {
			t.Error("an option of tail or gzip was missed")
		}
		if !lsUsesSize(cmdline+"\x00-S") || !lsUsesSize(cmdline+"\x00--sort\x00size") || !treeUsesSize(cmdline+"\x00--du") || !usesTime(cmdline+"\x00-t") {
			t.Error("the last option was missed")
		}
		if name := applet(comm, strings.Split(cmdline, "\x00")); !strings.Contains(cmdline, name) {
			t.Errorf("the applet is %q", name)
		}
	})
}

func TestModesThatIgnoreTheSize(t *testing.T) {
	usesSize := map[string]func(string) bool{"tail": tailUsesSize, "gzip": gzipUsesSize}
	for cmdline, want := range map[string]bool{
		"tail -n +2 f":      false,
		"tail f -n+2 -q -":  false,
		"tail --lines +2":   false,
		"tail -n 2 f":       true,
		"tail -n +2 -n 2 f": true,
		"tail -n +2 -f f":   true,
		"tail -fn +2 f":     true,
		"tail -- -n +2":     true,
		"tail -c +2 f":      true,
		"tail f":            true,
		"gzip -cd -f f":     false,
		"gzip -cdfq -- f":   false,
		"gzip -dc":          false,
		"gzip -c f":         true,
		"gzip -cd -l f":     true,
		"gzip -cd --list f": true,
		"gzip -c -- -d":     true,
		"gzip -d f":         true,
		"gzip -S -cd f":     true,
	} {
		args := strings.Fields(cmdline)
		equal(t, cmdline, usesSize[args[0]](strings.Join(args, "\x00")+"\x00"), want)
	}
}

func TestApplet(t *testing.T) {
	for _, c := range []struct{ comm, cmdline, want string }{
		{"ls", "/bin/ls -l", "ls"},
		{"busybox", "busybox ls -l", "ls"},
		{"coreutils", "/usr/bin/coreutils wc -c", "wc"},
		{"ls", "/usr/bin/coreutils --coreutils-prog-shebang=ls /usr/bin/ls -l", "ls"},
		{"cat", "coreutils --coreutils-prog=cat", "cat"},
		{"/usr/bin/sha256", "/usr/bin/sha256sum f", "sha256sum"},
		{"tail", "/usr/bin/coreutils --coreutils-prog-shebang=tail /usr/bin/tail", ""},
		{"head", "head -c 5 abc-1", "head"},
		{"head", "head -qc -5 f", ""},
		{"head", "head f --bytes=-1K", ""},
		{"stat", "ls -c %s", ""},
		{"coreutils", "ls stat", ""},
		{"tail", "tail ls", ""},
		{"ls", "sh -c ls", ""},
		{"busybox", "busybox bash", ""},
		{"busybox", "busybox", ""},
		{"", "", ""},
	} {
		equal(t, c.comm+": "+c.cmdline, applet(c.comm, strings.Split(c.cmdline, " ")), c.want)
	}
}

// testPrograms leaves out the uses that match skipped, unless that is empty.
func testPrograms(t *testing.T, skipped string) {
	const instant, mayWait = true, false
	content := text(3<<20 + 777)
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	plain := t.TempDir()
	check(t, os.WriteFile(plain+"/f", content, 0o444))
	t.Setenv("OUT", t.TempDir())
	for _, use := range []struct {
		script  string
		instant bool
	}{
		{"cat f", instant},
		{"cat f > $OUT/copy; cksum < $OUT/copy", instant},
		{"cat -n < f", instant},
		{"head -n 3 f", instant},
		{"head -c 2000000 f", instant},
		{"head -c -5000 f", instant},
		{"head -c -2000000 f", instant},
		{"head -n -7 f", instant},
		{"head -n -7 < f", instant},
		{"(head -n 2; echo; cat) < f", instant},
		{"(head -c -9; echo; cat) < f", instant},
		{"wc -l f", instant},
		{"wc -c f", instant},
		{"wc -m f", instant},
		{"(head -c 10; wc -c) < f", instant},
		{"wc f | xargs", instant}, // only the columns' width follows the size
		{"grep -c 7 f", instant},
		{"grep -rnb 'id\":9999,' .", instant},
		{"(grep -m 2 id; cat) < f", instant},
		{"(grep id > /dev/null; cat) < f", mayWait},
		{"sed -n '$p' f", instant},
		{"(sed 3q; cat) < f", instant},
		{"cut -c 1-9 f", instant},
		{"nl f", instant},
		{"paste f f", instant},
		{"tr a b < f", instant},
		{"uniq -c f", instant},
		{"md5sum f", instant},
		{"sha1sum f", instant},
		{"sha256sum f", instant},
		{"jq -c 'select(.id == 900)' f", instant},
		{"jq -n --rawfile a f '$a | length'", instant},
		{"mawk 'END { print NR }' f", instant},
		{"gawk 'END { print NR }' f", instant},
		{"gawk -v RS='[0-9]+,' 'END { print NR }' f", instant},
		{`gawk -l readfile 'BEGIN { print length(readfile("f")) }'`, mayWait},
		{`gawk -l filefuncs 'BEGIN { stat("f", s); print s["size"] }'`, mayWait},
		{"less f", instant},
		{"ls --color=always -F | wc -l", instant},
		{"ls -s --block-size=1M f", mayWait},
		{"ls -lsC --block-size=1M f", mayWait},
		{"tree -F", instant},
		{"tree -s -i | grep ' f$'", mayWait},
		{"test -f f -a -s f -a -r f -a ! -x f -a ! -d f; echo $?", instant},
		{"dash -c '[ -s f ] && read -r a < f && echo $a'", instant},
		{"env test -s f; echo $?", instant},
		{"read -r a < f; echo $a", instant},
		{"mapfile -n 3 a < f; echo ${a[2]}", instant},
		{"echo \"$(< f)\"", mayWait},
		{"history -r f; history | wc -l", mayWait},
		{"tail -n 2 f", mayWait},
		{"tail -n +2 f", instant},
		{"tail -qn+30000 f f", instant},
		{"tail --lines=+99999999 < f", instant},
		{"tail -n +2 -c 9 f", mayWait},
		{"zcat -f f", instant},
		{"zcat -f < f", instant},
		{"gzip -c f 2>&1 | zcat", mayWait},
		{"od -c f | cksum", instant},
		{"fold -w 20 f", instant},
		{"fish -Nc 'test -s f; and test -f f; and read a < f; and echo $a'", instant},
		{"fish -Nc 'count < f; path filter -f f'", mayWait},
		{"zsh -fc 'echo *(L+100) *(Lk+3000); zmodload zsh/stat; zstat +size f'", mayWait},
		{"tac f", mayWait},
		{"stat -c %s f", mayWait},
		{"find . -type f -size +3M", mayWait},
		{"od -j 3000000 -N 9 f", mayWait},
		{"busybox cat f", instant},
		{"dd if=f iflag=direct bs=64k status=none", mayWait},
	} {
		if skipped != "" && regexp.MustCompile(skipped).MatchString(use.script) {
			continue
		}
		t.Run(use.script, func(t *testing.T) {
			if name := strings.Fields(use.script)[0]; strings.Contains("jq mawk gawk less tree dash busybox fish zsh", name) {
				testenv.Program(t, name)
			}
			f := cold(content)
			r := mount(t, folder{"f": f.entry()}, Options{})
			equal(t, "output", r.shell(use.script), shellIn(t, plain, use.script))
			if use.instant && f.scans.Load() > 0 {
				t.Error("it waited for a scan")
			}
		})
	}
}

func TestSourcingAColdScript(t *testing.T) {
	testenv.Program(t, "fish")
	for _, script := range []string{"source ./f", "bash f", "bash < f", "dash -c '. ./f'", "fish -Nc 'source f'", "fish -N f", "fish -N < f", "source /dev/stdin < f"} {
		r := mount(t, folder{"f": cold([]byte("echo one\necho two\n")).entry()}, Options{})
		equal(t, script, r.shell(script), "one\ntwo\n")
	}
}

func TestShellTests(t *testing.T) {
	r := mount(t, folder{
		"empty":   cold(nil).entry(),
		"missing": unopenable(os.ErrNotExist),
		"refused": unopenable(os.ErrPermission),
	}, Options{})
	got := r.shell(`for f in empty missing refused; do for t in f s r; do [ -$t $f ] && echo -n $t; done; echo -n ,; done`)
	equal(t, "tests that hold", got, "fr,,fs,")
}

func TestSortingBySizeWaits(t *testing.T) {
	for _, script := range []string{"ls -S", "ls -1S", "ls --sort=size", "ls --sort si"} {
		r := mount(t, folder{"a": cold(text(10)).entry(), "b": cold(text(20)).entry()}, Options{})
		if got := r.shell(script); got != "b\na\n" {
			t.Errorf("%s gave %q", script, got)
		}
	}
}

func TestSortingByTimePinsButDoesNotScan(t *testing.T) {
	testenv.Program(t, "tree")
	for _, script := range []string{"ls -t", "ls -u", "ls -1c", "ls --sort=time", "ls --time=atime", "ls -lt | grep -o '[abc]$'", "tree -tri | grep -x '[abc]'", "tree -ri --sort=mtime | grep -x '[abc]'"} {
		root, files := folder{}, map[string]*fakeFile{"a": {age: 1}, "b": {age: 3}, "c": {age: 2}}
		for name, f := range files {
			root[name] = remote(f.entry().Open)
		}
		equal(t, script, mount(t, root, Options{}).shell(script), "b\nc\na\n")
		equal(t, "scans", files["a"].scans.Load(), 0)
	}
}

func TestAStatOfAFileThatWasReadAheadIsEvidence(t *testing.T) {
	var files [20]*fakeFile
	for i := range files {
		files[i] = cold(text(99))
	}
	r := mount(t, &series{count: len(files), file: func(i int) tree.Entry {
		return tree.Entry{Open: files[i].entry().Open, Shard: true}
	}}, Options{})
	r.shell("stat " + seriesName(0))
	eventually(t, "the first window is scanned", func() bool { return files[1].known.Load() && files[4].known.Load() })
	r.shell("ls -l; stat " + seriesName(1))
	eventually(t, "the window has grown", files[7].known.Load)
	equal(t, "scans beyond it", files[8].scans.Load(), 0)
}

func TestANamesakeWaits(t *testing.T) {
	program, err := os.ReadFile(testenv.Program(t, "stat"))
	check(t, err)
	namesake := filepath.Join(t.TempDir(), "head")
	check(t, os.WriteFile(namesake, program, 0o755))
	r := mount(t, folder{"f": cold(text(99)).entry()}, Options{})
	equal(t, "size", r.shell(namesake+" -c %s f"), "99\n")
}

func TestOtherPolicies(t *testing.T) {
	exact := mount(t, folder{"f": cold(text(99)).entry()}, Options{Sizes: SizesExact})
	equal(t, "exact", exact.shell("ls -ln f | cut -d' ' -f1,5"), "-r--r--r-- 99\n")

	viewed := cold(text(99)).entry()
	viewed.Stream = true
	equal(t, "@stream", mount(t, folder{"f": viewed}, Options{Sizes: SizesExact}).shell("stat -c %s f; tail -c 200 f | wc -c"), "0\n99\n")

	stream := mount(t, folder{"f": cold(text(99)).entry()}, Options{Sizes: SizesStream})
	equal(t, "stream", stream.shell("stat -c %s f; cat f | wc -c; stat -c %s f"), "0\n99\n99\n")
}

func TestParseSizes(t *testing.T) {
	var sizes Sizes
	check(t, sizes.Set(" Exact\r"))
	equal(t, "policy", sizes, SizesExact)
	if _, err := ParseSizes("fast"); err == nil || !strings.Contains(err.Error(), "auto, exact or stream") {
		t.Errorf("got %v", err)
	}
}

package archives

import (
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func TestFilesAsPeopleHaveThem(t *testing.T) {
	for _, program := range []string{"tar", "zip", "gzip", "bzip2", "xz", "zstd"} {
		testenv.Program(t, program)
	}
	env := dsfstest.New(t)
	env.Shell(`
		seq 20000 > want; echo b > b; mkdir data __MACOSX
		gzip < want | gzip > data/twice.txt.gz
		cp want data/plain.txt.zst
		xz --format=lzma -0 < want > data/rare.txt.lzma
		{ bzip2 < want; head -c 5000 /dev/zero; } > data/padded.txt.bz2
		for f in b want; do tar cf - $f | zstd >> data/appended.tar.zst; done
		printf '\0\5\26\7' > __MACOSX/._want.gz; zip -qr data/mac.zip want __MACOSX
		touch data/_SUCCESS; echo sum > data/.plain.crc
		mkdir other; gzip < want > other/reads.bam
		printf '<!DOCTYPE html><title>Sign in</title>' > other/page.jsonl`)
	mount := env.Mount("./data", "other=./other")
	for _, name := range []string{"twice.txt", "plain.txt", "rare.txt", "padded.txt", "appended/want", "mac/want"} {
		mount.Shell("cmp " + name + " " + env.Path("want") + " && test $(stat -c %s " + name + ") = 108894")
	}
	mount.Shell("cmp @raw/rare.txt.lzma " + env.Path("data/rare.txt.lzma") + " && cmp other/reads.bam " + env.Path("other/reads.bam") + " && test -e _SUCCESS")
	if result := mount.TryShell("cat other/page.jsonl"); result.Code == 0 || result.Stdout != "" || !strings.Contains(mount.Log(), "web page") {
		t.Errorf("a sign-in page: %+v", result)
	}
	if got := env.Run("count", "./data"); !strings.HasSuffix(got, "120001 total\n") {
		t.Errorf("count gives\n%s", got)
	}
	if got := env.Run("ls", "./data"); !strings.Contains(got, "_SUCCESS") {
		t.Errorf("ls gives\n%s", got)
	}
}

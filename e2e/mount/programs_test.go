package mount_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/testkit/testenv"
)

func TestProgramsOnAColdFile(t *testing.T) {
	testenv.Program(t, "rsync")
	scripts := []string{
		"head -n 5 f", "tail -n 5 f", "tail -c 5000 f", "tac f", "wc -l f", "wc -c f", "grep -n 'id\":7777,' f", "sed -n '$p' f",
		"split -n l/2/3 f",
		"cp f $TMPDIR/copy; cat $TMPDIR/copy; rm -f $TMPDIR/copy",
		"tar -c f | tar -xO",
		"tar -cS f | tar -xO",
		"rsync f $TMPDIR/copy; cat $TMPDIR/copy; rm -f $TMPDIR/copy",
		"du -b f", "du -m f",
		"cmp f $HOME/plain/f",
		python(t, `print(sum(len(line) for line in open("f")))`),
		python(t, `print(os.path.getsize("f"))`),
		python(t, `f = open("f", "rb"); print(mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_READ)[-99:])`),
		python(t, `import shutil; shutil.copyfile("f", os.environ["TMPDIR"] + "/py")`) + "; cat $TMPDIR/py",
	}
	for suffix, compress := range map[string]func(*testing.T, []byte) []byte{"zst": zstdOf, "gz": gzipOf} {
		t.Run(suffix, func(t *testing.T) {
			s := newSite(t)
			content := records(1, shardSize+12345)
			s.Write("../home/plain/f", content)
			object := compress(t, content)
			for i := range scripts {
				s.origin.Set(fmt.Sprintf("%d/f.%s", i, suffix), object)
			}
			m := s.Mount(fmt.Sprintf("%s/{0..%d}/f.%s", s.origin.URL, len(scripts)-1, suffix))
			for i, script := range scripts {
				equal(t, script, m.Shell(fmt.Sprintf("cd %d; %s", i, script)), s.Shell("cd ~/plain; "+script))
			}
		})
	}
}

// Nothing holds the scan back for the kernel, so on a busy machine it may get too
// far ahead. Without prefill, every try would decode the file twice.
func TestProgramThatWaitsForAScanReadsWhatItDecoded(t *testing.T) {
	s := newSite(t)
	content := records(1, 48<<20)
	object := zstdOf(t, content)
	var decoded []int64
	for try := range 5 {
		name := fmt.Sprintf("%d/f.zst", try)
		s.origin.Set(name, object)
		m := s.Mount("--memory=32MiB", s.origin.URL+"/"+name)
		equal(t, "length", m.Shell(python(t, `f = open("f", "rb"); os.fstat(f.fileno()); print(sum(map(len, f)))`)), fmt.Sprintln(len(content)))
		if decoded = append(decoded, s.status(m).Decoded); slices.Min(decoded) < int64(len(content))*3/2 {
			return
		}
	}
	t.Errorf("decoded %d for a file of %d bytes", decoded, len(content))
}

func TestLookingCostsLittle(t *testing.T) {
	s := newSite(t)
	object := zstdOf(t, records(1, 48<<20))
	s.origin.Set("0.jsonl.zst", object)
	s.origin.Set("1.jsonl.zst", zstdOf(t, nil))
	m := s.Mount(s.origin.URL + "/{0..2}.jsonl.zst")
	equal(t, "ls", m.Shell("ls -ln --color=always 0.jsonl | cut -d' ' -f1,5; ls -l > /dev/null"), "-r--r--r-T 0\n")
	equal(t, "requests", fmt.Sprint(s.origin.Requests()), "0")

	equal(t, "tests", m.Shell(`for f in *; do [ -f $f ] && echo -n f; [ -s $f ] && echo -n s; echo -n ,; done; head -c 1 0.jsonl`), "fs,f,,{")
	equal(t, "state", strings.Replace(attr(t, m, "state", "0.jsonl"), "scanning", "cold", 1), "cold")
	equal(t, "codec", attr(t, m, "codec", "0.jsonl"), "zstd")
	equal(t, "source", attr(t, m, "source", "0.jsonl"), s.origin.URL+"/0.jsonl.zst")
	if fetched := s.origin.Bytes(); fetched > 8e6 {
		t.Errorf("fetched %d of %d bytes", fetched, len(object))
	}
	equal(t, "an empty view", m.Shell("[ -s @lines=99999999-/0.jsonl ] || echo empty"), "empty\n")
	equal(t, "lines", attr(t, m, "lines", "0.jsonl")+"\n", m.Shell("wc -l < 0.jsonl"))
}

func TestSixteenReadersShareOneScan(t *testing.T) {
	s := newSite(t)
	content := records(1, 4*shardSize)
	s.Write("plain", content)
	object := zstdOf(t, content)
	m := s.Mount(s.origin.Set("f.zst", object))
	got := m.Shell(`for i in {1..8}; do cat f | cksum & cksum < f & done | sort | uniq -c | xargs`)
	equal(t, "checksums", got, "16 "+s.Shell("cksum < plain"))
	if fetched := s.origin.Bytes(); fetched > int64(len(object))*11/10 {
		t.Errorf("fetched %d for an object of %d bytes", fetched, len(object))
	}
}

// Readers that fought over one cursor would decode the shard many times over.
func TestForkedReadersShareAHandle(t *testing.T) {
	s := newSite(t)
	content := records(1, 6*shardSize)
	plain := s.Write("plain", content)
	url := s.origin.Set("f.zst", zstdOf(t, content))
	s.Run("index", url)
	s.Run("cache", "clear")
	m := s.Mount(url)
	m.Shell(python(t, `
fd, plain = os.open("f", os.O_RDONLY), os.open(sys.argv[1], os.O_RDONLY)
share = os.fstat(plain).st_size // 4
for worker in range(4):
    if os.fork() == 0:
        offsets = range(worker * share, (worker + 1) * share, 65536)
        os._exit(any(os.pread(fd, 65536, at) != os.pread(plain, 65536, at) for at in offsets))
sys.exit(any([os.wait()[1] for _ in range(4)]))`) + " " + plain)
	if decoded := s.status(m).Decoded; decoded > 2*int64(len(content)) {
		t.Errorf("decoded %d for a file of %d bytes", decoded, len(content))
	}
}

func TestScanAhead(t *testing.T) {
	for _, on := range []bool{true, false} {
		t.Run(fmt.Sprint(on), func(t *testing.T) {
			s := newSite(t)
			object := zstdOf(t, records(1, shardSize))
			for i := range 4 {
				s.origin.Set(fmt.Sprintf("%d.zst", i), object)
			}
			m := s.Mount(fmt.Sprint("--scan-ahead=", on), s.origin.URL+"/{0..3}.zst")
			m.Shell(python(t, `for line in open("0"): pass`))
			if on {
				s.Eventually("the next shard's index", func() bool { return attr(t, m, "state", "1") == "indexed" })
				return
			}
			equal(t, "indexed shards", m.Shell("ls -l | grep -c 'r-- '"), "1\n")
			equal(t, "objects fetched", fmt.Sprint(s.origin.Bytes()/int64(len(object))), "1")
		})
	}
}

func TestSmallShardsInOrderTakeOneRequestEach(t *testing.T) {
	const shards = 50
	s := newSite(t)
	content := records(1, 400<<10)
	object := zstdOf(t, content) // between one block and two
	for i := range shards {
		s.origin.Set(fmt.Sprintf("%02d.zst", i), object)
	}
	m := s.Mount(fmt.Sprintf("%s/{00..%d}.zst", s.origin.URL, shards-1))
	script := `import time; print(sum(time.sleep(0.01) or len(open(n, "rb").read()) for n in sorted(os.listdir())))`
	equal(t, "bytes read", m.Shell(python(t, script)), fmt.Sprintln(shards*len(content)))
	equal(t, "objects fetched", fmt.Sprint(s.origin.Bytes()/int64(len(object))), fmt.Sprint(shards))
	if requests := s.origin.Requests(); requests > shards*3/2 {
		t.Errorf("%d requests for %d shards", requests, shards)
	}
}

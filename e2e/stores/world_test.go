package stores

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/gcstest"
	"dsfs/internal/testkit/hubtest"
	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/webtest"
)

// shard is a stored object and what it decodes to.
type shard struct {
	name, shown   string
	stored, plain []byte
}

func (s shard) lines() int { return bytes.Count(s.plain, []byte("\n")) }

func (s shard) lastLine() string {
	return string(s.plain[bytes.LastIndexByte(s.plain[:len(s.plain)-1], '\n')+1:])
}

func newShard(name string, seed uint64, lines int) shard {
	s := shard{name: name, shown: strings.TrimSuffix(name, filepath.Ext(name))}
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range lines {
		s.plain = fmt.Appendf(s.plain, `{"row":%d,"text":"%x %x %x"}`+"\n", i, random.Uint64(), random.Uint64(), random.Uint64())
	}
	// Errors are impossible: the settings are fixed and the output is memory.
	var stored bytes.Buffer
	if filepath.Ext(name) == ".gz" {
		writer, _ := gzip.NewWriterLevel(&stored, gzip.BestSpeed)
		_, _ = writer.Write(s.plain)
		_ = writer.Close()
	} else {
		writer, _ := zstd.NewWriter(&stored, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
		_, _ = writer.Write(s.plain)
		_ = writer.Close()
	}
	s.stored = stored.Bytes()
	return s
}

// shards are too large to be measured by a mere listing.
var shards = sync.OnceValue(func() []shard {
	return []shard{newShard("a.jsonl.zst", 1, 250_000), newShard("b.jsonl.gz", 2, 45_000)}
})

// remote is a server, of any kind, and how to reach it.
type remote struct {
	set  func(name string, content []byte) (url string)
	root string
	env  []string
	data *webtest.Front // where large objects come from
}

func start(t *testing.T, scheme string) remote {
	switch scheme {
	case "gs":
		server := gcstest.New(t)
		return remote{server.Set, "gs://bucket/", server.Env(), server.Front}
	case "s3":
		server := s3test.New(t)
		return remote{server.Set, "s3://bucket/", server.Env(), server.Front}
	case "hf":
		server := hubtest.New(t)
		return remote{server.Set, hubtest.Root, server.Env(), server.CDN}
	}
	server := webtest.New(t)
	return remote{server.Set, server.URL + "/", nil, server.Front}
}

// hold stores shards in a folder, and returns the SOURCE that names them.
func (r remote) hold(shards ...shard) string {
	var names []string
	for _, s := range shards {
		r.set("data/"+s.name, s.stored)
		names = append(names, s.name)
	}
	if !strings.HasPrefix(r.root, "http") {
		return r.root + "data/"
	}
	if len(names) == 1 {
		return r.root + "data/" + names[0]
	}
	return r.root + "data/{" + strings.Join(names, ",") + "}"
}

// machine is a new machine with an empty cache.
func machine(t testing.TB, env ...string) *dsfstest.Env {
	m := dsfstest.New(t)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		m.Setenv(name, value)
	}
	return m
}

// filesIn returns the content of every regular file under root, by its path there.
func filesIn(t *testing.T, root string) map[string][]byte {
	files := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path], err = os.ReadFile(filepath.Join(root, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func want(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %d bytes, %.200q; want %d, %.200q", what, len(got), got, len(want), want)
	}
}

func wantPhrase(t *testing.T, text, phrase string) {
	t.Helper()
	if !strings.Contains(text, phrase) {
		t.Errorf("%q is not in:\n%s", phrase, text)
	}
}

package model

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"sync"
	"testing"

	"dsfs/internal/testkit/testenv"
)

// contentSizes reach past the size below which objects are checked before they
// are served, even when compressed.
var contentSizes = []int{0, 700, 20 << 10, 140 << 10, 300 << 10, 500 << 10, 1700 << 10}

// content returns the n-th sample: JSON lines of two kinds, which for odd n
// lack a final newline.
var content = memoize(func(n int) []byte {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	var out []byte
	for len(out) < contentSizes[n] {
		out = fmt.Appendf(out, `{"kind":"%c","text":"`, 'a'+random.IntN(2))
		for range 1 << random.IntN(12) {
			out = append(out, byte('#'+random.IntN(56)))
		}
		out = append(out, "\"}\n"...)
	}
	return out[:max(len(out)-n%2, 0)]
})

func memoize[K comparable, V any](compute func(K) V) func(K) V {
	var results sync.Map
	return func(key K) V {
		once, _ := results.LoadOrStore(key, sync.OnceValue(func() V { return compute(key) }))
		return once.(func() V)()
	}
}

// encoders give small blocks, so that small files have several checkpoints.
var encoders = map[string][]string{
	"":     {"cat"},
	".gz":  {"gzip", "-1"},
	".zst": {"zstd", "-3", "--no-check", "--zstd=wlog=17"},
	".lz4": {"lz4", "-B4", "-BD"},
	".bz2": {"bzip2", "-1"},
	".xz":  {"xz", "-0", "--block-size=100KiB"},
}

// suffixes has the slow codecs last, to be kept from the large samples.
var suffixes = []string{"", ".gz", ".zst", ".lz4", ".bz2", ".xz"}

func needEncoders(t *testing.T) {
	for _, command := range encoders {
		testenv.Program(t, command[0])
	}
}

func encode(suffix string, plain []byte) []byte {
	command := exec.Command(encoders[suffix][0], encoders[suffix][1:]...)
	command.Stdin = bytes.NewReader(plain)
	stored, err := command.Output()
	must(err)
	return stored
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// sample is a content in a format.
type sample struct {
	content int
	suffix  string
}

var stored = memoize(func(s sample) []byte { return encode(s.suffix, content(s.content)) })

var archiveSuffixes = []string{".tar", ".tar.gz", ".tar.zst", ".zip"}

// archived is an archive of a plain member and a compressed one.
var archived = memoize(func(s sample) []byte {
	var out bytes.Buffer
	members := []struct {
		name string
		data []byte
	}{{"in/first", content(s.content)}, {"second.gz", stored(sample{second(s.content), ".gz"})}}
	if s.suffix == ".zip" {
		w := zip.NewWriter(&out)
		for _, member := range members {
			file, err := w.Create(member.name)
			must(err)
			_, err = file.Write(member.data)
			must(err)
		}
		must(w.Close())
		return out.Bytes()
	}
	w := tar.NewWriter(&out)
	for _, member := range members {
		must(w.WriteHeader(&tar.Header{Name: member.name, Size: int64(len(member.data))}))
		_, err := w.Write(member.data)
		must(err)
	}
	must(w.Close())
	return encode(s.suffix[len(".tar"):], out.Bytes())
})

func second(first int) int { return (first + 2) % (len(contentSizes) - 1) }

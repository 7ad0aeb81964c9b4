package datasets

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/testkit/webtest"
)

const components = "pile/public/AI/pile_preliminary_components/"

// host stands in for every host that the catalog names.
type host struct{ *webtest.Server }

func newHost(t *testing.T) host { return host{webtest.New(t)} }

func (h host) mirrors() (flags []string) {
	for from, to := range map[string]string{
		"gs://meliad2_us2/":              "c5",
		"https://the-eye.eu/":            "pile",
		"https://www.cs.cmu.edu/~enron/": "enron",
		"hf://datasets/":                 "hub",
	} {
		flags = append(flags, "--mirror="+from+"="+h.URL+"/"+to+"/")
	}
	return flags
}

func zstdOf(text string) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return encoder.EncodeAll([]byte(text), nil)
}

func gzipOf(text string) []byte {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_, _ = io.WriteString(out, text)
	out.Close()
	return packed.Bytes()
}

// tarOf takes pairs of a name and its content.
func tarOf(pairs ...string) string {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for pair := range slices.Chunk(pairs, 2) {
		_ = out.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))})
		_, _ = io.WriteString(out, pair[1])
	}
	out.Close()
	return packed.String()
}

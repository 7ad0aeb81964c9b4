// Package cli tests the commands as a user runs them.
package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/testkit/dsfstest"
)

func gz(t *testing.T, plain string) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	if _, err := writer.Write([]byte(plain)); err != nil || writer.Close() != nil {
		t.Fatal("cannot compress")
	}
	return out.Bytes()
}

// zst makes a single frame.
func zst(t *testing.T, plain string) []byte {
	t.Helper()
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	if err != nil {
		t.Fatal(err)
	}
	return encoder.EncodeAll([]byte(plain), nil)
}

// noise makes numbered lines of 64 bytes that compress to about a half.
func noise(seed uint64, lines int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%014d %016x%016x%016x\n", i+1, random.Uint64(), random.Uint64(), random.Uint64())
	}
	return text.String()
}

// withShards makes an Env whose ./data holds a few small files.
func withShards(t *testing.T) *dsfstest.Env {
	t.Helper()
	env := dsfstest.New(t)
	env.Write("data/a.txt.gz", gz(t, "a1\na2\na3\n"))
	env.Write("data/b.txt.zst", zst(t, "b1\nb2"))
	env.Write("data/sub/c.txt", []byte("c1\n"))
	return env
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%.2000s\nwant:\n%.2000s", got, want)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

func exits(t *testing.T, result dsfstest.Result, code int) {
	t.Helper()
	if result.Code != code {
		t.Errorf("exit status %d, want %d\n%s", result.Code, code, result.Stderr)
	}
}

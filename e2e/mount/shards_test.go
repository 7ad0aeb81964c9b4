// Package mount_test drives real programs against a real mount of remote shards.
package mount_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"dsfs/internal/cli/status"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
	"dsfs/internal/testkit/webtest"
)

// shardSize makes an object too large to be measured for a listing.
const shardSize = 4 << 20

// records makes JSON lines that compress to about half.
func records(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var content []byte
	for i := 0; len(content) < size; i++ {
		content = fmt.Appendf(content, "{\"id\":%d,\"text\":\"%x %x %x\"}\n", i, random.Uint64(), random.Uint64(), random.Uint64())
	}
	return content
}

func zstdOf(t *testing.T, content []byte) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	check(t, err)
	return encoder.EncodeAll(content, nil)
}

func gzipOf(t *testing.T, content []byte) []byte {
	var object bytes.Buffer
	encoder := gzip.NewWriter(&object)
	_, err := encoder.Write(content)
	check(t, err)
	check(t, encoder.Close())
	return object.Bytes()
}

// site is a user, and a web server that holds their shards.
type site struct {
	*dsfstest.Env
	t      *testing.T
	origin *webtest.Server
}

func newSite(t *testing.T) *site {
	testenv.FUSE(t)
	t.Parallel()
	// The origin first, so that it outlasts the mounts.
	origin := webtest.New(t)
	return &site{dsfstest.New(t), t, origin}
}

// python gives a command that runs code with os, sys and mmap imported.
func python(t *testing.T, code string) string {
	return fmt.Sprintf("%s -c 'import mmap, os, sys\n%s'", testenv.Program(t, "python3"), code)
}

func (s *site) status(m *dsfstest.Mount) status.Report {
	s.t.Helper()
	var reports []status.Report
	check(s.t, json.Unmarshal([]byte(s.Run("status", "--json", m.Dir)), &reports))
	return reports[0]
}

func attr(t *testing.T, m *dsfstest.Mount, name, file string) string {
	t.Helper()
	return m.TryShell(testenv.Program(t, "getfattr") + " --only-values -n user.dsfs." + name + " " + file).Stdout
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %d bytes, %.200q; want %d bytes, %.200q", what, len(got), got, len(want), want)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %.2000q", want, text)
		}
	}
}

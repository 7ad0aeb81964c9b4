package model

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
	"dsfs/internal/testkit/testenv"
)

var crowds = flag.Int("crowds", 2, "how many random crowds TestCrowds tries")

// maxDecodedPerServed is the rule for progress as a figure: what sequential
// readers may cost in decoding, however short of memory they are.
const maxDecodedPerServed = 2.5

// windowedShard has an 8 MiB window, and is just long enough for its scan to try
// for a checkpoint.
var windowedShard = sync.OnceValues(func() (plain, stored []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for len(plain) < 27<<20 {
		plain = fmt.Appendf(plain, "{\"id\":%d,\"word\":\"%x\"}\n", len(plain), random.Uint32())
	}
	zstd := exec.Command("zstd", "-1", "--zstd=wlog=23")
	zstd.Stdin = bytes.NewReader(plain)
	stored, err := zstd.Output()
	must(err)
	return plain, stored
})

// A crowd is many readers, each taking turns over shards of its own, in memory
// that holds two or three of their windows.
func TestCrowds(t *testing.T) {
	testenv.Program(t, "zstd")
	plain, stored := windowedShard()
	for seed := range uint64(*crowds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			rig := enginetest.New(t, func(o *engine.Options) { o.Memory, o.CacheSize = 64<<20, []int64{1 << 30, 0}[seed%2] })
			var served atomic.Int64
			var readers sync.WaitGroup
			for left := 10; left > 0; {
				var files []tree.File
				for range min(1+random.IntN(4), left) {
					left--
					files = append(files, rig.File(fmt.Sprint("gs://crowd/", left), stored))
				}
				buffer := make([]byte, 64<<10<<random.IntN(5))
				readers.Go(func() {
					for off := 0; off < len(plain); off += len(buffer) {
						for _, f := range files {
							n, err := f.ReadAt(t.Context(), buffer, int64(off), tree.Plan{})
							if err != nil && err != io.EOF || !bytes.Equal(buffer[:n], plain[off:min(off+len(buffer), len(plain))]) {
								t.Errorf("%d bytes at %d of %s are wrong: %v", n, off, f.Info().Source, err)
								return
							}
							served.Add(int64(n))
						}
					}
				})
			}
			readers.Wait()
			ratio := float64(rig.Stats().Decoded) / float64(served.Load())
			if t.Logf("decoded %.2f times what was served", ratio); ratio > maxDecodedPerServed {
				t.Errorf("that is more than %v", maxDecodedPerServed)
			}
		})
	}
}

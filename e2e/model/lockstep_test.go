package model

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/views"
	"dsfs/internal/dataset"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

// maxCostInStep is what readers that take turns may cost, over the same readers
// one after another.
const maxCostInStep = 1.25

// epoch is what it cost to read every share, and a checksum of each.
type epoch struct {
	fetched, decoded int64
	checksums        []uint32
}

// A DataLoader takes a little from each of its workers in turn, so all their
// shuffles are paused nearly all the time.
func TestShuffledReadersInStep(t *testing.T) {
	const readers, shards, shardLines = 64, 16, 32768
	random := rand.New(rand.NewPCG(1, 1))
	var plain []byte
	for line := range shardLines {
		plain = fmt.Appendf(plain, "%d %x %s\n", line, random.Uint64(), bytes.Repeat([]byte("x"), random.IntN(200)))
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17), zstd.WithSingleSegment(false))
	must(err)
	stored := encoder.EncodeAll(plain, nil)

	for _, memory := range []int64{512 << 20, 64 << 20} {
		rig := enginetest.New(t, func(o *engine.Options) {
			o.Memory = memory
			o.CacheSize = shards * int64(len(stored)) / 4
			o.Spacing = 256 << 10
		})
		read := func(together int) epoch {
			rig.Options.CacheDir = t.TempDir()
			rig.Restart()
			for shard := range shards {
				must(rig.Index(t.Context(), rig.File(fmt.Sprintf("gs://crowd/%d.txt.zst", shard), stored)))
			}
			rig.Restart()
			root, err := dataset.Build(rig.Engine, []string{"gs://crowd/"}, dataset.Options{Log: quiet})
			must(err)
			root = views.Wrap(rig.Engine, root, quiet)
			var shares []io.Reader
			for k := range readers {
				share, err := open(t.Context(), root, fmt.Sprintf("@join,seed=1/@shuffle=1/@part=%dof%d,even/all.txt", k, readers))
				must(err)
				shares = append(shares, tree.NewReader(t.Context(), share, 0, tree.End))
			}
			before := rig.Objects.Fetched()
			var checksums []uint32
			for group := range slices.Chunk(shares, together) {
				checksums = append(checksums, readInStep(t, group)...)
			}
			return epoch{rig.Objects.Fetched() - before, rig.Stats().Decoded, checksums}
		}
		alone, inStep := read(1), read(readers)
		fetched, decoded := float64(inStep.fetched)/float64(alone.fetched), float64(inStep.decoded)/float64(alone.decoded)
		t.Logf("in %d MiB, readers in step fetched %.2f and decoded %.2f times as much (alone: %d and %d MiB)", memory>>20, fetched, decoded, alone.fetched>>20, alone.decoded>>20)
		if max(fetched, decoded) > maxCostInStep {
			t.Errorf("that is more than %v", maxCostInStep)
		}
		if !slices.Equal(alone.checksums, inStep.checksums) {
			t.Error("they read other bytes")
		}
	}
}

// readInStep reads a little of each share in turn, and gives their checksums.
func readInStep(t *testing.T, shares []io.Reader) []uint32 {
	checksums, buffer := make([]uint32, len(shares)), make([]byte, 64<<10)
	for more := true; more; {
		more = false
		for i, share := range shares {
			n, err := share.Read(buffer)
			if err != nil && err != io.EOF {
				t.Fatal(err)
			}
			checksums[i] = crc32.Update(checksums[i], crc32.IEEETable, buffer[:n])
			more = more || n > 0
		}
	}
	return checksums
}

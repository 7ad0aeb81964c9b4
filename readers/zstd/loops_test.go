package zstd

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

func useLoops(chosen innerLoops) (restore func()) {
	before := loops
	loops = chosen
	return func() { loops = before }
}

// eachLoops runs a test with the processor's own loops, and with the portable ones.
func eachLoops(t *testing.T, test func(*testing.T)) {
	t.Helper()
	t.Run("chosen", test)
	defer useLoops(portableLoops)()
	t.Run("portable", test)
}

// decodeWith decodes up to 4 MiB with the given loops.
func decodeWith(chosen innerLoops, packed []byte) ([]byte, error) {
	defer useLoops(chosen)()
	var out []byte
	job := codectest.NewJob(readers.Checkpoint{}, writerFunc(func(p []byte) (int, error) {
		if len(out) > 4<<20 {
			return 0, fault.ErrLimit
		}
		out = append(out, p...)
		return len(p), nil
	}))
	err := Codec{}.Decode(bytes.NewReader(packed), job)
	return out, err
}

// compareLoops holds the chosen loops to the portable ones, to decoding with no
// inner loop, and to the library. The portable loops would panic where assembly
// would leave its buffers.
func compareLoops(t *testing.T, packed []byte) {
	stepwise := portableLoops
	stepwise.decodeOne = func(*lane, int) int { return 0 }
	want, wantErr := decodeWith(stepwise, packed)
	if _, panicked := errors.AsType[*fault.Panic](wantErr); panicked {
		t.Fatal(wantErr)
	}
	for name, other := range map[string]innerLoops{"portable": portableLoops, "chosen": loops} {
		got, err := decodeWith(other, packed)
		_, panicked := errors.AsType[*fault.Panic](err)
		if panicked || !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("the %s loops give %d bytes and %v, and not %d bytes and %v", name, len(got), err, len(want), wantErr)
		}
	}
	if reference, err := unpack(packed); err == nil && !bytes.HasPrefix(reference, want) {
		t.Fatalf("%d bytes differ from the library's %d", len(want), len(reference))
	}
}

// uncheckedFrames have no checksum, so damage to them is often decoded.
func uncheckedFrames(t testing.TB) [][]byte {
	unchecked := zstd.WithEncoderCRC(false)
	return [][]byte{
		pack(t, codectest.Text(1, 3000), 1000, unchecked),
		pack(t, codectest.Text(2, 20_000), 4000, unchecked, zstd.WithWindowSize(4096)),
		pack(t, codectest.Mixed(1, 20_000), 7000, unchecked),
		pack(t, slices.Concat(codectest.Text(3, 500), make([]byte, 400_000), codectest.Text(3, 900)), maxBlock, unchecked, zstd.WithWindowSize(maxBlock)),
	}
}

func TestLoopsAgreeOnDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, packed := range uncheckedFrames(t) {
		for range 200 {
			damaged := slices.Clone(packed)
			damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
			compareLoops(t, damaged)
		}
	}
}

func FuzzLoops(f *testing.F) {
	for _, packed := range uncheckedFrames(f) {
		f.Add(packed)
	}
	f.Fuzz(compareLoops)
}

// FuzzEncoder checks the other direction: whatever the library writes must be read.
func FuzzEncoder(f *testing.F) {
	f.Add(codectest.Text(1, 3000), uint8(1), uint16(700), uint8(3))
	f.Add(codectest.Mixed(1, 5000), uint8(2), uint16(1500), uint8(20))
	f.Fuzz(func(t *testing.T, content []byte, level uint8, blockSize uint16, copies uint8) {
		var plain []byte
		size := 100 + 2*int(blockSize)
		for i := 0; i <= int(copies) && len(plain) < min(8*size, 3*maxBlock); i++ {
			plain = append(plain, content[min(i, len(content)):]...)
		}
		packed := pack(t, plain, size,
			zstd.WithEncoderLevel(zstd.SpeedFastest+zstd.EncoderLevel(level%3)), zstd.WithWindowSize(1024<<(level/3%10)))
		for _, chosen := range []innerLoops{loops, portableLoops} {
			if got, err := decodeWith(chosen, packed); err != nil || !bytes.Equal(got, plain) {
				t.Fatalf("%d of %d bytes, error %v", len(got), len(plain), err)
			}
		}
	})
}

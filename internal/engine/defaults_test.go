package engine

import "testing"

func TestDefaultMemoryGrowsWithTheMachine(t *testing.T) {
	const mib, gib = 1 << 20, 1 << 30
	for _, test := range []struct {
		cores         int
		machine, want int64
	}{
		{2, 64 * gib, 512 * mib},
		{16, 64 * gib, 2 * gib},
		{192, 2048 * gib, 4 * gib},
		{64, 16*gib + 12345, gib},
		{64, 2 * gib, 512 * mib},
		{64, 0, 512 * mib}, // unknown
	} {
		if got := defaultMemory(test.cores, test.machine); got != test.want {
			t.Errorf("%d cores and %d MiB: got %d, want %d", test.cores, test.machine/mib, got, test.want)
		}
	}
}

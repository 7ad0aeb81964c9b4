//go:build unix

package gzip

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"dsfs/internal/testkit/codectest"
)

// fenced returns memory that has a forbidden page on each side.
func fenced(t *testing.T, size int) []byte {
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	inside := memory[page : page+size : page+size]
	if err := unix.Mprotect(inside, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return inside
}

// Assembly has no bounds checks, so it runs on noise against both fences, and
// must get as far as the portable loop does with the same bytes.
func TestFastLoopStaysInBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noise, out := fenced(t, 4096), fenced(t, 2*windowSize)
	copy(noise, codectest.Noise(1, len(noise)))
	copy(out, codectest.Noise(2, len(out)))
	pause := len(out) - outSlack
	want := make([]byte, len(out))
	var c codes
	for range 5000 {
		if !c.build(randomCode(random, maxSymbols, endOfBlock), randomCode(random, maxDistances)) {
			t.Fatal("a valid code was refused")
		}
		in := noise[len(noise)-random.IntN(1<<random.IntN(13)):]
		pos := random.IntN(min(8*len(in), 64) + 1)
		head := []int{random.IntN(300), random.IntN(pause), pause - random.IntN(300)}[random.IntN(3)]
		floor := random.IntN(head+1) * random.IntN(2)
		copy(want, out)

		gotPos, gotHead := fastLoop(&c.tables, in, pos, out, head, pause, floor)
		// The loops may leave different amounts of input, so pause this one alike.
		wantPos, wantHead := portableLoop(&c.tables, append(bytes.Clone(in), make([]byte, 8)...), pos, want, head, gotHead, floor)
		if gotPos != wantPos || gotHead != wantHead || !bytes.Equal(out[:gotHead], want[:gotHead]) {
			t.Fatalf("stopped at bit %d and byte %d, want %d and %d", gotPos, gotHead, wantPos, wantHead)
		}
	}
}

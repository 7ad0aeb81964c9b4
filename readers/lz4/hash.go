package lz4

import (
	"encoding/binary"
	"math/bits"
)

const (
	prime1 = 2654435761
	prime2 = 2246822519
	prime3 = 3266489917
	prime4 = 668265263
	prime5 = 374761393

	stripe = 16
)

// hasher computes XXH32 with a seed of 0. The library keeps its own private,
// and a checkpoint must be able to store this one.
type hasher struct {
	Length uint64
	Lanes  [4]uint32
	Tail   [stripe]byte // its first Length%stripe bytes are not yet in the lanes
}

func newHasher() hasher {
	return hasher{Lanes: [4]uint32{(prime1 + prime2) % (1 << 32), prime2, 0, 1<<32 - prime1}}
}

func checksum(p []byte) uint32 {
	h := newHasher()
	h.write(p)
	return h.sum()
}

func (h *hasher) write(p []byte) {
	waiting := int(h.Length % stripe)
	h.Length += uint64(len(p))
	if waiting > 0 {
		n := copy(h.Tail[waiting:], p)
		p = p[n:]
		if waiting+n == stripe {
			h.absorb(h.Tail[:])
		}
	}
	copy(h.Tail[:], h.absorb(p))
}

// absorb takes in the whole stripes of p and returns the rest.
func (h *hasher) absorb(p []byte) []byte {
	mix := func(lane uint32, p []byte) uint32 {
		return bits.RotateLeft32(lane+binary.LittleEndian.Uint32(p)*prime2, 13) * prime1
	}
	a, b, c, d := h.Lanes[0], h.Lanes[1], h.Lanes[2], h.Lanes[3]
	for ; len(p) >= stripe; p = p[stripe:] {
		a, b, c, d = mix(a, p), mix(b, p[4:]), mix(c, p[8:]), mix(d, p[12:])
	}
	h.Lanes = [4]uint32{a, b, c, d}
	return p
}

func (h *hasher) sum() uint32 {
	sum := uint32(prime5)
	if h.Length >= stripe {
		sum = 0
		for i, turn := range []int{1, 7, 12, 18} {
			sum += bits.RotateLeft32(h.Lanes[i], turn)
		}
	}
	sum += uint32(h.Length)
	tail := h.Tail[:h.Length%stripe]
	for ; len(tail) >= 4; tail = tail[4:] {
		sum = bits.RotateLeft32(sum+binary.LittleEndian.Uint32(tail)*prime3, 17) * prime4
	}
	for _, b := range tail {
		sum = bits.RotateLeft32(sum+uint32(b)*prime5, 11) * prime1
	}
	sum = (sum ^ sum>>15) * prime2
	sum = (sum ^ sum>>13) * prime3
	return sum ^ sum>>16
}

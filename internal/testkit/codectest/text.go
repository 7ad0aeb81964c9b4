package codectest

import (
	"fmt"
	"math/rand/v2"
)

// Text returns size bytes of JSON Lines that compress about as prose does:
// common and rare words, and phrases that recur both near and far.
func Text(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	const letters = "eeeeetttaaaooiinnsshhrrdlcumwfgypbvk"
	words := make([][]byte, 4096)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] = append(words[i], letters[random.IntN(len(letters))])
		}
	}
	frequency := rand.NewZipf(random, 1.1, 2, uint64(len(words)-1))

	text := make([]byte, 0, size+4096)
	for line := 0; len(text) < size; line++ {
		text = fmt.Appendf(text, `{"id": %d, "text": "`, line)
		for range 1 + random.IntN(120) {
			text = append(append(text, words[frequency.Uint64()]...), ' ')
		}
		if random.IntN(4) == 0 {
			from := random.IntN(len(text))
			text = append(text, text[from:min(len(text), from+random.IntN(200))]...)
		}
		text = append(text, "\"}\n"...)
	}
	return text[:size]
}

// Noise returns size bytes that do not compress.
func Noise(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 2))
	noise := make([]byte, size)
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	return noise
}

// Mixed returns size bytes in stretches of text, noise, one repeated byte and
// copies of earlier stretches, so that an encoder uses all its kinds of block.
func Mixed(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 3))
	text := Text(seed, size)
	mixed := make([]byte, 0, size)
	for len(mixed) < size {
		n := min(size-len(mixed), 1+random.IntN(size/8+1))
		switch random.IntN(6) {
		case 0:
			mixed = append(mixed, Noise(random.Uint64(), n)...)
		case 1:
			for b := byte(random.Uint32()); n > 0; n-- {
				mixed = append(mixed, b)
			}
		case 2:
			from := random.IntN(len(mixed) + 1)
			mixed = append(mixed, mixed[from:min(len(mixed), from+n)]...)
		default:
			mixed = append(mixed, text[len(mixed):][:n]...)
		}
	}
	return mixed
}

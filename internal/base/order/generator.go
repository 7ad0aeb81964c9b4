// Package order makes seeded choices that are the same on every machine and in
// every release.
//
// Shuffles, samples and mixtures are files with an identity, so the numbers
// behind them are part of the format. They use integer arithmetic only, are
// stated in docs/formats/orders.md, and are pinned by golden tests. Changing anything
// here changes users' data.
package order

import "math/bits"

// Generator is the SplitMix64 sequence. Copying one forks it.
type Generator struct {
	state uint64
}

// New returns the generator for a list of keys: usually a seed, followed by
// numbers that tell its uses apart.
func New(keys ...uint64) *Generator {
	var g Generator
	for _, key := range keys {
		g.state = g.Uint64() ^ key
	}
	g.state = g.Uint64()
	return &g
}

// Uint64 returns the next 64 bits.
func (g *Generator) Uint64() uint64 {
	g.state += 0x9e3779b97f4a7c15
	return mix(g.state)
}

// Below returns a number in [0, n), for n > 0. It always takes one step, at the
// price of a bias of at most n in 2^64.
func (g *Generator) Below(n int64) int64 {
	high, _ := bits.Mul64(g.Uint64(), uint64(n))
	return int64(high)
}

// Shuffle fills table with 0 to len(table)-1, in a uniformly chosen order. It
// is several times faster than a Permutation, where there is room for a table.
func (g *Generator) Shuffle(table []int32) {
	for i := range table {
		j := g.Below(int64(i) + 1)
		table[i] = table[j]
		table[j] = int32(i)
	}
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

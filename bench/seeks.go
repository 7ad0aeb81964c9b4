package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
)

const (
	// coldReads is few, so that hardly any two fall in one span.
	coldReads = 20
	// loneReads each get a mount of their own.
	loneReads = 8
	warmReads = 2000
	readSize  = 4 << 10
)

// piece is some bytes of a plain file.
type piece struct {
	offset  int64
	content string
}

func readPiece(file *os.File, offset, size int64) (piece, error) {
	content := make([]byte, size)
	_, err := file.ReadAt(content, offset)
	return piece{offset, string(content)}, err
}

// randomPieces makes the same choice for every entrant.
func randomPieces(path string, count int) ([]piece, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := treeSize(path)
	random := rand.New(rand.NewPCG(1, 1))
	pieces := make([]piece, count)
	for i := 0; i < count && err == nil; i++ {
		pieces[i], err = readPiece(file, random.Int64N(size-readSize), readSize)
	}
	return pieces, err
}

func checkPieces(file *os.File, pieces []piece) error {
	for _, want := range pieces {
		got, err := readPiece(file, want.offset, int64(len(want.content)))
		if err == nil {
			err = check(got.content, want.content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// seek times the reading of pieces from an indexed shard, after reading those of warmUp.
func (t *trial) seek(m mounter, input string, warmUp, pieces []piece) error {
	point, err := t.mountIndexed(m, input)
	if err != nil {
		return err
	}
	file, err := os.Open(filepath.Join(point, decodedName(input)))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := checkPieces(file, warmUp); err != nil {
		return err
	}
	// Otherwise the kernel would answer for the filesystem.
	if err := dropPages(file); err != nil {
		return err
	}
	return t.timed(link{}, len(pieces), func() error { return checkPieces(file, pieces) })
}

func randomSeeks(name string, m mounter, input string, warmUp, reads int) entrant {
	return entrant{name, func(t *trial) error {
		pieces, err := randomPieces(t.inputs.path(shards[input].plain), warmUp+reads)
		if err != nil {
			return err
		}
		return t.seek(m, input, pieces[:warmUp], pieces[warmUp:])
	}}
}

func seeks(b *bench, input string) (entrants []entrant) {
	for _, m := range b.mounters() {
		entrants = append(entrants, randomSeeks(m.name, m, input, 0, coldReads))
	}
	return entrants
}

// loneSeek gives each read a new mount. Where spans are few and long, most
// reads on one mount would find theirs in memory.
func loneSeek(t *trial, input string) error {
	pieces, err := randomPieces(t.inputs.path(shards[input].plain), loneReads)
	if err != nil {
		return err
	}
	var seconds, fetched float64
	for i := range pieces {
		if err := t.seek(t.dsfs, input, nil, pieces[i:i+1]); err != nil {
			return err
		}
		seconds += t.figures.Seconds
		fetched += t.figures.Fetched
	}
	t.figures.Seconds = seconds / loneReads
	t.figures.Fetched = fetched / loneReads
	return nil
}

func warmSeeks(b *bench, input string) []entrant {
	return []entrant{
		randomSeeks(dsfsName, b.dsfs, input, warmReads, warmReads),
		randomSeeks(dsfsName+", empty cache", b.dsfs, input, 0, coldReads),
	}
}

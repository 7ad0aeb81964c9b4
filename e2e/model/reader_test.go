package model

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"dsfs/internal/base/tree"
)

// handle is an open file, in this process or under a mount.
type handle interface {
	io.ReaderAt
	size() (int64, error)
}

func open(ctx context.Context, dir tree.Dir, path string) (tree.File, error) {
	entry := tree.Entry{Dir: dir}
	for name := range strings.SplitSeq(path, "/") {
		var err error
		if entry, err = entry.Dir.Lookup(ctx, name); err != nil {
			return nil, err
		}
	}
	return entry.Open(ctx, tree.Wait)
}

type treeHandle struct {
	io.ReaderAt
	ctx  context.Context
	file tree.File
}

func (h treeHandle) size() (int64, error) { return tree.Size(h.ctx, h.file) }

// observation is one answer that a handle gave.
type observation struct {
	off  int64
	data []byte
	end  bool // the file was said to end after data
	size bool // off is the file's size
}

func (o observation) fits(plain []byte) bool {
	size, end := int64(len(plain)), o.off+int64(len(o.data))
	if o.size {
		return o.off == size
	}
	return bytes.HasPrefix(plain[min(o.off, size):], o.data) && (!o.end || end >= size)
}

// exercise reads at random, or with a nil random reads everything, and fails
// the test unless all the answers fit one of the states. It returns the first error.
func (w *world) exercise(h handle, f target, random *rand.Rand, states func(target) []state) (first error) {
	var seen []observation
	note := func(o observation, err error) {
		if o.end = err == io.EOF; first == nil && !o.end {
			first = err
		}
		if !o.size || err == nil {
			seen = append(seen, o)
		}
	}
	read := func(off int64, n int) bool {
		data := make([]byte, n)
		n, err := h.ReadAt(data, off)
		note(observation{off: off, data: data[:n]}, err)
		return err == nil
	}
	measure := func() {
		size, err := h.size()
		note(observation{off: size, size: true}, err)
	}
	readAll := func() {
		for off := int64(0); read(off, 96<<10); off += 96 << 10 {
		}
	}
	if random == nil {
		readAll()
		measure()
	}
	for i := 0; random != nil && i < 3; i++ {
		switch random.IntN(6) {
		case 0:
			measure()
		case 1:
			readAll()
		default:
			read(random.Int64N(1<<(10+random.IntN(12))), 1+random.IntN(1<<random.IntN(19)))
		}
	}
	if !slices.ContainsFunc(states(f), func(s state) bool {
		plain := w.expect(f, s)
		return !slices.ContainsFunc(seen, func(o observation) bool { return !o.fits(plain) })
	}) {
		w.t.Errorf("%s of %v gave wrong bytes or a wrong size", f.path(), w.suffixes)
		for _, o := range seen {
			w.t.Logf("%d bytes at %d, end %v, size %v, fits the newest: %v", len(o.data), o.off, o.end, o.size, o.fits(w.expect(f, states(f)[0])))
		}
	}
	return first
}

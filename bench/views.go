package main

import (
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// randomLines returns some lines of a plain file, and their numbers from 1.
func randomLines(path string) (numbers []int, lines []piece, err error) {
	starts, err := lineStarts(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	random := rand.New(rand.NewPCG(1, 1))
	for range coldReads {
		n := random.IntN(len(starts) - 1)
		line, err := readPiece(file, starts[n], starts[n+1]-starts[n])
		if err != nil {
			return nil, nil, err
		}
		numbers = append(numbers, n+1)
		lines = append(lines, line)
	}
	return numbers, lines, nil
}

// lineSeeks reads the same lines by number and by offset.
func lineSeeks(b *bench, input string) []entrant {
	plain := b.inputs.path(shards[input].plain)
	byNumber := func(t *trial) error {
		numbers, lines, err := randomLines(plain)
		if err != nil {
			return err
		}
		point, err := t.mountIndexed(t.dsfs, input)
		if err != nil {
			return err
		}
		// A byte seek's file is open before its clock starts, so load the index here too.
		if _, err := os.Stat(filepath.Join(point, decodedName(input))); err != nil {
			return err
		}
		return t.timed(link{}, len(lines), func() (err error) {
			for i := 0; i < len(lines) && err == nil; i++ {
				err = checkFile(filepath.Join(point, fmt.Sprint("@lines=", numbers[i]), decodedName(input)), lines[i].content)
			}
			return err
		})
	}
	byOffset := func(t *trial) error {
		_, lines, err := randomLines(plain)
		if err != nil {
			return err
		}
		return t.seek(t.dsfs, input, nil, lines)
	}
	return []entrant{{dsfsName, byNumber}, {dsfsName + ", byte seek", byOffset}}
}

// digest stands for some bytes.
type digest struct {
	size  int64
	lines int64 // where they are counted
	crc   uint32
}

// digestOf reads a file from offset, up to limit bytes.
func digestOf(path string, offset, limit int64) (digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return digest{}, err
	}
	defer file.Close()
	crc := crc32.NewIEEE()
	size, err := io.CopyBuffer(crc, io.NewSectionReader(file, offset, limit), make([]byte, 128<<10))
	return digest{size: size, crc: crc.Sum32()}, err
}

// parts has one process for each part, as the ranks of a training job would.
// The figure that matters is the bytes fetched by all of them.
func parts(b *bench, input string) []entrant {
	plain := b.inputs.path(shards[input].plain)
	inParts := func(count int) func(*trial) error {
		return func(t *trial) error {
			starts, err := lineStarts(plain)
			if err != nil {
				return err
			}
			paths := make([]string, count)
			want := make([]digest, count)
			lines := len(starts) - 1
			for k := range count {
				start := starts[k*lines/count]
				end := starts[(k+1)*lines/count]
				if want[k], err = digestOf(plain, start, end-start); err != nil {
					return err
				}
				point, err := t.mountIndexed(t.dsfs, input)
				if err != nil {
					return err
				}
				paths[k] = filepath.Join(point, fmt.Sprintf("@part=%dof%d", k, count), decodedName(input))
			}
			return t.timed(link{}, 1, func() error {
				var readers errgroup.Group
				for k, path := range paths {
					readers.Go(func() error {
						got, err := digestOf(path, 0, want[k].size+1)
						if err != nil {
							return err
						}
						return check(got, want[k])
					})
				}
				return readers.Wait()
			})
		}
	}
	return []entrant{{dsfsName, inParts(8)}, {dsfsName + ", one mount", inParts(1)}}
}

// lineDigest stands for a file's lines, whatever their order.
func lineDigest(path string) (d digest, err error) {
	err = eachLine(path, func(line []byte) (bool, error) {
		d.size += int64(len(line))
		d.lines++
		d.crc += crc32.ChecksumIEEE(line)
		return true, nil
	})
	return d, err
}

func shuffle(b *bench, input string) []entrant {
	through := func(view string) func(*trial) error {
		return func(t *trial) error {
			want, err := lineDigest(b.inputs.path(shards[input].plain))
			if err != nil {
				return err
			}
			point, err := t.mountIndexed(t.dsfs, input)
			if err != nil {
				return err
			}
			return t.timed(link{}, 1, func() error {
				got, err := lineDigest(filepath.Join(point, view, decodedName(input)))
				if err != nil {
					return err
				}
				return check(got, want)
			})
		}
	}
	return []entrant{{dsfsName, through("@shuffle=1")}, {dsfsName + ", in order", through("")}}
}

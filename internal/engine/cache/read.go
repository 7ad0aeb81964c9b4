package cache

import (
	"errors"
	"io"
)

// ReadAt is io.ReaderAt over a file made of blocks. get lends block n, or gives
// io.EOF if there is none. Only the last block is short.
func ReadAt(p []byte, off int64, get func(n int64) (*Block, error)) (int, error) {
	if off < 0 {
		return 0, errors.New("negative offset")
	}
	done := 0
	for done < len(p) {
		b, err := get(off / BlockSize)
		if err != nil {
			return done, err
		}
		start := min(int(off%BlockSize), len(b.Data))
		n := copy(p[done:], b.Data[start:])
		b.Release()
		if n == 0 {
			return done, io.EOF
		}
		done += n
		off += int64(n)
	}
	return done, nil
}

// Blocks returns how many blocks it takes to hold size bytes.
func Blocks(size int64) int64 {
	return size/BlockSize + min(size%BlockSize, 1)
}

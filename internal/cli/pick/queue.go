package pick

import (
	"context"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"dsfs/internal/base/numbers"
)

// pause, in a numberQueue, says that the list had no more bytes ready.
const pause = 0

// numberQueue reads a list of numbers while the last batch is being picked, so
// that a batch can be larger than a pipe's buffer.
type numberQueue struct {
	numbers chan int64
	err     error // set before numbers is closed
}

func queueNumbers(ctx context.Context, in io.Reader, batchSize int) *numberQueue {
	q := &numberQueue{numbers: make(chan int64, batchSize)}
	send := func(number int64) {
		select {
		case q.numbers <- number:
		case <-ctx.Done():
		}
	}
	if file, ok := in.(*os.File); ok {
		in = pausingReader{file, func() { send(pause) }}
	}
	go func() {
		defer close(q.numbers)
		for list := numbers.NewList(in); q.err == nil; {
			var number int64
			number, q.err = list.Next()
			if q.err == nil {
				send(number)
				q.err = context.Cause(ctx)
			}
		}
	}()
	return q
}

// take appends the next batch. With the last one, the error is io.EOF.
func (q *numberQueue) take(ctx context.Context, batch []excerpt) (_ []excerpt, paused bool, err error) {
	for len(batch) < cap(q.numbers) {
		select {
		case <-ctx.Done():
			return nil, false, context.Cause(ctx)
		case number, more := <-q.numbers:
			switch {
			case !more:
				return batch, false, q.err
			case number != pause:
				batch = append(batch, excerpt{line: number - 1})
			case len(q.numbers) == 0:
				return batch, true, nil
			}
		}
	}
	return batch, false, nil
}

// pausingReader calls paused before each read that would block.
type pausingReader struct {
	file   *os.File
	paused func()
}

func (r pausingReader) Read(p []byte) (int, error) {
	poll := []unix.PollFd{{Fd: int32(r.file.Fd()), Events: unix.POLLIN}}
	ready, _ := unix.Poll(poll, 0)
	if ready <= 0 {
		r.paused()
	}
	return r.file.Read(p)
}

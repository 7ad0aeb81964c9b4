package gzip

import (
	"bytes"
	"io"
	"slices"
	"testing"

	library "github.com/klauspost/compress/gzip"

	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

func BenchmarkDecode(b *testing.B) {
	plain := codectest.Text(1, 16<<20)
	packed := member(b, plain, 7)
	var records []byte
	for record := range slices.Chunk(plain, 6000) {
		records = append(records, member(b, record, 7)...)
	}
	run := func(name string, decode func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plain)))
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	replay := codectest.NewJob(readers.Checkpoint{}, io.Discard)
	scan := replay
	scan.Mark = func(readers.Checkpoint) error { return nil }

	run("scan", func() error { return Codec{}.Decode(bytes.NewReader(packed), scan) })
	run("scan of short members", func() error { return Codec{}.Decode(bytes.NewReader(records), scan) })
	run("replay", func() error { return Codec{}.Decode(bytes.NewReader(packed), replay) })
	run("portable replay", func() error {
		native := fastLoop
		defer func() { fastLoop = native }()
		fastLoop = portableLoop
		return Codec{}.Decode(bytes.NewReader(packed), replay)
	})
	run("library", func() error {
		r, err := library.NewReader(bytes.NewReader(packed))
		if err == nil {
			_, err = io.Copy(io.Discard, r)
		}
		return err
	})
}

// BenchmarkResume is the time from a checkpoint to the first read.
func BenchmarkResume(b *testing.B) {
	_, marks, err := codectest.Scan(Codec{}, member(b, codectest.Text(1, 2*spacing), 7), readers.Checkpoint{}, 0)
	if err != nil {
		b.Fatal(err)
	}
	job := codectest.NewJob(marks[0], io.Discard)
	closed := readerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	for b.Loop() {
		_ = Codec{}.Decode(closed, job)
	}
}

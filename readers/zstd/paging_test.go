package zstd

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// A pager spoils the buffers and mends them again wherever a job may be paged
// out. A helper that went on using them would give wrong bytes, or a data race.
func TestPagingWithHelpersAndCandidates(t *testing.T) {
	plain := codectest.Text(1, 3<<20)
	stored := bytes.NewReader(pack(t, plain, maxBlock/2, zstd.WithWindowSize(1<<19)))
	var out bytes.Buffer
	var mostOffered int64
	var reserved int64
	var offer func() readers.Offer
	calls := 0
	page := func() {
		calls++
		if calls%7 != 0 {
			return
		}
		offered := offer()
		if kept := reserved - offered.Size(); kept > fixedMemory {
			t.Errorf("%d bytes are kept", kept)
		}
		for _, buffer := range offered.Buffers {
			saved := slices.Clone(buffer)
			clear(buffer)
			copy(buffer, saved)
		}
		mostOffered = max(mostOffered, offered.Size()-offered.Unused)
	}
	job := codectest.NewJob(readers.Checkpoint{}, writerFunc(func(p []byte) (int, error) {
		page()
		return out.Write(p)
	}))
	job.Spacing = 1 << 20
	job.Mark = func(readers.Checkpoint) error { return nil }
	job.Reserve = func(bytes int64) error {
		if bytes > reserved {
			page()
		}
		reserved = bytes
		return nil
	}
	job.Pageable = func(_ int64, give func() readers.Offer) { offer = give }
	err := Codec{}.Decode(readerFunc(func(p []byte) (int, error) {
		page()
		return stored.Read(p)
	}), job)
	if err != nil || !bytes.Equal(out.Bytes(), plain) || mostOffered < 7*pairMemory {
		t.Errorf("got %d bytes, and at most %d were offered: %v", out.Len(), mostOffered, err)
	}
}

func TestWindowIsPageable(t *testing.T) {
	plain := codectest.Text(1, 2<<20)
	codectest.Pageable(t, Codec{}, codectest.Sample{Plain: plain, Packed: pack(t, plain, maxBlock, zstd.WithWindowSize(1<<20))}, 1<<20)
}

func TestHelpersComeAndGoWithSpareCores(t *testing.T) {
	packed := pack(t, codectest.Text(1, 400_000), 1000, zstd.WithWindowSize(1<<12))
	spare := []int{0, 1, 7, 1, 0}
	var reservations []int64
	job := codectest.NewJob(readers.Checkpoint{}, io.Discard)
	job.Workers = 8
	job.SpareCores = func() int {
		now := spare[0]
		spare = spare[min(1, len(spare)-1):]
		return now
	}
	job.Reserve = func(bytes int64) error {
		reservations = append(reservations, bytes)
		return nil
	}
	if err := (Codec{}).Decode(bytes.NewReader(packed), job); err != nil {
		t.Fatal(err)
	}
	alone := fixedMemory + int64(ringSize(windowOf(maxBlock)))
	if slices.Max(reservations) != alone+(maxPairs-1)*pairMemory || reservations[len(reservations)-1] != alone {
		t.Errorf("reserved %d, where %d is enough with no helper", reservations, alone)
	}
}

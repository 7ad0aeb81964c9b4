package zstd

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

// bufferChecker is output that looks at the buffers that a codec has offered.
type bufferChecker struct {
	bytes.Buffer
	t       *testing.T
	buffers func() [][]byte
	most    int
}

func (c *bufferChecker) Write(p []byte) (int, error) {
	buffers := c.buffers()
	if window := buffers[0]; len(window) < 1<<20 || !bytes.Contains(window, p) {
		c.t.Errorf("the first buffer, of %d bytes, is not the window", len(window))
	}
	c.most = max(c.most, len(buffers))
	return c.Buffer.Write(p)
}

func TestWindowAndCandidatesArePageable(t *testing.T) {
	plain := codectest.Text(1, 4<<20)
	var stored bytes.Buffer
	w, _ := zstd.NewWriter(&stored, zstd.WithWindowSize(1<<20))
	_, _ = w.Write(plain)
	w.Close()
	out := &bufferChecker{t: t}
	err := Codec{}.Decode(&stored, readers.Job{
		Out: out, Spacing: 2 << 20, Workers: 2,
		Mark:     func(readers.Checkpoint) error { return nil },
		Reserve:  func(int64) error { return nil },
		Pageable: func(_ int64, buffers func() [][]byte) { out.buffers = buffers },
	})
	if err != nil || !bytes.Equal(out.Bytes(), plain) || out.most < 2 {
		t.Errorf("got %d bytes and at most %d buffers: %v", out.Len(), out.most, err)
	}
}

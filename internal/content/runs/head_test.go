package runs_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/runs"
)

// FuzzReadHead wants no byte lost, and the same header however the bytes arrive.
func FuzzReadHead(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "\uFEFF\r\n\"a\nb\",c\r\n1", "a;\"b\nc\"\n1;2\n", "\uFEFF", "a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		options := runs.JoinOptions{Header: true}
		in := bufio.NewReader(iotest.OneByteReader(bytes.NewReader(data)))
		head, err := runs.ReadHead(in, options)
		if errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrLimit) {
			return
		}
		rest, _ := io.ReadAll(in)
		if err != nil || head.Start > head.End || head.End > len(head.Text) || !bytes.Equal(append(head.Text, rest...), data) {
			t.Fatalf("%+v before %q, %v", head, rest, err)
		}
		again, err := runs.ReadHead(bufio.NewReader(bytes.NewReader(data)), options)
		if err != nil || again.Start != head.Start || again.End != head.End || again.Match(head.Digest) != nil {
			t.Fatalf("%+v differs from %+v, %v", again, head, err)
		}
	})
}

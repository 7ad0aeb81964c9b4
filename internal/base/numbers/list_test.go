package numbers

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestListCountsLineEndsThatAreSplitAcrossReads(t *testing.T) {
	list := NewList(iotest.OneByteReader(strings.NewReader("1\r\n2\r3\n\r\n\n6\r\r\n8\n\r10")))
	for _, want := range []int64{1, 2, 3, 6, 8, 10} {
		if got, err := list.Next(); got != want || list.line != want {
			t.Fatalf("got %d on line %d, %v; want %d for both", got, list.line, err, want)
		}
	}
}

func FuzzNumberList(f *testing.F) {
	for _, list := range []string{"1\n2\r\n3\r4", "\ufeff7\n\n", "\xfe\xff\x001", "0", "1,2", "1.20e+01"} {
		f.Add([]byte(list))
	}
	f.Fuzz(func(t *testing.T, list []byte) {
		whole, trickled := NewList(bytes.NewReader(list)), NewList(iotest.OneByteReader(bytes.NewReader(list)))
		for {
			a, errA := whole.Next()
			b, errB := trickled.Next()
			if a != b || (errA == io.EOF) != (errB == io.EOF) || (errA == nil) != (a >= 1) {
				t.Fatalf("read at once: %d, %v; byte by byte: %d, %v", a, errA, b, errB)
			}
			if errA != nil {
				return
			}
		}
	})
}

package mix

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAStageThatCannotBeWrittenIsPassedOver(t *testing.T) {
	text := numbered("%d\n", 300_000)
	for _, slotsBeforeFailure := range []int{0, 2} {
		file, err := os.Create(filepath.Join(t.TempDir(), "stage"))
		if err != nil {
			t.Fatal(err)
		}
		s := &stage{file: file, buffer: make([]byte, stageBuffer)}
		in := s.through(1, func(passed int64) io.Reader { return strings.NewReader(text[passed:]) })
		staged := make([]byte, slotsBeforeFailure*slotSize)
		if _, err := io.ReadFull(in, staged); err != nil {
			t.Fatal(err)
		}
		file.Close() // so writes fail, as on a full disk
		rest, err := io.ReadAll(in)
		if err != nil || string(staged)+string(rest) != text {
			t.Errorf("after %d slots: wrong bytes, %v", slotsBeforeFailure, err)
		}
	}
}

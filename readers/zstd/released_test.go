package zstd

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

// released.json holds the checkpoints that release 0.2.0 marked in released.zst.
func TestReleasedCheckpointsResume(t *testing.T) {
	packed, err1 := os.ReadFile("testdata/released.zst")
	listing, err2 := os.ReadFile("testdata/released.json")
	plain, err3 := unpack(packed)
	var marks []readers.Checkpoint
	if err := errors.Join(err1, err2, err3, json.Unmarshal(listing, &marks)); err != nil || len(marks) < 4 {
		t.Fatalf("%d checkpoints, error %v", len(marks), err)
	}
	for _, mark := range marks {
		// A scan also checks the frame's checksum, from the stored hash.
		got, _, err := codectest.Scan(Codec{}, packed, mark, 1)
		if err != nil || !bytes.Equal(got, plain[mark.Out:]) {
			t.Errorf("from %d: %d bytes, error %v", mark.Out, len(got), err)
		}
	}
}

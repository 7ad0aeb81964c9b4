package dsfs

import (
	"testing"

	"dsfs/internal/engine"
)

// The constant is spelled out, so that the documentation shows its value.
func TestDefaultMemoryIsTheEngines(t *testing.T) {
	if DefaultMemory != engine.LeastDefaultMemory {
		t.Errorf("DefaultMemory is %d, and the engine's is %d", DefaultMemory, engine.LeastDefaultMemory)
	}
}

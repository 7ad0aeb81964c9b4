package memo

import (
	"context"
	"testing"

	"dsfs/internal/base/tree"
)

func TestEvictsTheLeastRecent(t *testing.T) {
	s, built := New(2500+2*itemCost, func(weight int64) int64 { return weight }), ""
	for _, key := range "abacabHHa" {
		_, _ = s.Get(t.Context(), tree.Wait, string(key), func(context.Context) (int64, error) {
			if built += string(key); key == 'H' {
				return 1 << 20, nil
			}
			return 1000, nil
		})
	}
	if built != "abcbHa" {
		t.Errorf("built %s", built)
	}
}

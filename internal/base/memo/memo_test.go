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

func TestAValueThatHasGrownIsWeighedAgain(t *testing.T) {
	s := New(2500+2*itemCost, func(weight *int64) int64 { return *weight })
	weight := new(int64(1000))
	s.Put("a", new(int64(1000)))
	s.Put("b", weight)
	*weight = 2000
	s.Put("b", weight)
	if _, kept := s.Find("a"); kept {
		t.Error("both values were kept")
	}
}

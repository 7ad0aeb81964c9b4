package concat_test

import (
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
)

func TestSplitAndPartOfAgree(t *testing.T) {
	for _, total := range []int64{0, 1, 7, 1e10, tree.End} {
		for _, n := range []int64{1, 3, 8, 1000} {
			var end int64
			for k := range n {
				r := concat.Split(total, k, n)
				if r.First != end || r.Len() < total/n || r.Len()-1 > total/n {
					t.Fatalf("part %d of %d of %d lines is %v, after %d", k, n, total, r, end)
				}
				if end = r.End; r.Len() > 0 && (concat.PartOf(total, r.First, n) != k || concat.PartOf(total, end-1, n) != k) {
					t.Fatalf("part %d of %d of %d lines does not hold the ends of %v", k, n, total, r)
				}
			}
			if end != total {
				t.Errorf("%d parts of %d lines end at %d", n, total, end)
			}
		}
	}
}

package budget

import "testing"

func TestSharesAddUp(t *testing.T) {
	for name, c := range map[string]struct{ parts, whole Share }{
		"the whole":           {Cache + Work + Heap, Whole},
		"with stretched work": {LeastCache + MostWork + Heap, Whole},
		"readahead":           {FilesAhead + FirstFileAhead + ColumnsAhead, Readahead},
		"small files":         {FilesAhead + FirstFileAhead + FilesFetched, Readahead},
		"shuffles":            {AllShuffles + LargeBuffer, Work},
		"one table":           {Pipeline + LargeBuffer + Batch, Work},
		"the cache":           {Readahead, Cache},
		"the heap":            {Listings + Joins + Concats + Volumes + ServeBuffers, Heap},
	} {
		if c.parts > c.whole {
			t.Errorf("%s: the parts take %d of %d", name, c.parts, c.whole)
		}
	}
}

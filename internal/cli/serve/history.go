package serve

import (
	"hash/maphash"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxHistory is how many paths are remembered, at about 200 bytes each.
const maxHistory = 16384

// history is what clients have been told of each path. A client that reads a file
// in ranges holds no handle to it, so this stands in for one.
type history struct {
	seed maphash.Seed

	mu    sync.Mutex
	paths *simplelru.LRU[uint64, fileState] // by hash, since a path may be long
}

type fileState struct {
	version string
	size    int64 // -1 if it is not known
}

func newHistory() *history {
	paths, _ := simplelru.NewLRU[uint64, fileState](maxHistory, nil) // fails only for a size below 1
	return &history{seed: maphash.MakeSeed(), paths: paths}
}

// update records a path's state, and gives its size if that was ever known for this
// version. A new version is refused unless it is allowed.
func (h *history) update(path string, now fileState, allowNew bool) (size int64, ok bool) {
	key := maphash.String(h.seed, path)
	h.mu.Lock()
	defer h.mu.Unlock()
	if before, known := h.paths.Get(key); before.version == now.version {
		now.size = max(now.size, before.size)
	} else if known && !allowNew {
		return 0, false
	}
	h.paths.Add(key, now)
	return now.size, true
}

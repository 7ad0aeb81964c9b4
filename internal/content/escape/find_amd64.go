//go:build !purego

package escape

// findEscapes gives a bit for each byte that JSON escapes.
//
//go:noescape
func findEscapes(s *[stride]byte) (found uint64)

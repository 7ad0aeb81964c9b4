//go:build !purego

package text

// findEscapes gives a bit for each byte that JSON escapes.
//
//go:noescape
func findEscapes(s *[stride]byte) (found uint64)

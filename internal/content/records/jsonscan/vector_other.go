//go:build !amd64

package jsonscan

var hasVectors = false

func skipVectors([]byte) int { return 0 }

func unescapeVectors(_, _ []byte, _, _ byte) (written, read int) { return 0, 0 }

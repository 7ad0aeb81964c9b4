// Package codecs lists the compression formats that dsfs recognises.
package codecs

import (
	"dsfs/readers"
	"dsfs/readers/zstd"
)

// All returns every codec. No input matches more than one of them.
func All() []readers.Codec {
	return []readers.Codec{zstd.Codec{}}
}

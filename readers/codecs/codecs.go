// Package codecs lists the compression formats that dsfs recognises.
package codecs

import (
	"dsfs/readers"
	"dsfs/readers/bzip2"
	"dsfs/readers/gzip"
	"dsfs/readers/lz4"
	"dsfs/readers/xz"
	"dsfs/readers/zstd"
)

// All returns every codec. No input matches more than one of them.
func All() []readers.Codec {
	return []readers.Codec{zstd.Codec{}, gzip.Codec{}, bzip2.Codec{}, xz.Codec{}, lz4.Codec{}}
}

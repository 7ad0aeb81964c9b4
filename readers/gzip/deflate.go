package gzip

import (
	"io"

	"dsfs/readers"
)

// Deflate is a deflate stream with no framing, as a zip member holds.
type Deflate struct {
	// CRC is the CRC-32 of the decoded bytes, which scans check.
	CRC uint32
}

// Name implements readers.Codec.
func (Deflate) Name() string { return "deflate" }

// Match implements readers.Codec. It is always false: the format has no magic.
func (Deflate) Match([]byte) bool { return false }

// Decode implements readers.Codec.
func (c Deflate) Decode(in io.Reader, job readers.Job) error {
	return decode(in, job, c.stream)
}

func (c Deflate) stream(d *decoder) error {
	if err := d.inflate(); err != nil {
		return err
	}
	return d.endRaw(!d.scanning() || d.checksum() == c.CRC)
}

// endRaw finishes a stream that has no framing.
func (d *decoder) endRaw(checksumMatches bool) error {
	if !checksumMatches {
		return d.corrupt("checksum does not match")
	}
	more, err := d.more()
	if more {
		return d.corrupt("data follows the last block")
	}
	return err
}

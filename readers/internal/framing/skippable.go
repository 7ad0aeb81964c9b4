package framing

import "encoding/binary"

// Skippable reports whether magic starts a skippable frame: a length and that
// many bytes to ignore. zstd and lz4 use the same sixteen numbers for them.
func Skippable(magic uint32) bool { return magic&^0xf == 0x184d2a50 }

// SkipFrame reads the rest of a skippable frame, after its magic number.
func (in *Input) SkipFrame() error {
	left, err := in.Uint(4)
	scrap := make([]byte, min(left, 32<<10))
	for left > 0 && err == nil {
		n := min(left, uint32(len(scrap)))
		err = in.Fill(scrap[:n])
		left -= n
	}
	return err
}

// FirstMagic returns the magic number of the first frame in head that is not
// skippable. If head ends before one, it returns the last number seen, or 0.
func FirstMagic(head []byte) uint32 {
	var magic uint32
	for len(head) >= 4 {
		magic = binary.LittleEndian.Uint32(head)
		if !Skippable(magic) || len(head) < 8 {
			break
		}
		head = head[min(uint64(len(head)), 8+uint64(binary.LittleEndian.Uint32(head[4:]))):]
	}
	return magic
}

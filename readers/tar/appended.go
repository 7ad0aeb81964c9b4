package tar

import (
	"errors"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
)

// Appended gives the offset of the first member after the end marker at off, as
// `tar -i` finds it, or io.EOF if there is none. Other bytes may follow the last
// marker, such as a signature. Between two members they are damage.
func Appended(in io.ReaderAt, off int64) (int64, error) {
	buffer := make([]byte, 32*blockSize)
	junk := int64(-1) // the offset of the first block that is neither zeros nor a header
	for {
		n, err := in.ReadAt(buffer, off)
		if err != nil && err != io.EOF {
			return 0, err
		}
		for at := 0; at < n; at, off = at+blockSize, off+blockSize {
			block := buffer[at:min(at+blockSize, n)]
			if allZero(block) {
				continue
			}
			switch header, err := isHeader(in, block, off); {
			case err != nil:
				return 0, err
			case header && junk >= 0:
				return 0, fmt.Errorf("%w: the tar archive has neither a header nor an end marker at byte %d", fault.ErrCorrupt, junk)
			case header:
				return off, nil
			case junk < 0:
				junk = off
			}
		}
		if n < len(buffer) {
			return 0, io.EOF
		}
	}
}

// isHeader reports whether the block at off is meant as a header, sound or not.
func isHeader(in io.ReaderAt, block []byte, off int64) (bool, error) {
	switch {
	case len(block) >= magicField+5 && string(block[magicField:][:5]) == "ustar":
		return true, nil
	case len(block) < blockSize: // a name that is padded with NULs starts a header that was cut
		return len(block) >= nameSize && block[0] != 0 && allZero(block[nameSize-8:nameSize]), nil
	case octal(block[checksumField:][:checksumSize]) <= 0:
		return false, nil
	}
	_, err := Read(in, off) // the oldest format has no magic
	if errors.Is(err, fault.ErrCorrupt) {
		return false, nil
	}
	return true, err
}

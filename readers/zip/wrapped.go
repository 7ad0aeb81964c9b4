package zip

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sort"

	"dsfs/internal/base/fault"
)

// Finder wrote no zip64, and kept every offset and size modulo 4 GiB.

const (
	wrapSize = 1 << 32
	// finderVersion is the "version made by" of those archives.
	finderVersion = hostUnix<<8 | 21
	// DoubtfulStored is the stored size from which such a member's Size is not
	// trusted. A smaller one must shrink 64 times to wrap, and then fails its check.
	DoubtfulStored = 64 << 20
	// UnknownSize is the Size of a member whose entry may have lost whole multiples of 4 GiB.
	UnknownSize = -1
	// maxWrapped bounds the offsets that are held in memory.
	maxWrapped = 4 << 20
)

// placeHeaders gives the offset of each local header, taking it that a member starts
// at the first possible place after the last. It also gives where the last one ends.
func (d Directory) placeHeaders(in io.ReaderAt) (headers []int64, reached int64, err error) {
	for at := d.Start; at < d.End; {
		m, err := d.read(in, at)
		if err != nil {
			return nil, 0, err
		}
		header := reached + (m.Header-reached)&(wrapSize-1)
		reached = header + m.Stored
		if reached > d.Start {
			return nil, 0, errDirectory
		}
		if len(headers) == maxWrapped {
			return nil, 0, fmt.Errorf("%w: a zip archive over 4 GiB without zip64 may have %d members", fault.ErrLimit, maxWrapped)
		}
		headers = append(headers, header)
		at = m.next
	}
	if len(headers) == 0 {
		return nil, 0, errDirectory
	}
	return headers, reached, nil
}

// eachWrapped is each for an archive whose offsets have wrapped.
func (d Directory) eachWrapped(in io.ReaderAt, from int64, yield func(Member, error) bool) error {
	headers, reached, err := d.placeHeaders(in)
	if err != nil {
		return err
	}
	lost, err := lostBytes(in, headers, d.Start-reached)
	if err != nil {
		return err
	}
	if err := d.checkCount(int64(len(headers))); err != nil {
		return err
	}
	var shift int64
	at := d.Start
	for i, header := range headers {
		m, err := d.read(in, at)
		if err != nil {
			return err
		}
		m.Header = header + shift
		if lost[i] > 0 {
			shift += lost[i]
			m.Stored += lost[i]
			m.Size = UnknownSize
			if m.Method == methodStored {
				m.Size = m.Stored
			}
		}
		if at >= from && !yield(m, nil) {
			break
		}
		at = m.next
	}
	return nil
}

// lostBytes shares out the whole multiples of 4 GiB in a gap among the members
// whose stored sizes lost them. Each belongs to the member before the first
// one whose local header is not where it is expected.
func lostBytes(in io.ReaderAt, headers []int64, gap int64) (lost map[int]int64, failure error) {
	lost = map[int]int64{}
	first := 1
	for shift := int64(0); gap-shift >= wrapSize; shift += wrapSize {
		first += sort.Search(len(headers)-first, func(i int) bool {
			_, err := Content{Header: headers[first+i] + shift}.Data(in)
			if !errors.Is(err, fault.ErrCorrupt) {
				failure = cmp.Or(failure, err)
			}
			return err != nil
		})
		if failure != nil {
			return nil, failure
		}
		lost[first-1] += wrapSize
	}
	return lost, nil
}

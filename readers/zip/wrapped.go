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

// eachWrapped is each for an archive whose offsets have wrapped.
func (d Directory) eachWrapped(in io.ReaderAt, from int64, yield func(Member, error) bool) error {
	// A member starts at the first possible place after the last.
	var headers []int64
	var reached int64
	for at := d.Start; at < d.End; {
		m, err := d.read(in, at)
		if err != nil {
			return err
		}
		header := reached + (m.Header-reached)&(wrapSize-1)
		if reached = header + m.Stored; reached > d.Start {
			return errDirectory
		}
		if at, headers = m.next, append(headers, header); len(headers) > maxWrapped {
			return fmt.Errorf("%w: a zip archive over 4 GiB without zip64 may have %d members", fault.ErrLimit, maxWrapped)
		}
	}
	if len(headers) == 0 {
		return errDirectory
	}
	lost, err := lostBytes(in, headers, d.Start-reached)
	if err = cmp.Or(err, d.checkCount(int64(len(headers)))); err != nil {
		return err
	}
	var shift int64
	for i, at := 0, d.Start; i < len(headers); i++ {
		m, err := d.read(in, at)
		if err != nil {
			return err
		}
		m.Header, m.Stored = headers[i]+shift, m.Stored+lost[i]
		if shift += lost[i]; lost[i] > 0 && m.Method == methodStored {
			m.Size = m.Stored
		} else if lost[i] > 0 {
			m.Size = UnknownSize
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
	for first, shift := 1, int64(0); gap-shift >= wrapSize; shift += wrapSize {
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

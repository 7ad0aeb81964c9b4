package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
)

const (
	// frameSize is the lengths of the key and the value, which come before them.
	frameSize = 8
	// spanSize is the memory that a span takes.
	spanSize = 8
	// runBuffer is the size of reads and writes of spilled records.
	runBuffer = 64 << 10
)

// Sorter sorts any number of records by key. Records with equal keys keep the
// order in which they were added.
type Sorter struct {
	space   Space
	records []byte // framed, end to end; one allocation for them all
	keys    []span
	largest int
	spool   *Spool
	runs    []run
}

// span locates a key in Sorter.records.
type span struct{ start, end uint32 }

// NewSorter makes an empty sorter, which must be closed.
func NewSorter(space Space) *Sorter {
	return &Sorter{space: space, spool: NewSpool(Space{Memory: runBuffer, Scratch: space.Scratch})}
}

// Add takes a copy of a record.
func (s *Sorter) Add(key, value []byte) error {
	start := len(s.records) + frameSize
	s.records = appendRecord(s.records, key, value)
	s.keys = append(s.keys, span{uint32(start), uint32(start + len(key))})
	s.largest = max(s.largest, len(key)+len(value))
	if len(s.records)+spanSize*len(s.keys) < s.space.Memory {
		return nil
	}
	return s.spill()
}

// Drain passes every record to visit, in order, and closes the sorter. What
// visit is given is valid until it returns.
func (s *Sorter) Drain(ctx context.Context, visit func(key, value []byte) error) error {
	defer s.Close()
	if len(s.runs) == 0 {
		s.sort()
		for _, key := range s.keys {
			if err := visit(splitRecord(s.framed(key))); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.records = nil
	s.keys = nil
	// A merge holds a buffer and a record for each run.
	width := max(2, s.space.Memory/(runBuffer+s.largest))
	for len(s.runs) > width {
		if err := s.mergeGroups(ctx, width); err != nil {
			return err
		}
	}
	return merge(ctx, s.spool, s.runs, func(framed []byte) error { return visit(splitRecord(framed)) })
}

// Close frees the sorter's memory and disk. It may be called again.
func (s *Sorter) Close() {
	s.records = nil
	s.keys = nil
	s.spool.Close()
}

func (s *Sorter) sort() {
	records := s.records
	slices.SortFunc(s.keys, func(a, b span) int {
		if order := bytes.Compare(records[a.start:a.end], records[b.start:b.end]); order != 0 {
			return order
		}
		return cmp.Compare(a.start, b.start)
	})
}

func (s *Sorter) framed(key span) []byte {
	valueSize := binary.LittleEndian.Uint32(s.records[key.start-4:])
	return s.records[key.start-frameSize : key.end+valueSize]
}

// spill writes the records in memory as one sorted run.
func (s *Sorter) spill() error {
	s.sort()
	start := s.spool.Size()
	for _, key := range s.keys {
		if _, err := s.spool.Write(s.framed(key)); err != nil {
			return err
		}
	}
	s.runs = append(s.runs, run{start, s.spool.Size()})
	s.records = s.records[:0]
	s.keys = s.keys[:0]
	return nil
}

// mergeGroups makes one run of every width runs, in a new spool.
func (s *Sorter) mergeGroups(ctx context.Context, width int) error {
	old := s.spool
	runs := s.runs
	defer old.Close()
	s.spool = NewSpool(old.space)
	s.runs = nil
	for group := range slices.Chunk(runs, width) {
		start := s.spool.Size()
		err := merge(ctx, old, group, func(framed []byte) error {
			_, err := s.spool.Write(framed)
			return err
		})
		if err != nil {
			return err
		}
		s.runs = append(s.runs, run{start, s.spool.Size()})
	}
	return nil
}

func appendRecord(to, key, value []byte) []byte {
	to = binary.LittleEndian.AppendUint32(to, uint32(len(key)))
	to = binary.LittleEndian.AppendUint32(to, uint32(len(value)))
	to = append(to, key...)
	return append(to, value...)
}

func splitRecord(framed []byte) (key, value []byte) {
	end := frameSize + binary.LittleEndian.Uint32(framed)
	return framed[frameSize:end:end], framed[end:len(framed):len(framed)]
}

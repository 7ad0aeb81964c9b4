package callsite

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	pageSize = 4096
	// maxReads and maxBytes are the budget of one search. An ordinary one makes
	// about 60 small reads. The first in a CPython reads up to 30 MB of it.
	maxReads = 4096
	maxBytes = 128 << 20
	// maxRead is the longest single read, and so bounds the memory in use.
	maxRead = 256 << 10
)

var littleEndian = binary.LittleEndian

// Device is the number of a mounted filesystem.
type Device struct{ Major, Minor int }

// String spells the device as /proc/TID/maps does.
func (d Device) String() string { return fmt.Sprintf("%02x:%02x", d.Major, d.Minor) }

// fileID tells mapped files apart.
type fileID struct{ device, inode string }

// mapping is a line of /proc/TID/maps.
type mapping struct {
	start, end uint64
	readable   bool
	executable bool
	fileStart  bool // it maps the first page of its file
	file       fileID
	path       string
}

// parseMapping reads a line such as this one:
//
//	7f2c1a026000-7f2c1a17b000 r-xp 00026000 fe:00 1835 /usr/lib/libc.so.6
func parseMapping(line string) (m mapping, ok bool) {
	fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
	if len(fields) < 5 {
		return m, false
	}
	from, to, _ := strings.Cut(fields[0], "-")
	start, startErr := strconv.ParseUint(from, 16, 64)
	end, endErr := strconv.ParseUint(to, 16, 64)
	if startErr != nil || endErr != nil {
		return m, false
	}
	m = mapping{
		start:      start,
		end:        end,
		readable:   strings.Contains(fields[1], "r"),
		executable: strings.Contains(fields[1], "x"),
		fileStart:  strings.Trim(fields[2], "0") == "",
		file:       fileID{device: fields[3], inode: fields[4]},
	}
	if len(fields) == 6 {
		m.path = strings.TrimSuffix(strings.TrimSpace(fields[5]), " (deleted)")
	}
	return m, true
}

// memory is another process's. A read that fails, leaves the mappings that may be
// read, or goes over the budget gives nothing. A number then reads as 0, which is
// the address of no function.
type memory struct {
	source    io.ReaderAt
	mappings  []mapping // those that may be read, in order of address
	readsLeft int
	bytesLeft uint64
}

func newMemory(source io.ReaderAt, maps string, avoid Device) *memory {
	mem := &memory{source: source, readsLeft: maxReads, bytesLeft: maxBytes}
	avoided := avoid.String()
	for line := range strings.Lines(maps) {
		m, ok := parseMapping(line)
		if ok && m.readable && m.file.device != avoided {
			mem.mappings = append(mem.mappings, m)
		}
	}
	return mem
}

// mappingAt gives the place in mem.mappings of the one that holds an address.
func (mem *memory) mappingAt(address uint64) (place int, found bool) {
	return slices.BinarySearchFunc(mem.mappings, address, func(m mapping, address uint64) int {
		if m.start <= address && address < m.end {
			return 0
		}
		return cmp.Or(cmp.Compare(m.start, address), -1)
	})
}

// mapped reports whether all the addresses from start up to end may be read.
func (mem *memory) mapped(start, end uint64) bool {
	for address := start; address < end; {
		place, found := mem.mappingAt(address)
		if !found {
			return false
		}
		address = mem.mappings[place].end
	}
	return start < end
}

// bytes gives exactly n bytes, or nil.
func (mem *memory) bytes(address, n uint64) []byte {
	if mem.readsLeft == 0 {
		return nil
	}
	mem.readsLeft--
	if n > min(maxRead, mem.bytesLeft) || !mem.mapped(address, address+n) {
		return nil
	}
	mem.bytesLeft -= n
	buffer := make([]byte, n)
	got, _ := mem.source.ReadAt(buffer, int64(address)) // the count tells enough
	if got != len(buffer) {
		return nil
	}
	return buffer
}

func (mem *memory) uint64(address uint64) uint64 {
	data := mem.bytes(address, 8)
	if data == nil {
		return 0
	}
	return littleEndian.Uint64(data)
}

func (mem *memory) uint32(address uint64) uint32 {
	data := mem.bytes(address, 4)
	if data == nil {
		return 0
	}
	return littleEndian.Uint32(data)
}

// holds reports whether the C string at an address is text.
func (mem *memory) holds(address uint64, text string) bool {
	return string(mem.bytes(address, uint64(len(text)+1))) == text+"\x00"
}

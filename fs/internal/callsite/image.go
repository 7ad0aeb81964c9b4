package callsite

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// image is a program or a library, as it is loaded in memory.
type image struct {
	*memory
	path     string
	file     fileID
	bias     uint64 // what loading has added to the addresses in the file
	segments []elf.Prog64
}

// loadImage gives the x86-64 image whose code holds an address, or nil.
func loadImage(mem *memory, address uint64) *image {
	place, found := mem.mappingAt(address)
	if !found || !mem.mappings[place].executable {
		return nil
	}
	code := mem.mappings[place]
	// The ELF header is in the nearest mapping below of the same file's first page.
	for _, m := range slices.Backward(mem.mappings[:place+1]) {
		if m.file == code.file && m.fileStart {
			return parseImage(mem, m)
		}
	}
	return nil
}

func parseImage(mem *memory, first mapping) *image {
	page := mem.bytes(first.start, pageSize)
	var header elf.Header64
	if _, err := binary.Decode(page, littleEndian, &header); err != nil {
		return nil
	}
	isELF := bytes.HasPrefix(page, []byte(elf.ELFMAG))
	isAMD64 := elf.Class(header.Ident[elf.EI_CLASS]) == elf.ELFCLASS64 && elf.Machine(header.Machine) == elf.EM_X86_64
	const maxSegments = pageSize / 56
	if !isELF || !isAMD64 || header.Phnum > maxSegments {
		return nil
	}
	segments := make([]elf.Prog64, header.Phnum)
	table := mem.bytes(first.start+header.Phoff, uint64(binary.Size(segments)))
	if _, err := binary.Decode(table, littleEndian, segments); err != nil {
		return nil
	}
	im := &image{memory: mem, path: first.path, file: first.file, segments: segments}
	lowest, found := im.segment(elf.PT_LOAD)
	if !found || lowest.Off != 0 {
		return nil
	}
	im.bias = first.start - lowest.Vaddr
	return im
}

// segment gives the first segment of a kind.
func (im *image) segment(kind elf.ProgType) (segment elf.Prog64, found bool) {
	for _, s := range im.segments {
		if elf.ProgType(s.Type) == kind {
			return s, true
		}
	}
	return segment, false
}

// symbol gives the address of a dynamic symbol that the image defines, or 0. It
// follows the GNU hash table, as the dynamic loader does.
func (im *image) symbol(name string) uint64 {
	const (
		symbolSize = 24 // of an Elf64_Sym, which starts with the offset of its name
		valueField = 8
		maxChain   = 100
	)
	tables := im.dynamicTables()
	table := tables[elf.DT_GNU_HASH]
	// The table has a header, a Bloom filter, buckets, and a chain entry for each symbol.
	bucketCount := uint64(im.uint32(table))
	firstHashed := uint64(im.uint32(table + 4))
	filterWords := uint64(im.uint32(table + 8))
	if bucketCount == 0 {
		return 0
	}
	buckets := table + 16 + 8*filterWords
	chains := buckets + 4*bucketCount

	first := uint64(im.uint32(buckets + 4*(gnuHash(name)%bucketCount)))
	if first < firstHashed {
		return 0 // the bucket is empty
	}
	for i := first; i < first+maxChain; i++ {
		symbol := tables[elf.DT_SYMTAB] + symbolSize*i
		nameAddress := tables[elf.DT_STRTAB] + uint64(im.uint32(symbol))
		if im.holds(nameAddress, name) {
			return im.bias + im.uint64(symbol+valueField)
		}
		lastInChain := im.uint32(chains+4*(i-firstHashed))&1 != 0
		if lastInChain {
			break
		}
	}
	return 0
}

func gnuHash(name string) uint64 {
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	return uint64(hash)
}

// dynamicTables gives the values in the dynamic section, taken as addresses.
func (im *image) dynamicTables() map[elf.DynTag]uint64 {
	const entrySize = 16
	tables := map[elf.DynTag]uint64{}
	dynamic, _ := im.segment(elf.PT_DYNAMIC)
	entries := im.bytes(im.bias+dynamic.Vaddr, dynamic.Filesz)
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		tag := elf.DynTag(littleEndian.Uint64(entries))
		address := littleEndian.Uint64(entries[8:])
		if address < im.bias {
			address += im.bias // not every loader has done this already
		}
		tables[tag] = address
	}
	return tables
}

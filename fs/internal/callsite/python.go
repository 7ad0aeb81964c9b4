package callsite

import (
	"bytes"
	"debug/elf"
	"iter"
)

// CPython's FileIO.__init__ is a static function, so it has no symbol. It is found
// as Python itself finds it: it is the tp_init of the type named _io.FileIO. That
// type is described in the image's writable data, by a structure that points to
// the name. Up to 3.11 the structure is a PyTypeObject, and since then a PyType_Spec.
const (
	fileIOName = "_io.FileIO"
	// maxNames is how many copies of the name are followed. A real build has one or two.
	maxNames = 8

	// The places of other fields, counted from the pointer to the name.
	objectTypeBefore = 16  // ob_type, in a PyTypeObject
	objectInitAfter  = 272 // tp_init, in a PyTypeObject
	specSlotsAfter   = 24  // slots, in a PyType_Spec

	// A PyType_Slot has a number and a pointer.
	slotSize    = 16
	initSlot    = 60 // Py_tp_init
	highestSlot = 200
	maxSlots    = 32
)

// fileIOInit gives the address of FileIO.__init__, or 0.
func (f *Finder) fileIOInit(python *image) uint64 {
	// What is remembered only saves the search. The answer always comes from the
	// memory of this very process.
	if offset, known := f.typeOffsets.Get(python.file); known {
		if init := python.initOfFileIO(python.bias + offset); init != 0 {
			return init
		}
	}
	names := 0
	for name := range python.search([]byte(fileIOName+"\x00"), readOnly) {
		names++
		if names > maxNames {
			break
		}
		for namePointer := range python.search(littleEndian.AppendUint64(nil, name), writable) {
			if init := python.initOfFileIO(namePointer); init != 0 {
				f.typeOffsets.Add(python.file, namePointer-python.bias)
				return init
			}
		}
	}
	return 0
}

// initOfFileIO gives the tp_init of the type whose pointer to its name is at an
// address, or 0 if no description of _io.FileIO is there.
func (im *image) initOfFileIO(namePointer uint64) uint64 {
	if !im.holds(im.uint64(namePointer), fileIOName) {
		return 0
	}
	typeOfTypes := im.symbol("PyType_Type")
	if typeOfTypes != 0 && im.uint64(namePointer-objectTypeBefore) == typeOfTypes {
		return im.uint64(namePointer + objectInitAfter)
	}
	slots := im.uint64(namePointer + specSlotsAfter)
	for i := range uint64(maxSlots) {
		slot := slots + i*slotSize
		switch number := im.uint32(slot); {
		case number == initSlot:
			return im.uint64(slot + 8)
		case number == 0, number > highestSlot:
			return 0
		}
	}
	return 0
}

// The kinds of segment that can be searched.
const (
	readOnly elf.ProgFlag = 0
	writable              = elf.PF_W
)

// search yields the addresses of some bytes in the segments of a kind. It goes
// from the last segment to the first, because constants usually follow the code.
func (im *image) search(wanted []byte, kind elf.ProgFlag) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := len(im.segments) - 1; i >= 0; i-- {
			s := im.segments[i]
			if elf.ProgType(s.Type) != elf.PT_LOAD || elf.ProgFlag(s.Flags)&elf.PF_W != kind {
				continue
			}
			if !im.searchRange(wanted, im.bias+s.Vaddr, s.Filesz, yield) {
				return
			}
		}
	}
}

// searchRange reports whether the search should go on elsewhere.
func (im *image) searchRange(wanted []byte, start, length uint64, yield func(uint64) bool) bool {
	// Chunks overlap by just too little to hold a match twice.
	step := uint64(maxRead - len(wanted) + 1)
	for offset := uint64(0); offset < length; offset += step {
		chunk := im.bytes(start+offset, min(maxRead, length-offset))
		if chunk == nil {
			break
		}
		for from := 0; ; from++ {
			distance := bytes.Index(chunk[from:], wanted)
			if distance < 0 {
				break
			}
			from += distance
			if im.readsLeft == 0 || !yield(start+offset+uint64(from)) {
				return false
			}
		}
	}
	return true
}

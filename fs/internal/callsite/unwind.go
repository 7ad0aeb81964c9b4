package callsite

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"sort"
)

// The unwind tables are the section .eh_frame, which the Linux Standard Base
// describes. Each function has an entry (an FDE) with its address, its length,
// and a little program that says, for each instruction, where the frame ends.
// Entries share a preamble (a CIE). The section .eh_frame_hdr is their index,
// sorted by address. Only the forms that x86-64 compilers usually write are
// understood here.
const (
	// usualIndex starts an index of version 1 whose numbers all have four bytes.
	usualIndex = "\x01\x1b\x03\x3b"
	// usualPreamble ends a preamble that says: addresses are four-byte offsets, a
	// frame at first ends 8 bytes above rsp, and its last 8 bytes are the return address.
	usualPreamble = "\x1b\x0c\x07\x08\x90\x01"
	// rsp is DWARF's number for the stack pointer.
	rsp = 7
)

// function is an entry of the unwind tables.
type function struct {
	start    uint64
	preamble uint64 // its address
	program  []byte
}

// functionAt finds the function that holds an address.
func (im *image) functionAt(address uint64) (f function, found bool) {
	segment, found := im.segment(elf.PT_GNU_EH_FRAME)
	index := im.bias + segment.Vaddr
	if !found || string(im.bytes(index, 4)) != usualIndex {
		return f, false
	}
	// After a header of 12 bytes, each row has the offsets of a function and of its entry.
	column := func(row, column int) uint64 {
		return addOffset(index, im.uint32(index+12+uint64(8*row+4*column)))
	}
	rows := int(im.uint32(index + 8))
	row := sort.Search(rows, func(row int) bool { return column(row, 0) > address }) - 1
	if row < 0 {
		return f, false
	}

	// An entry has four numbers of four bytes, then a length of one byte and that
	// much extra data, and then the program.
	const fixedPart = 17
	at := column(row, 1)
	entry := im.bytes(at, 4+uint64(im.uint32(at)))
	if len(entry) < fixedPart {
		return f, false
	}
	f.preamble = at + 4 - uint64(littleEndian.Uint32(entry[4:]))
	f.start = addOffset(at+8, littleEndian.Uint32(entry[8:]))
	end := f.start + uint64(littleEndian.Uint32(entry[12:]))
	programStart := fixedPart + int(entry[16])
	if f.start != column(row, 0) || address >= end || programStart > len(entry) {
		return f, false
	}
	f.program = entry[programStart:]
	return f, true
}

func addOffset(address uint64, signed uint32) uint64 { return address + uint64(int32(signed)) }

// returnAddress reads, from the stack, where the function that is stopped in a
// system call will return to.
func (im *image) returnAddress(pc, sp uint64) (address uint64, found bool) {
	inCall := pc - 1 // pc is already past the instruction
	f, found := im.functionAt(inCall)
	if !found {
		return 0, false
	}
	preamble := im.bytes(f.preamble, 4+uint64(im.uint32(f.preamble)))
	if !bytes.HasSuffix(bytes.TrimRight(preamble, "\x00"), []byte(usualPreamble)) {
		return 0, false
	}
	end, found := frameEnd(f.program, inCall-f.start)
	// /proc shows no other register, so a frame that is based on rbp is lost.
	if !found || end.register != rsp {
		return 0, false
	}
	return im.uint64(sp + end.offset - 8), true
}

// frameRule says that a frame ends at an offset from a register.
type frameRule struct{ register, offset uint64 }

// DWARF's call frame instructions. The first three keep an operand in their low six bits.
const (
	advance         = 0x40
	saveRegister    = 0x80
	restoreRegister = 0xc0

	nop           = 0x00
	advance1      = 0x02
	advance2      = 0x03
	advance4      = 0x04
	rememberState = 0x0a
	restoreState  = 0x0b
	setRule       = 0x0c
	setRegister   = 0x0d
	setOffset     = 0x0e
	argumentsSize = 0x2e
)

// frameEnd runs a function's program, up to an offset in the function.
func frameEnd(code []byte, target uint64) (rule frameRule, ok bool) {
	const returnRegister = 16
	program := &operands{rest: code}
	rule = frameRule{register: rsp, offset: 8}
	var remembered []frameRule
	for position := uint64(0); position <= target && len(program.rest) > 0; {
		instruction := program.fixed(1)
		var operand uint64
		if instruction >= advance {
			operand = instruction & 0x3f
			instruction -= operand
		}
		switch instruction {
		case nop, restoreRegister:
		case advance:
			position += operand
		case advance1:
			position += program.fixed(1)
		case advance2:
			position += program.fixed(2)
		case advance4:
			position += program.fixed(4)
		case saveRegister:
			if operand == returnRegister {
				return rule, false
			}
			program.varint()
		case argumentsSize:
			program.varint()
		case rememberState:
			remembered = append(remembered, rule)
		case restoreState:
			if len(remembered) == 0 {
				return rule, false
			}
			rule = remembered[len(remembered)-1]
			remembered = remembered[:len(remembered)-1]
		case setRule:
			rule.register = program.varint()
			rule.offset = program.varint()
		case setRegister:
			rule.register = program.varint()
		case setOffset:
			rule.offset = program.varint()
		default:
			return rule, false
		}
	}
	return rule, !program.cut
}

// operands reads numbers from a program.
type operands struct {
	rest []byte
	cut  bool // a number ran past the end
}

func (o *operands) fixed(size int) uint64 {
	var number [8]byte
	n := copy(number[:size], o.rest)
	o.rest = o.rest[n:]
	if n < size {
		o.cut = true
	}
	return littleEndian.Uint64(number[:])
}

func (o *operands) varint() uint64 {
	number, n := binary.Uvarint(o.rest)
	if n <= 0 {
		o.rest = nil
		o.cut = true
		return 0
	}
	o.rest = o.rest[n:]
	return number
}

package callsite

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"testing"
)

// The made-up process has a libc, one other image and a stack, of two pages each.
const (
	base      = 0x10000
	imageSize = 2 * pageSize
	libcAt    = base
	otherAt   = base + imageSize
	stackAt   = base + 2*imageSize

	// Places in an image. Its second page is writable.
	indexAt, preambleAt, entriesAt = 0x200, 0x240, 0x260
	dynamicAt, hashAt, symbolsAt   = 0x300, 0x340, 0x380
	namesAt, typeNameAt            = 0x400, 0x480
	statAt, sparedAt, exactingAt   = 0x800, 0x900, 0xa00
	typeAt, slotsAt                = 0x1100, 0x1400
	functionSize                   = 0x80
)

var here = Device{Major: 0, Minor: 44}

type process struct {
	data []byte
	maps string
	call systemCall
}

func (p *process) ReadAt(buffer []byte, address int64) (int, error) {
	if address < base {
		return 0, io.EOF
	}
	return bytes.NewReader(p.data).ReadAt(buffer, address-base)
}

func (p *process) put(address uint64, values ...any) {
	for _, value := range values {
		n, err := binary.Encode(p.data[address-base:], littleEndian, value)
		if err != nil {
			panic(err)
		}
		address += uint64(n)
	}
}

func (p *process) site(f *Finder) Site { return f.siteOf(p.call, newMemory(p, p.maps, here)) }

// putImage writes an image with three functions, of which the second is exported
// under a name. In each, 16 bytes are pushed by the fifth byte.
func (p *process) putImage(at uint64, exported string) {
	header := elf.Header64{Machine: uint16(elf.EM_X86_64), Phoff: 64, Phnum: 4}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01")
	p.put(at, header, []elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Filesz: pageSize},
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_W), Off: pageSize, Vaddr: pageSize, Filesz: pageSize},
		{Type: uint32(elf.PT_GNU_EH_FRAME), Vaddr: indexAt},
		{Type: uint32(elf.PT_DYNAMIC), Vaddr: dynamicAt, Filesz: 48},
	})
	p.put(at+indexAt, []byte(usualIndex), int32(0), int32(3))
	p.put(at+preambleAt, int32(20), int32(0), []byte("\x01zR\x00\x01\x78\x10\x01"+usualPreamble))
	for i, function := range []int32{statAt, sparedAt, exactingAt} {
		entry := int32(entriesAt + 32*i)
		p.put(at+indexAt+12+uint64(8*i), function-indexAt, entry-indexAt)
		p.put(at+uint64(entry), int32(20), entry+4-preambleAt, function-(entry+8), int32(functionSize), []byte{0, advance | 4, setOffset, 24})
	}
	p.put(at+dynamicAt, []uint64{uint64(elf.DT_GNU_HASH), hashAt, uint64(elf.DT_SYMTAB), symbolsAt, uint64(elf.DT_STRTAB), namesAt})
	p.put(at+hashAt, []uint32{1, 1, 0, 0, 1, 1})
	p.put(at+symbolsAt+24, elf.Sym64{Name: 1, Value: sparedAt})
	p.put(at+namesAt+1, []byte(exported))
}

// newProcess is blocked in fstat, called from an address.
func newProcess(other, exported string, caller uint64) *process {
	p := &process{data: make([]byte, 3*imageSize), call: systemCall{number: 5, sp: stackAt + 64, pc: libcAt + statAt + 20}}
	p.putImage(libcAt, "_IO_file_doallocate")
	p.putImage(otherAt, exported)
	p.put(p.call.sp, uint64(libcAt+sparedAt+9), uint64(0), caller) // the first is stale
	p.maps = fmt.Sprintf("%x-%x r-xp 00000000 fe:00 7    /lib/libc.so.6\n%x-%x r-xp 00000000 fe:00 8    %s\n%x-%x rw-p 00000000 00:00 0 \n",
		libcAt, otherAt, otherAt, stackAt, other, stackAt, stackAt+imageSize)
	return p
}

func newPython(withSpec bool, caller uint64) *process {
	p := newProcess("/opt/my env/python3.13 (deleted)", "PyType_Type", caller)
	p.put(otherAt+typeNameAt, []byte(fileIOName))
	p.put(otherAt+typeAt, uint64(otherAt+typeNameAt))
	init := uint64(otherAt + sparedAt)
	if withSpec {
		p.put(otherAt+typeAt+specSlotsAfter, uint64(otherAt+slotsAt))
		p.put(otherAt+slotsAt, []uint64{52, otherAt + exactingAt, initSlot, init})
	} else {
		p.put(otherAt+typeAt-objectTypeBefore, uint64(otherAt+sparedAt))
		p.put(otherAt+typeAt+objectInitAfter, init)
	}
	return p
}

func TestSites(t *testing.T) {
	changed := func(change func(*process)) *process {
		p := newProcess("/bin/prog", "main", libcAt+sparedAt+9)
		change(p)
		return p
	}
	replaceInMaps := func(old, replacement string) *process {
		return changed(func(p *process) { p.maps = string(bytes.Replace([]byte(p.maps), []byte(old), []byte(replacement), 1)) })
	}
	for name, c := range map[string]struct {
		*process
		want Site
	}{
		"stdio":                          {changed(func(*process) {}), Stdio},
		"a call that ends its function":  {newProcess("/bin/prog", "main", libcAt+sparedAt+functionSize), Stdio},
		"a gap between functions":        {newProcess("/bin/prog", "main", libcAt+sparedAt+functionSize+1), Other},
		"another function of libc":       {newProcess("/bin/prog", "main", libcAt+exactingAt+9), Other},
		"a namesake in the program":      {newProcess("/bin/prog", "_IO_file_doallocate", otherAt+sparedAt+9), Other},
		"zsh's completion":               {newProcess("/lib/zsh/complete.so", "ztat", otherAt+sparedAt+9), ZshCompletion},
		"another function of its module": {newProcess("/lib/zsh/complete.so", "ztat", otherAt+exactingAt+9), Other},
		"CPython 3.11":                   {newPython(false, otherAt+sparedAt+9), PythonOpen},
		"CPython 3.12":                   {newPython(true, otherAt+sparedAt+9), PythonOpen},
		"another function of CPython":    {newPython(true, otherAt+exactingAt+9), Other},
		"another system call":            {changed(func(p *process) { p.call.number = 8 }), Other},
		"a frame that is based on rbp":   {changed(func(p *process) { p.put(libcAt+entriesAt+20, []byte{setRegister, 6}) }), Other},
		"an unknown instruction":         {changed(func(p *process) { p.put(libcAt+entriesAt+20, []byte{0x0f}) }), Other},
		"another library":                {replaceInMaps("libc.so.6", "libcrypto.so"), Other},
		"a libc on the mount":            {replaceInMaps("fe:00 7", "00:2c 7"), Other},
	} {
		finder := NewFinder()
		for range 2 { // the second time, a Python is remembered
			if got := c.site(finder); got != c.want {
				t.Errorf("%s: got %d, want %d", name, got, c.want)
			}
		}
	}
}

func TestOneProcessCannotMisleadAboutAnother(t *testing.T) {
	finder := NewFinder()
	odd := newPython(true, otherAt+exactingAt+9)
	odd.put(otherAt+slotsAt, uint64(initSlot))
	if odd.site(finder) != PythonOpen || newPython(true, otherAt+exactingAt+9).site(finder) != Other {
		t.Error("the answer did not come from each process's own memory")
	}
}

// endless is a process whose Python goes on for ever, full of its type's name.
type endless struct {
	*process
	bytes, longest int
}

func (e *endless) ReadAt(buffer []byte, address int64) (int, error) {
	e.bytes += len(buffer)
	e.longest = max(e.longest, len(buffer))
	copy(buffer, bytes.Repeat([]byte(fileIOName+"\x00"), len(buffer)/10))
	_, _ = e.process.ReadAt(buffer, address)
	return len(buffer), nil
}

func TestASearchKeepsToItsBudget(t *testing.T) {
	p := newProcess("/bin/python3", "PyType_Type", otherAt+sparedAt+9)
	const firstLength, segmentSize = 64 + 32, 56
	p.put(otherAt+firstLength, uint64(1<<40))
	p.put(otherAt+firstLength+segmentSize, uint64(1<<40))
	source := &endless{process: p}
	maps := p.maps + fmt.Sprintf("%x-%x rw-p 00000000 00:00 0\n", stackAt+imageSize, uint64(1<<41))
	site := NewFinder().siteOf(p.call, newMemory(source, maps, here))
	if site != Other || source.bytes > maxBytes || source.bytes < maxBytes/2 || source.longest > maxRead {
		t.Errorf("got %d after %d bytes, %d at once", site, source.bytes, source.longest)
	}
}

// FuzzSiteOf damages a process. Whatever is found, it takes no panic and no more
// than the budget, and a thread that is not in stat has no site.
func FuzzSiteOf(f *testing.F) {
	for _, withSpec := range []bool{false, true} {
		p := newPython(withSpec, otherAt+sparedAt+9)
		line := fmt.Sprintf("5 0x3 0x0 0x0 0x0 0x0 0x0 %#x %#x\n", p.call.sp, p.call.pc)
		f.Add(withSpec, line, p.maps, []byte{0x70, 0x02, 0x41, 0x10, 0x22, 0xff})
	}
	f.Fuzz(func(t *testing.T, withSpec bool, line, maps string, damage []byte) {
		p := newPython(withSpec, otherAt+sparedAt+9)
		for ; len(damage) >= 3; damage = damage[3:] {
			p.data[int(littleEndian.Uint16(damage))%len(p.data)] = damage[2]
		}
		call, _ := parseSystemCall(line)
		mem := newMemory(p, maps, here)
		site := NewFinder().siteOf(call, mem)
		if site != Other && !call.isStat() {
			t.Errorf("system call %d has the site %d", call.number, site)
		}
		if mem.readsLeft < 0 || mem.bytesLeft > maxBytes {
			t.Errorf("%d reads and %d bytes are left", mem.readsLeft, mem.bytesLeft)
		}
	})
}

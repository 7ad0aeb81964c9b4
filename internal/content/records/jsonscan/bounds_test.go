package jsonscan

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// guardedPage gives a page of memory, after which any access is a fault.
func guardedPage(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := syscall.Mmap(-1, 0, 2*size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(pages) })
	if err := syscall.Mprotect(pages[size:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return pages[:size:size]
}

// Go checks no bounds in the assembly, so its input and output end with a page here.
func TestAssemblyStaysInBounds(t *testing.T) {
	in, out := guardedPage(t), guardedPage(t)
	atEnd := func(text string) []byte {
		place := in[len(in)-len(text):]
		copy(place, text)
		return place
	}
	for piece, meaning := range map[string]string{"a": "a", `\n`: "\n", `a\\`: `a\`, `ab\u00e9`: "abé"} {
		for count := range 3 * vectorSize {
			text, want := "x"+strings.Repeat(piece, count), "x"+strings.Repeat(meaning, count)
			if end := stringEnd(atEnd(`"`+text), 0); end >= 0 {
				t.Fatalf("%s has no closing quote, but ends at %d", text, end)
			}
			for room := MinRoom; room < 3*vectorSize; room++ {
				var got []byte
				for dst, src := out[len(out)-room:], atEnd(text); len(src) > 0; {
					written, read := Unescape(dst, src, false)
					got, src = append(got, dst[:written]...), src[read:]
				}
				if string(got) != want {
					t.Fatalf("%s reads as %q in pieces of %d", text, got, room)
				}
			}
		}
	}
}

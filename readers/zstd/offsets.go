package zstd

// recent holds the last three match offsets, newest first. The fourth number is
// scratch space, so that assembly can keep them all in one vector.
type recent [4]uint32

var frameStartOffsets = recent{1, 4, 8}

// after returns the offsets once a sequence has run. The first of them is that
// sequence's own. value is its offset as coded: 1 to 3 name a recent offset, and
// more is the distance plus 3.
func (r recent) after(value uint32, literals int) recent {
	if value > 3 {
		return recent{value - 3, r[0], r[1]}
	}
	if literals == 0 {
		value++
	}
	switch value {
	case 1:
		return r
	case 2:
		return recent{r[1], r[0], r[2]}
	case 3:
		return recent{r[2], r[0], r[1]}
	}
	return recent{r[0] - 1, r[0], r[1]}
}

// placeholders are the recent offsets with which a worker starts every block.
// They are larger than any window. The only arithmetic on a recent offset is to
// subtract 1, and a block has too few sequences for that to change the top four
// bits. So those bits say which of the three an offset came from.
//
// For example, if the latest offset before a block turns out to be 500, then the
// block's 0xd8000000 is 500, and its 0xd7ffffff is 499.
var placeholders = recent{0xd8 << 24, 0xe8 << 24, 0xf8 << 24}

// fixes says what to add to an offset, by its top four bits, to make it a distance.
type fixes [16]uint32

// fixes returns those for a block that starts with the offsets r.
func (r recent) fixes() fixes {
	var f fixes
	for i, placeholder := range placeholders[:3] {
		f[placeholder>>28] = r[i] - placeholder
	}
	return f
}

func (f *fixes) apply(offset uint32) uint32 { return offset + f[offset>>28] }

func (f *fixes) applyAll(r recent) recent {
	return recent{f.apply(r[0]), f.apply(r[1]), f.apply(r[2])}
}

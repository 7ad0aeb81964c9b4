package cache

import "testing"

func TestStreamLeavesOtherBlocksCached(t *testing.T) {
	const size = 64 << 20
	m, err := NewMemory(size)
	if err != nil {
		t.Fatal(err)
	}
	put := func(key Key) {
		b := m.Take()
		m.Put(key, b)
		b.Release()
	}
	other := Key{Owner: NewOwner()}
	put(other)
	owner := NewOwner()
	var stream Stream
	for off := int64(0); off < 4*size; off += BlockSize {
		put(Key{owner, off / BlockSize})
		if stream.Read(off, off+BlockSize, 1<<20) {
			m.Spend(owner, off, off+BlockSize, false)
		}
	}
	if used, _ := m.Usage(); !m.Has(other) || used > size*3/4 {
		t.Errorf("%d MiB are used; the other block is cached: %v", used>>20, m.Has(other))
	}
}

func TestTwoReadersAreNoStream(t *testing.T) {
	var stream Stream
	for off := int64(0); off < 4*streamAfter; off += BlockSize {
		for _, at := range []int64{off, off + 4<<20} {
			if stream.Read(at, at+BlockSize, 1<<20) {
				t.Fatalf("a stream at %d", at)
			}
		}
	}
}

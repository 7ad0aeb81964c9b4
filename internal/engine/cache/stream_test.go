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
			m.Spend(owner, off, off+BlockSize)
		}
	}
	if used, _ := m.Usage(); !m.Has(other) || used > size*3/4 {
		t.Errorf("%d MiB are used; the other block is cached: %v", used>>20, m.Has(other))
	}
}

func TestABlockIsSpentOnlyWhenAllOfItHasBeenRead(t *testing.T) {
	m, err := NewMemory(2 * BlockSize)
	if err != nil {
		t.Fatal(err)
	}
	put := func() Key {
		key := Key{Owner: NewOwner()}
		b := m.Take()
		b.Data = b.Data[:BlockSize]
		m.Put(key, b)
		b.Release()
		return key
	}
	put()
	straddled := put()
	m.Spend(straddled.Owner, BlockSize/2, 2*BlockSize)
	put()
	if !m.Has(straddled) {
		t.Fatal("it was evicted before the read of its start, which had been overtaken")
	}
	m.Get(straddled).Release()
	m.Spend(straddled.Owner, 0, BlockSize/2)
	put()
	if m.Has(straddled) {
		t.Error("it was kept after both reads")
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

package archive_test

import (
	"fmt"
	"testing"

	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/enginetest"
)

const benchMembers = 100_000

func benchName(i int) string { return fmt.Sprintf("maildir/user%d/%d.", i/2000, i) }

func benchTar(b *testing.B) []byte {
	members := make([]archivetest.Member, benchMembers)
	for i := range members {
		members[i] = archivetest.File(benchName(i), "text\n")
	}
	return archivetest.Tar(b, members...)
}

func BenchmarkTable(b *testing.B) {
	data, rig := benchTar(b), enginetest.New(b)
	for i := 0; b.Loop(); i++ {
		if _, err := put(rig, fmt.Sprint(i, ".tar"), data).Lookup(b.Context(), "maildir"); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkReadMember(b *testing.B) {
	root := put(enginetest.New(b), "a.tar", benchTar(b))
	if _, err := root.Lookup(b.Context(), "maildir"); err != nil {
		b.Fatal(err)
	}
	for i := 0; b.Loop(); i += 10 {
		if _, err := read(b.Context(), root, benchName(i%benchMembers)); err != nil {
			b.Fatal(err)
		}
	}
}

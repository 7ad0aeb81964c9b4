package members

import (
	"archive/zip"
	"fmt"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/enginetest"
)

func BenchmarkRecords(b *testing.B) {
	const count, size = 10_000, 3000
	text, members := codectest.Text(1, count*size), make([]archivetest.Member, count)
	for i := range members {
		members[i] = archivetest.File(fmt.Sprint("mail/", i), text[i*size:][:size])
	}
	for suffix, data := range map[string][]byte{"tar": archivetest.Tar(b, members...), "zip": archivetest.Zip(b, zip.Deflate, members...)} {
		b.Run(suffix, func(b *testing.B) {
			rig := enginetest.New(b)
			b.SetBytes(count * size)
			for i := 0; b.Loop(); i++ {
				options := RecordOptions{Meta: []MetaKey{{"file", Path}}, PythonStr: true}
				file, err := Records(rig.Engine, put(rig, fmt.Sprint(i, ".", suffix), data), options)(b.Context(), tree.Wait)
				if err == nil {
					_, err = tree.Size(b.Context(), file)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

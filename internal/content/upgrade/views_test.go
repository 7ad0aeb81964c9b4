package upgrade_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"math/rand/v2"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/content/upgrade"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
	"dsfs/readers"
)

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	_, _ = w.Write(content) // a Buffer never fails
	_ = w.Close()
	return out.Bytes()
}

// copyOf stands for a view that release 0.1.0 had.
func copyOf(w engine.Workspace, input tree.File) tree.File {
	return w.Produce(engine.Producer{
		ID: input.ID().Then("clean/1"), Info: tree.Info{Codec: "clean"}, Inputs: tree.AsInputs(input),
		Run: func(ctx context.Context, job readers.Job) error {
			const span = 1 << 20
			for off := job.From.Out; ; off += span {
				copied, err := io.Copy(job.Out, tree.NewReader(ctx, input, off, off+span))
				if err != nil || copied < span {
					return err
				}
				if job.Mark == nil {
					continue
				}
				if err := job.Mark(readers.Checkpoint{Out: off + span, In: off + span}); err != nil {
					return err
				}
			}
		},
	})
}

func TestAnUnfinishedIndexOfHalfDecodedBytesIsNotResumed(t *testing.T) {
	const url = "mem://b/twice.bin.gz"
	want := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	rig := enginetest.New(t)
	halfDecoded := rig.File(url, gzipped(gzipped(want)))
	if _, err := copyOf(rig, halfDecoded).ReadAt(t.Context(), make([]byte, 1), 2<<20, tree.Plan{}); err != nil {
		t.Fatal(err)
	}

	rig.Options.Auditor = upgrade.Views{}
	rig.Restart()
	raw, err := rig.Object(t.Context(), tree.PerFile, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	decoded := format.Open(rig.Engine, format.Object{Name: "twice.bin.gz"}, raw)
	got, err := io.ReadAll(tree.NewReader(t.Context(), copyOf(rig, decoded), 0, tree.End))
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

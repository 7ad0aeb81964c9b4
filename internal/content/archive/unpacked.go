package archive

import (
	"bytes"
	"context"
	"errors"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/format"
	"dsfs/readers"
)

const (
	// maxUnpacked is the largest zip member that a walk decodes by itself. For one so
	// small, starting a job of the engine's would cost more than decoding it does.
	maxUnpacked = 64 << 10
	// maxUnpackerMemory is enough for deflate.
	maxUnpackerMemory = 2 << 20
)

var errNeedsEngine = errors.New("the member is left to the engine")

// unpacked is the content of a small zip member, in memory.
type unpacked struct {
	*stored
	content []byte
}

// unpack decodes a small zip member that holds no further compression.
func (m Member) unpack(ctx context.Context) (*unpacked, error) {
	n := m.node
	if !n.isZip() || n.size > maxUnpacked || n.zip.Stored > maxUnpacked {
		return nil, errNeedsEngine
	}
	codec, err := n.zip.Codec()
	if err != nil {
		return nil, err
	}
	u := &unpacked{stored: &stored{contents: m.contents, path: m.Path, node: n}, content: make([]byte, 0, n.size)}
	err = codec.Decode(tree.NewReader(ctx, u.stored, 0, tree.End), readers.Job{
		Out:     concat.WriterFunc(u.add),
		Mark:    func(readers.Checkpoint) error { return nil }, // only a scan checks the CRC
		Reserve: reserveLittle,
		Workers: 1,
	})
	if err != nil {
		return nil, err
	}
	if int64(len(u.content)) != n.size || !format.PassesThrough(u.head()) {
		return nil, errNeedsEngine
	}
	return u, nil
}

func reserveLittle(bytes int64) error {
	if bytes > maxUnpackerMemory {
		return errNeedsEngine
	}
	return nil
}

func (u *unpacked) add(p []byte) (int, error) {
	if len(u.content)+len(p) > cap(u.content) {
		return 0, errNeedsEngine
	}
	u.content = append(u.content, p...)
	return len(p), nil
}

func (u *unpacked) head() []byte { return u.content[:min(len(u.content), readers.HeadSize)] }

func (u *unpacked) ID() tree.ID { return u.stored.ID().Then("unpacked") }

func (u *unpacked) Totals(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return tree.OnlySize(int64(len(u.content))), nil
}

func (u *unpacked) ReadAt(_ context.Context, p []byte, off int64, _ tree.Plan) (int, error) {
	return bytes.NewReader(u.content).ReadAt(p, off)
}

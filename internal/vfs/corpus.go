package vfs

import (
	"context"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// CorpusID gives the id of the corpus that a joined file is made of, which may take
// a request for each of its files. It is empty for any other file.
func (n *Node) CorpusID(ctx context.Context) (id string, err error) {
	if n.Entry.Corpus == nil {
		return "", nil
	}
	defer n.report(ctx, &err, anywhere)
	defer fault.Recover(&err)
	// The id must be that of the versions that this node reads.
	if _, err := n.pin(ctx, tree.Wait); err != nil {
		return "", err
	}
	return n.Entry.Corpus.ID(ctx, tree.Wait)
}

package views

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/datafiles"
)

// A corpus's id is made from the IDs that its files have without views, and from the
// names of the views before the join. Users store ids, so nothing here may change, and
// the IDs of the views themselves, which have revisions, are no part of it.

// corpusIDLength is the number of hexadecimal digits in a corpus's id.
const corpusIDLength = 32

// Digests that no ID has.
const (
	notOpened = 0
	noVersion = 1
)

func isCorpusID(text string) bool {
	return len(text) == corpusIDLength && strings.Trim(text, "0123456789abcdef") == ""
}

// describeViews spells out the views of the stack that can change a file's rows.
func (d *folder) describeViews() string {
	var text strings.Builder
	for _, l := range d.stack {
		if _, isStream := l.view.(streamView); !isStream {
			fmt.Fprintf(&text, "%q", plainWords(l.name))
		}
	}
	return text.String()
}

// idWithoutViews gives the ID that a file of dir has beneath the line views and
// record views of that folder.
func idWithoutViews(ctx context.Context, effort tree.Effort, dir tree.Dir, name string) (tree.ID, error) {
	dir, name, err := datafiles.WithoutSuffixes(ctx, dir, name)
	if err != nil {
		return tree.ID{}, err
	}
	switch view := dir.(type) {
	case lineFolder:
		return idWithoutViews(ctx, effort, view.inner, name)
	case mapped:
		return idWithoutViews(ctx, effort, view.inner, name)
	case *recordFolder:
		from, err := view.lookupInParent(ctx, name)
		if err != nil {
			return tree.ID{}, err
		}
		return idWithoutViews(ctx, effort, view.dir, from.Name)
	}
	plain, err := tree.Pin(ctx, effort, byName(dir, name))
	if err != nil {
		return tree.ID{}, err
	}
	return plain.ID(), nil
}

// digestOf shortens the ID of a file.
func digestOf(id tree.ID) uint64 {
	if id.Volatile {
		return noVersion
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", id.Name, id.Version))
	return max(binary.BigEndian.Uint64(sum[:]), noVersion+1)
}

// corpusID implements tree.Corpus.ID. It takes each member at the version that a
// joined file last opened, and opens only the others.
func (j *joinedFiles) corpusID(ctx context.Context, effort tree.Effort, numbers []int32) (string, error) {
	err := concat.InParallel(ctx, len(numbers), func(ctx context.Context, i int) error {
		if j.digests[numbers[i]].Load() != notOpened {
			return nil
		}
		_, err := tree.Pin(ctx, effort, func(ctx context.Context, effort tree.Effort) (tree.File, error) {
			return j.open(ctx, effort, numbers[i])
		})
		return err
	})
	if err != nil {
		return "", err
	}
	digests := []byte(j.folder.viewsBefore)
	for _, number := range numbers {
		digest := j.digests[number].Load()
		if digest == noVersion {
			return "", nil
		}
		digests = binary.BigEndian.AppendUint64(digests, digest)
	}
	sum := sha256.Sum256(digests)
	return hex.EncodeToString(sum[:corpusIDLength/2]), nil
}

// requireID makes opening fail unless the corpus has the wanted id, if there is one.
func requireID(open tree.Opener, corpus *tree.Corpus, wanted string) tree.Opener {
	if wanted == "" {
		return open
	}
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		file, err := open(ctx, effort)
		if err != nil {
			return nil, err
		}
		id, err := corpus.ID(ctx, effort)
		switch {
		case err != nil:
			return nil, err
		case id == "":
			return nil, errors.New("the corpus has no id, because the server of one of its files gives no version")
		case id != wanted:
			return nil, fmt.Errorf("the corpus has the id %s, not %s: a file was added, removed or replaced, "+
				"or the id is that of another split or record view", id, wanted)
		}
		return file, nil
	}
}

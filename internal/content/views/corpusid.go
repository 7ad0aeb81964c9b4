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
)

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

// digestOf shortens the ID of a file. Users store the ids that are made of these,
// so this must not change.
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
	digests := make([]byte, 0, 8*len(numbers))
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

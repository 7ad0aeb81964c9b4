package datafiles

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"dsfs/internal/base/tree"
)

// WithoutSuffixes undoes WithSuffixes for one file that dir has. It gives the folder
// beneath, and the file's name there. Any other folder is given as it is.
func WithoutSuffixes(ctx context.Context, dir tree.Dir, name string) (tree.Dir, string, error) {
	suffixed, ok := dir.(*suffixedDir)
	if !ok {
		return dir, name, nil
	}
	_, err := suffixed.inner.Lookup(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return suffixed.inner, strings.TrimSuffix(name, path.Ext(name)), nil
	}
	return suffixed.inner, name, err
}

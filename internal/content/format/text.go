package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
)

// headSize is how many leading bytes decide what content is.
const headSize = 4 << 10

// ErrBinary means that lines were wanted of content that has none.
var ErrBinary = errors.New("not lines of text")

func (k *kind) refuse(name string) error {
	return fmt.Errorf("%s: %w: it is %s; %s", printable.String(name), ErrBinary, k.name, cmp.Or(k.advice, useWhole))
}

// TextByName gives ErrBinary if a shown name is enough to tell that its file is
// not text. It costs nothing.
func TextByName(name string) error {
	if k := bySuffix[suffixOf(name)]; k != nil {
		return k.refuse(name)
	}
	return nil
}

// CheckText gives ErrBinary unless f, which is shown as name, is text. It may
// read f's first bytes.
func CheckText(ctx context.Context, name string, f tree.File) error {
	if err := TextByName(name); err != nil {
		return err
	}
	head := make([]byte, headSize)
	n, err := f.ReadAt(ctx, head, 0, tree.Plan{Limit: headSize})
	if err != nil && err != io.EOF {
		return err
	}
	if k := binaryKind(head[:n]); k != nil {
		return k.refuse(name)
	}
	return nil
}

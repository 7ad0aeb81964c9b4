package format

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
)

// ErrBinary means that lines were wanted of content that has none.
var ErrBinary = fault.Unsupported("not lines of text")

// Kinds that only a name shows.
var (
	undecoded = kind{Name: "compressed", Advice: "use the name without that suffix, which is decoded"}
	volume    = kind{Name: "one volume of a split file", Advice: "join the volumes with `parts:` in a manifest"}
)

func refuse(k *kind, name string) error {
	if k == nil {
		return nil
	}
	return fmt.Errorf("%s: %w: it is %s; %s", printable.String(name), ErrBinary, k.Name, cmp.Or(k.Advice, "read it whole, under its own name"))
}

// TextByName gives ErrBinary if a shown name is enough to tell that its file is
// not text. It costs nothing.
func TextByName(name string) error {
	base := path.Base(name)
	if whole, ok := naming.Volume(base); ok {
		if _, claim := naming.Split(whole); claim.Archive() {
			return refuse(&volume, name)
		}
	}
	if naming.Rare(base) {
		return refuse(&undecoded, name)
	}
	if t := typeOf(name); t.HasNoLines() {
		return refuse(t, name)
	}
	return nil
}

// CheckText gives ErrBinary unless f, which is shown as name, is text. It may
// read f's first bytes, but not those of an indexed file.
func CheckText(ctx context.Context, name string, f tree.Bytes) error {
	if err := TextByName(name); err != nil {
		return err
	}
	k, err := KindOf(ctx, f)
	if err != nil {
		return err
	}
	return refuse(k, name)
}

// KindOf gives the type of binary content, or nil for text. It may read f's first
// bytes, but not those of an indexed file.
func KindOf(ctx context.Context, f tree.Bytes) (*filetype.Type, error) {
	switch f := f.(type) {
	case *file:
		r, err := f.resolve(ctx, tree.Wait)
		if err != nil {
			return nil, f.explain(err)
		}
		return r.kind, nil
	case plainMember:
		return f.kind(ctx)
	}
	head, err := readHead(ctx, f)
	return filetype.ByContent(head), err
}

// CheckHead is CheckText for content that starts with head.
func CheckHead(name string, head []byte) error {
	return cmp.Or(TextByName(name), refuse(filetype.ByContent(head[:min(len(head), HeadSize)]), name))
}

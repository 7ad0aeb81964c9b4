// Package format decides what a stored file is, and opens it accordingly.
//
// The name decides what is shown, a file or a folder, since a listing must
// fetch nothing. The first bytes decide how a file is decoded, and whether it
// only stands in for the data. Packages that define a kind of folder, such as
// archive, pass it in as a FolderFunc.
package format

import (
	"context"
	"path"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// Object is stored bytes: an object in a store, or a member of an archive.
type Object struct {
	// Name is the stored name, which says what the bytes are.
	Name string
	Pin  tree.Pinner
	// Member marks a member of an archive. One that is a web page was put there
	// on purpose.
	Member bool
	// Undecoded leaves the codec of a rare suffix (see naming.Rare) alone.
	Undecoded bool
	// Plain says that its first bytes are known to need no decoding and no check.
	Plain bool
}

// FolderFunc shows an object whose name is an archive's as a folder.
type FolderFunc func(*engine.Engine, Object) tree.Dir

// Entry gives a folder if the object's name is an archive's, and otherwise the
// decoded file. Its Name is the one that it wants, which a naming.Folder may
// have to overrule.
func Entry(e *engine.Engine, o Object, folder FolderFunc) tree.Entry {
	wanted, kind := o.split()
	if kind.Archive() {
		return tree.Entry{Name: wanted, Dir: folder(e, o), Archive: true}
	}
	return tree.Entry{Name: wanted, Shard: true, Open: func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		raw, err := o.Pin(ctx, effort)
		if err != nil {
			return nil, err
		}
		return Open(e, o, raw), nil
	}}
}

// Raw gives the object as it is stored.
func Raw(e *engine.Engine, o Object) tree.Entry {
	return tree.Entry{Name: o.Name, Shard: true, Open: func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		raw, err := o.Pin(ctx, effort)
		if file, ok := raw.(tree.File); ok || err != nil {
			return file, err
		}
		return e.Plain(raw), nil
	}}
}

func (o Object) split() (wanted string, kind naming.Kind) {
	if o.Undecoded {
		return o.Name, naming.Plain
	}
	return naming.Split(o.Name)
}

// PassesThrough reports whether a member that starts with head needs no
// decoding and no check, unless its name says that it does (see NeedsLook).
func PassesThrough(head []byte) bool { return commonCodec(head) == nil && pointer(head) == "" }

// MayBePointer reports whether a file of this size may be a Git LFS pointer.
func MayBePointer(size int64) bool { return 126 <= size && size <= 140 }

// NeedsLook reports whether the name alone is reason to check the content.
func (o Object) NeedsLook() bool {
	_, kind := o.split()
	_, volume := naming.Volume(o.Name)
	return kind != naming.Plain || volume
}

// Contained is for content under an archive's name that is no such archive. It
// gives the stored name for it as the only member of that folder, or false if
// it is not recognisably something else, and so may be a damaged archive.
func Contained(ctx context.Context, name string, content tree.Bytes) (member string, ok bool, err error) {
	head, err := readHead(ctx, content)
	if err != nil {
		return "", false, err
	}
	wanted, claimed := naming.Split(name)
	switch k := filetype.ByContent(head); {
	case k == nil:
		return wanted, isCleanText(head), nil
	case k == filetype.Tar:
		return wanted + ".tar", claimed == naming.Zip, nil
	case k == filetype.Zip && !isModel(wanted):
		return wanted + ".zip", claimed != naming.Zip, nil
	case k == filetype.Zip:
		return wanted, claimed != naming.Zip, nil
	case isPacked(k):
		return "", false, unsupported(k, content.Info().Source)
	default:
		return wanted, k != filetype.OtherBinary, nil
	}
}

// isModel reports whether name is that of a PyTorch checkpoint, which is a zip
// that its users want whole.
func isModel(name string) bool {
	suffix := path.Ext(name)
	return suffix == ".pth" || suffix == ".pt" || suffix == ".ckpt"
}

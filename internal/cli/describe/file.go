package describe

import (
	"context"
	"path"
	"strings"

	"github.com/cespare/xxhash/v2"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/records"
	"dsfs/internal/vfs/walk"
)

// file is a pinned file, and what is known of it without a sample.
type file struct {
	tree.File
	path string
	// raw is the stored bytes that it is decoded from. It is nil for a file that is
	// made from other files, as a view is.
	raw tree.Bytes
	// view is not nil for a view of one Parquet or Arrow file.
	view *columnar.Sampler
	// rows is those of such a file itself, if they are stored, or else tree.Unknown.
	rows int64
	// objects has the sizes of the stored objects behind it, by a hash of their IDs.
	objects map[uint64]int64
	stored  int64 // their sum
	totals  tree.Totals
	indexed bool
	// weight is how many files it stands for.
	weight float64
	// joined marks a part of a joined file, which may add or drop a few bytes of it.
	joined bool
}

func (s *survey) open(ctx context.Context, item walk.Item, effort tree.Effort) (*file, error) {
	opened, err := item.Entry.Open(ctx, effort)
	if err != nil {
		return nil, err
	}
	return s.inspect(ctx, s.nameOf(ctx, item), opened)
}

func (s *survey) inspect(ctx context.Context, name string, opened tree.File) (f *file, err error) {
	f = &file{File: opened, path: name, raw: rawOf(opened), rows: tree.Unknown, objects: map[uint64]int64{}}
	if view, ok := columnar.SamplerOf(f.raw); ok {
		f.view = &view
		f.raw = nil
	}
	f.findObjects(opened)
	f.totals, err = f.Totals(ctx, tree.MetadataOnly, tree.WantAll)
	f.indexed = f.totals.Size != tree.Unknown && f.totals.Lines != tree.Unknown
	if format, _ := records.FormatOf(name); format.Columnar() {
		// Any other error is met again with its footer.
		if rows, err := columnar.Open(s.Workspace, opened).Rows(ctx, tree.MetadataOnly); err == nil {
			f.rows = rows
			f.indexed = true
		}
	}
	return f, err
}

// inexact reports whether even exact numbers of f give only an estimate.
func (f *file) inexact() bool { return f.weight != 1 || f.joined }

// rawOf gives the bytes that f decodes. Views and derived files are made from
// files, and a wrapper has the ID of what it wraps.
func rawOf(f tree.File) tree.Bytes {
	for b := tree.Bytes(f); len(b.Inputs()) > 0; {
		b = b.Inputs()[0]
		if _, isFile := b.(tree.File); !isFile {
			return b
		}
		if b.ID() != f.ID() {
			break
		}
	}
	return nil
}

// findObjects notes the outermost bytes in b that have a stored form, so that a
// member of an archive counts for itself and not for the archive.
func (f *file) findObjects(b tree.Bytes) {
	stored := b.Info().Stored
	inputs := b.Inputs()
	if stored > 0 && len(inputs) > 0 && inputs[0].Info().Stored == stored {
		stored = 0
		inputs = inputs[:1]
	}
	if stored == 0 {
		for _, input := range inputs {
			f.findObjects(input)
		}
		return
	}
	if id := xxhash.Sum64String(b.ID().Name); f.objects[id] == 0 {
		f.objects[id] = stored
		f.stored += stored
	}
}

// storedSuffix gives the suffix by which the file's object says that it is
// compressed, if any.
func (f *file) storedSuffix() string {
	name := path.Base(f.Info().Source)
	if _, kind := naming.Split(name); kind == naming.Compressed || kind == naming.CompressedTar {
		return strings.ToLower(path.Ext(name))
	}
	return ""
}

package datafiles

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
)

const parquetSuffix = ".parquet"

// sampleSize is how many files with no suffix are looked at in one folder. Each
// look fetches a block, and a table may have thousands of such files.
const sampleSize = 16

// WithSuffix gives a file's name with the suffix of its record format at the end, if
// it lacks that. "a.jsonl.7" becomes "a.jsonl.7.jsonl", and a Parquet file that
// Hive has named "000000_0" becomes "000000_0.parquet". It may read the file's start.
func WithSuffix(ctx context.Context, name string, file tree.Bytes) (string, error) {
	if suffix := buriedSuffix(name); suffix != "" || !lacksSuffix(name) {
		return name + suffix, nil
	}
	kind, err := format.KindOf(ctx, file)
	if err != nil || kind == nil || kind.Records != filetype.Parquet {
		return name, err
	}
	return name + parquetSuffix, nil
}

// buriedSuffix gives a record format's suffix if a shard number follows it, or else "".
func buriedSuffix(name string) string {
	suffix := Suffix(name)
	if filetype.BySuffix(suffix).Records == "" || filetype.ByName(name).Records != "" {
		return ""
	}
	return suffix
}

// lacksSuffix reports whether a name has no suffix, or a counter such as ".c000" for one.
func lacksSuffix(name string) bool {
	suffix := Suffix(name)
	isCounter := len(suffix)-len(strings.TrimRight(suffix, digits)) >= 3
	return suffix == "" || isCounter
}

// AsParquet gives the name that WithSuffix would give if the file were Parquet, or
// false if its name says otherwise. It is for callers that must not read the file.
func AsParquet(name string) (string, bool) {
	if suffix := buriedSuffix(name); suffix != "" {
		return name + suffix, suffix == parquetSuffix
	}
	return name + parquetSuffix, lacksSuffix(name)
}

// Guesser is WithSuffix for estimates. Of all the numbered shards that lack a suffix,
// it reads the start of one, and takes the others to be the same.
type Guesser struct {
	once    sync.Once
	parquet bool
}

// WithSuffix takes the path of an entry. It is safe for concurrent use.
func (g *Guesser) WithSuffix(ctx context.Context, name string, entry tree.Entry) string {
	numbered := strings.ContainsAny(entry.Name, digits)
	if !mayBeParquet(entry) || !numbered || isKnownEmpty(ctx, entry) {
		return name + buriedSuffix(name)
	}
	g.once.Do(func() {
		g.parquet, _ = isParquet(ctx, entry) // the caller meets any error again
	})
	if g.parquet {
		return name + parquetSuffix
	}
	return name
}

// WithSuffixes gives a folder in which files have the names that WithSuffix gives
// them, at every depth. It is for record views, which go by suffixes. Its listing
// is in the order of the old names.
func WithSuffixes(dir tree.Dir) tree.Dir { return &suffixedDir{inner: dir} }

type suffixedDir struct {
	inner tree.Dir
	// sample says, of the first files that lack a suffix, which are Parquet.
	sample atomic.Pointer[map[string]bool]
}

func (d *suffixedDir) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	entry, missing := d.inner.Lookup(ctx, name)
	if missing == nil && entry.Dir != nil {
		entry.Dir = WithSuffixes(entry.Dir)
	}
	suffix := path.Ext(name)
	stem := strings.TrimSuffix(name, suffix)
	mayBeAdded := suffix != "" && (suffix == buriedSuffix(stem) || suffix == parquetSuffix)
	if !mayBeAdded || !errors.Is(missing, fs.ErrNotExist) {
		return entry, missing
	}
	entry, err := d.inner.Lookup(ctx, stem)
	if err != nil {
		return tree.Entry{}, err
	}
	entry.Name = stem
	entry, err = d.rename(ctx, entry)
	if err == nil && entry.Name != name {
		return tree.Entry{}, missing
	}
	return entry, err
}

func (d *suffixedDir) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for entry, err := range d.inner.List(ctx) {
			if err == nil {
				entry, err = d.rename(ctx, entry)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// rename adds the suffix that an entry lacks, unless another entry has that name.
func (d *suffixedDir) rename(ctx context.Context, entry tree.Entry) (tree.Entry, error) {
	if entry.Dir != nil {
		entry.Dir = WithSuffixes(entry.Dir)
		return entry, nil
	}
	suffix, err := d.missingSuffix(ctx, entry)
	if suffix == "" || err != nil {
		return entry, err
	}
	if _, err := d.inner.Lookup(ctx, entry.Name+suffix); !errors.Is(err, fs.ErrNotExist) {
		return entry, err
	}
	entry.RenamedFrom = nameBeforeViews(entry)
	entry.Name += suffix
	return entry, nil
}

func (d *suffixedDir) missingSuffix(ctx context.Context, entry tree.Entry) (string, error) {
	if !mayBeParquet(entry) {
		return buriedSuffix(entry.Name), nil
	}
	sample, err := d.takeSample(ctx)
	if err != nil {
		return "", err
	}
	parquet, sampled := sample[entry.Name]
	if !sampled && anyTrue(sample) {
		// A numbered file is taken for one more shard. If it is none, reading it is an error.
		parquet = strings.ContainsAny(entry.Name, digits) && !isKnownEmpty(ctx, entry)
		if !parquet {
			parquet, err = isParquet(ctx, entry)
		}
	}
	if !parquet {
		return "", err
	}
	return parquetSuffix, nil
}

func (d *suffixedDir) takeSample(ctx context.Context) (map[string]bool, error) {
	if sample := d.sample.Load(); sample != nil {
		return *sample, nil
	}
	sample := map[string]bool{}
	for entry, err := range d.inner.List(ctx) {
		if err == nil && mayBeParquet(entry) && !isKnownEmpty(ctx, entry) {
			sample[entry.Name], err = isParquet(ctx, entry)
		}
		if err != nil {
			return nil, err
		}
		if len(sample) == sampleSize {
			break
		}
	}
	d.sample.Store(&sample)
	return sample, nil
}

func mayBeParquet(entry tree.Entry) bool {
	return entry.Shard && lacksSuffix(entry.Name) && !naming.Ignored(entry.Name)
}

func isParquet(ctx context.Context, entry tree.Entry) (bool, error) {
	file, err := entry.Open(ctx, tree.Wait)
	if err != nil {
		return false, err
	}
	name, err := WithSuffix(ctx, entry.Name, file)
	return name != entry.Name, err
}

// isKnownEmpty makes no request. Hive writes an empty file for a bucket with no rows.
func isKnownEmpty(ctx context.Context, entry tree.Entry) bool {
	file, err := entry.Open(ctx, tree.Instant)
	if err != nil {
		return false
	}
	for input := range tree.Closure(file) {
		if len(input.Inputs()) == 0 {
			return tree.Known(input).Size == 0
		}
	}
	return false
}

func anyTrue(sample map[string]bool) bool {
	for _, parquet := range sample {
		if parquet {
			return true
		}
	}
	return false
}

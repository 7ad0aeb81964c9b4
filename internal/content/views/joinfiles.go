package views

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/records"
	"dsfs/internal/content/rows"
)

// maxJoined is the most files beneath one @join, of all suffixes together.
const maxJoined = 4 * concat.MaxParts

var errNoFiles = errors.New("there are no files to join")

// joinedFiles is the data files beneath one @join. They are listed once, so that a
// file that goes missing later is an error and not a shorter corpus.
type joinedFiles struct {
	folder  *joinFolder
	members []joinMember // in the order of a walk
	// digests has a digest of the ID of each member, or 0 if it has not been opened.
	digests []atomic.Uint64
	// suffixes has, for each family, the suffixes that members have.
	suffixes map[string][]string
	// folderKeys has the keys of the folders named key=value that members lie in.
	folderKeys map[string]bool
	notData    int

	mu      sync.Mutex
	entries map[string]tree.Entry // by name
}

// joinMember is a file to join. It takes far less memory than the file's entry.
type joinMember struct {
	dir tree.Dir
	// corpus is nil unless the file is itself made of a folder.
	corpus *tree.Corpus
	path   string
	split  datafiles.Split
	shard  bool
}

func (d *joinFolder) gather(ctx context.Context) (*joinedFiles, error) {
	if err := d.above.RefuseTables(ctx); err != nil {
		return nil, err
	}
	files := &joinedFiles{folder: d, suffixes: map[string][]string{}, folderKeys: map[string]bool{}, entries: map[string]tree.Entry{}}
	walk := datafiles.Walk{Enter: func(path string, _ tree.Entry) bool {
		return strings.HasPrefix(path, d.prefix) || strings.HasPrefix(d.prefix, path+"/")
	}}
	for found := range walk.Beneath(ctx, d.dir) {
		switch {
		case found.Err != nil:
			return nil, found.Failure()
		case !strings.HasPrefix(found.Path, d.prefix):
		case found.LeftOut:
			files.notData++
		case found.Entry.Open == nil:
		case len(files.members) == maxJoined:
			return nil, fmt.Errorf("%w: @join takes at most %d files; give a prefix, or a folder further down", fault.ErrLimit, maxJoined)
		default:
			files.add(found)
		}
	}
	switch {
	case len(files.members) > 0:
		files.digests = make([]atomic.Uint64, len(files.members))
		return files, nil
	case files.notData > 0:
		return nil, fmt.Errorf("%w: there are only hidden files and metadata", errNoFiles)
	case d.prefix != "":
		return nil, fmt.Errorf("%w: no path here starts with %q", errNoFiles, d.prefix)
	}
	return nil, errNoFiles
}

func (j *joinedFiles) add(found datafiles.Found) {
	j.members = append(j.members, joinMember{
		dir: found.Parent, corpus: found.Entry.Corpus, path: found.Path, split: datafiles.SplitOf(found.Path), shard: found.Entry.Shard,
	})
	for folder := range strings.SplitSeq(path.Dir(found.Path), "/") {
		if field, isField := records.FieldOfFolder(folder); isField {
			j.folderKeys[field.Name] = true
		}
	}
	suffix := datafiles.Suffix(found.Path)
	family := datafiles.Family(suffix)
	if !slices.Contains(j.suffixes[family], suffix) {
		j.suffixes[family] = append(j.suffixes[family], suffix)
	}
}

func (j *joinedFiles) hasFolderKey(key string) bool { return j.folderKeys[key] }

// weight estimates the memory that j holds once its files have been read.
func (j *joinedFiles) weight() int64 {
	const (
		listedCost = 100
		chosenCost = 200
		// A joined file keeps up to mostOpen of its parts open.
		openCost = 3000
		mostOpen = 2048
	)
	listed := int64(len(j.members))
	chosen := listed/j.folder.n + 1
	return listed*listedCost + chosen*chosenCost + min(chosen, mostOpen)*openCost
}

// listedSuffixes gives one suffix for each family, in byte order: the one that all
// its files have, or else the family's own.
func (j *joinedFiles) listedSuffixes() []string {
	var listed []string
	for family, suffixes := range j.suffixes {
		if len(suffixes) == 1 {
			listed = append(listed, suffixes[0])
		} else {
			listed = append(listed, family)
		}
	}
	slices.Sort(listed)
	return listed
}

// entry gives a joined file, such as that of the stem "train" and the suffix
// ".jsonl", or the reason why there is none.
func (j *joinedFiles) entry(stem, suffix string) (tree.Entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if entry, ok := j.entries[stem+suffix]; ok {
		return entry, nil
	}
	numbers, err := j.selected(stem, suffix)
	if err != nil {
		return tree.Entry{}, err
	}
	entry := j.newEntry(stem, suffix, numbers)
	j.entries[entry.Name] = entry
	return entry, nil
}

// selected gives the numbers of the members that belong in a joined file.
func (j *joinedFiles) selected(stem, suffix string) ([]int32, error) {
	family := datafiles.Family(suffix)
	present, ok := j.suffixes[family]
	// Files that are all named .json need not be JSON Lines.
	fitsFamily := suffix == family && !slices.Equal(present, []string{".json"})
	isSpelling := fitsFamily || slices.Contains(present, suffix)
	if !ok || !isSpelling {
		return nil, fmt.Errorf("no file to join has that suffix; there are %.40q", j.listedNames())
	}
	belongs := joinedStems[stem]
	var numbers []int32
	for i, member := range j.members {
		if belongs(member.split) && slices.Contains(present, datafiles.Suffix(member.path)) {
			numbers = append(numbers, int32(i))
		}
	}
	if len(numbers) == 0 && stem != "train" {
		return nil, fmt.Errorf("no file or folder beneath @join is named for the split %s", stem)
	}
	return numbers, nil
}

func (j *joinedFiles) listedNames() []string {
	names := j.listedSuffixes()
	for i, suffix := range names {
		names[i] = "all" + suffix
	}
	return names
}

func (j *joinedFiles) newEntry(stem, suffix string, numbers []int32) tree.Entry {
	view := j.folder.joinView
	corpus := &tree.Corpus{HasFolderKey: j.hasFolderKey, LeftOut: j.notData + len(j.members) - len(numbers)}
	corpus.ID = func(ctx context.Context, effort tree.Effort) (string, error) { return j.corpusID(ctx, effort, numbers) }
	if !view.mixed {
		corpus.RefuseMixed = j.splitGuard(numbers, suffix)
	}
	entry := tree.Entry{Name: stem + suffix, Corpus: corpus}
	chosen := view.choose(numbers)
	switch {
	case len(numbers) == 0:
		entry.Open = failing(fmt.Errorf("%w: all are named as held out, as %s is; read all%s", errNoFiles, j.firstHeldOut(), suffix))
	case len(chosen) == 0:
		entry.Open = failing(fmt.Errorf("%w: files=%dof%d takes none of the %d", errNoFiles, view.k, view.n, len(numbers)))
	default:
		entry.Open = requireID(j.join(numbers, chosen, suffix), corpus, view.id)
	}
	return entry
}

// join opens the chosen members. Their schema is that of all, so that it depends on no seed.
func (j *joinedFiles) join(all, chosen []int32, suffix string) tree.Opener {
	corpus := j.corpusOf(all)
	parts := make([]tree.Entry, len(chosen))
	for i, number := range chosen {
		member := j.members[number]
		parts[i] = tree.Entry{Name: member.path, Shard: member.shard}
		parts[i].Open = func(ctx context.Context, effort tree.Effort) (tree.File, error) {
			return j.openPart(ctx, effort, corpus, number)
		}
	}
	return rows.Join(j.folder.workspace, parts, j.joinOptions(suffix))
}

func (j *joinedFiles) joinOptions(suffix string) rows.JoinOptions {
	// Beside shards of JSON Lines, one that is named .json must be that too.
	if family := datafiles.Family(suffix); len(j.suffixes[family]) > 1 {
		suffix = family
	}
	options := rows.JoinOptionsFor("all" + suffix)
	options.Header = j.folder.header
	return options
}

// open opens a member, and notes its version for the corpus's id.
func (j *joinedFiles) open(ctx context.Context, effort tree.Effort, number int32) (tree.File, error) {
	member := j.members[number]
	name := path.Base(member.path)
	file, err := byName(member.dir, name)(ctx, effort)
	if err != nil {
		return nil, err
	}
	id := file.ID()
	if j.folder.viewsBefore != "" {
		if id, err = idWithoutViews(ctx, effort, member.dir, name); err != nil {
			return nil, err
		}
	}
	j.digests[number].Store(digestOf(id))
	return file, nil
}

func (j *joinedFiles) firstHeldOut() string {
	i := slices.IndexFunc(j.members, func(member joinMember) bool { return member.split.HeldOut() })
	return printable.String(j.members[i].path)
}

// byName opens a file of a folder. It takes far less memory than the file's entry.
func byName(dir tree.Dir, name string) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		entry, err := dir.Lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		if entry.Open == nil {
			return nil, fs.ErrNotExist
		}
		return entry.Open(ctx, effort)
	}
}

// failing is the opener of a file that exists but cannot be read.
func failing(err error) tree.Opener {
	return func(context.Context, tree.Effort) (tree.File, error) { return nil, err }
}

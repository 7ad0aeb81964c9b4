// Package members derives one file from the members of an archive: a record
// for each, or all of them end to end.
//
// Both walk the archive in its own order and never need its member table, so
// they stream from the first byte of a cold one. A checkpoint's In is the
// position of a member, and its State starts with an offset in that member.
package members

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"strings"

	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// chunkSize is how much of a member is read at once.
const chunkSize = 128 << 10

// Selection chooses among the regular files of an archive.
type Selection struct {
	// Glob, if not empty, must match a member's stored path or, if it has no
	// slash, its base name.
	Glob string
	// Hidden keeps the members whose base name starts with "." or "__", which
	// dataset loaders skip.
	Hidden bool
	// skipIgnored also leaves out what a walk of a folder does, unless Hidden is set.
	skipIgnored bool
}

// Validate reports a mistake in the options.
func (s Selection) Validate() error {
	_, err := s.pattern()
	return err
}

func (s Selection) pattern() (pattern.Pattern, error) {
	glob, err := pattern.Parse(unrooted(s.Glob))
	if err != nil {
		return glob, fmt.Errorf("%q is not a valid glob: %w", s.Glob, err)
	}
	return glob, nil
}

// Walk yields the chosen members from a position on.
func (s Selection) Walk(ctx context.Context, c *archive.Contents, from int64) iter.Seq2[archive.Member, error] {
	return func(yield func(archive.Member, error) bool) {
		glob, err := s.pattern()
		if err != nil {
			yield(archive.Member{}, err)
			return
		}
		chosen := false
		example := "" // of a member that was not chosen
		for m, err := range c.Files(ctx, from) {
			if err == nil && !s.chooses(glob, m.Path) {
				example = m.Path
				continue
			}
			chosen = true
			if !yield(m, err) {
				return
			}
		}
		// A mistyped glob must not pass for a dataset with no records.
		if !chosen && from == 0 && s.Glob != "" && example != "" {
			yield(archive.Member{}, fmt.Errorf("%s: no member matches %q; one of them is %q", c.Info("").Source, s.Glob, example))
		}
	}
}

func (s Selection) chooses(glob pattern.Pattern, path string) bool {
	name := baseName(path)
	hidden := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "__")
	switch {
	case !s.Hidden && hidden:
		return false
	case !s.Hidden && s.skipIgnored && archive.IsIgnored(path):
		return false
	case s.Glob == "":
		return true
	case strings.Contains(s.Glob, "/"):
		return glob.Matches(unrooted(path))
	default:
		return glob.Matches(name)
	}
}

func (s Selection) step() string { return fmt.Sprintf("glob %q hidden %t", s.Glob, s.Hidden) }

func baseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// unrooted drops the "./" or "/" that many archives start their paths with.
func unrooted(path string) string {
	for strings.HasPrefix(path, "./") || strings.HasPrefix(path, "/") {
		_, path, _ = strings.Cut(path, "/")
	}
	return path
}

// produce gives the file that run makes from an archive. Its ID has name and options.
func produce(ctx context.Context, effort tree.Effort, w engine.Workspace, c *archive.Contents, name, options string,
	run func(context.Context, *archive.Contents, readers.Job) error,
) (tree.File, error) {
	return Produce(ctx, effort, w, c, func(revision int) engine.Producer {
		return engine.Producer{
			ID: c.ID().Then(fmt.Sprintf("member-%s/%d %s", name, revision, options)), Info: c.Info(name), Inputs: c.Inputs(), Extent: c.Extent(),
			Run: func(ctx context.Context, job readers.Job) error { return run(ctx, c, job) },
		}
	})
}

// resume takes the offset in a member off the front of a checkpoint's State.
func resume(from readers.Checkpoint) (off int64, rest readers.Checkpoint, err error) {
	if len(from.State) == 0 && from.Out == 0 {
		return 0, from, nil
	}
	number, size := binary.Uvarint(from.State)
	if size <= 0 || number >= tree.End || from.In < 0 {
		return 0, from, concat.ErrCheckpoint
	}
	from.State = from.State[size:]
	return int64(number), from, nil
}

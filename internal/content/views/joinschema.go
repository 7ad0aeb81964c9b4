package views

import (
	"context"
	"path"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/records"
)

// corpusOf gives one schema to some members of a join, if a record view made them.
func (j *joinedFiles) corpusOf(numbers []int32) *records.Corpus {
	return records.NewCorpus(len(numbers), func(ctx context.Context, effort tree.Effort, i int) (tree.File, error) {
		member := j.members[numbers[i]]
		dir := member.dir
		if lines, ok := dir.(lineFolder); ok {
			dir = lines.inner
		}
		return byName(dir, path.Base(member.path))(ctx, effort)
	})
}

// openPart opens a member as a part of its corpus. Line views that stand between the
// record view and the join are applied to that part.
func (j *joinedFiles) openPart(ctx context.Context, effort tree.Effort, corpus *records.Corpus, number int32) (tree.File, error) {
	alone, err := j.open(ctx, effort, number)
	if err != nil || !j.folder.records {
		return alone, err
	}
	member := j.members[number]
	lines, hasLineViews := member.dir.(lineFolder)
	if !hasLineViews {
		return corpus.Part(ctx, effort, alone)
	}
	name := path.Base(member.path)
	part := tree.Entry{Name: name, Open: func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		file, err := byName(lines.inner, name)(ctx, effort)
		if err != nil {
			return nil, err
		}
		return corpus.Part(ctx, effort, file)
	}}
	below := j.folder.parent
	below.dir = lines.inner
	return below.lineOpener(part, lines.views)(ctx, effort)
}

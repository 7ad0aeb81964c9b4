package views

import (
	"context"
	"slices"
	"strings"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/datafiles"
)

// joinedStems are the names of the files in @join, without their suffixes, and
// the splits that each one takes.
var joinedStems = map[string]func(datafiles.Split) bool{
	"all":        func(datafiles.Split) bool { return true },
	"train":      func(split datafiles.Split) bool { return !split.HeldOut() },
	"validation": func(split datafiles.Split) bool { return split == datafiles.Validation },
	"test":       func(split datafiles.Split) bool { return split == datafiles.Test },
}

// splitGuard gives the tree.Corpus.RefuseMixed of a join of these members.
func (j *joinedFiles) splitGuard(numbers []int32, suffix string) func(context.Context, tree.Effort) error {
	if err := j.refuseMixedSplits(numbers, suffix); err != nil {
		return func(context.Context, tree.Effort) error { return err }
	}
	// A member that is a manifest's concat, or another join, may mix splits by itself.
	var guarded []*tree.Corpus
	for _, number := range numbers {
		if corpus := j.members[number].corpus; corpus != nil && corpus.RefuseMixed != nil {
			guarded = append(guarded, corpus)
		}
	}
	if len(guarded) == 0 {
		return nil
	}
	return func(ctx context.Context, effort tree.Effort) error {
		for _, corpus := range guarded {
			if err := corpus.RefuseMixed(ctx, effort); err != nil {
				return err
			}
		}
		return nil
	}
}

// refuseMixedSplits gives an error if some of these members are named for training
// and others are named as held out.
func (j *joinedFiles) refuseMixedSplits(numbers []int32, suffix string) error {
	training := slices.IndexFunc(numbers, func(i int32) bool { return j.members[i].split == datafiles.Train })
	heldOut := slices.IndexFunc(numbers, func(i int32) bool { return j.members[i].split.HeldOut() })
	if training < 0 || heldOut < 0 {
		return nil
	}
	return &datafiles.MixedError{HeldOut: j.members[numbers[heldOut]].path, Advice: "read train" + suffix + ", or write @join,mixed"}
}

// isForTraining reports whether a view's name shuffles rows or deals them out to ranks.
func isForTraining(name string) bool {
	fields := strings.Split(strings.ReplaceAll(name, "+", ","), ",")
	hasOption := func(option string) bool {
		return slices.ContainsFunc(fields[1:], func(field string) bool {
			word, _, _ := cutField(field)
			return word == option
		})
	}
	kind, _, _ := cutField(fields[0])
	switch kind {
	case "@shuffle", "@rank":
		return true
	case "@join":
		return hasOption("seed") || hasOption("files")
	case "@part":
		return hasOption("even")
	}
	return false
}

// guardSplits makes a file of mixed splits unreadable under a view for training.
func (d *folder) guardSplits(entry tree.Entry) tree.Entry {
	if d.training {
		return ForTraining(entry)
	}
	return entry
}

// ForTraining gives an entry that cannot be opened if its file mixes splits unasked.
func ForTraining(entry tree.Entry) tree.Entry {
	if entry.Corpus == nil || entry.Corpus.RefuseMixed == nil {
		return entry
	}
	guarded := entry
	guarded.Open = func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		if err := entry.Corpus.RefuseMixed(ctx, effort); err != nil {
			return nil, err
		}
		return entry.Open(ctx, effort)
	}
	return guarded
}

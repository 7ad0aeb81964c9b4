package dataset

import (
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/views"
	"dsfs/internal/dataset/manifest"
)

func (s *scope) mix(source manifest.Mix, variables pattern.Variables) (tree.Opener, error) {
	var inputs []tree.Entry
	for _, input := range source.Inputs {
		entry, err := s.textEntry(input, variables)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, views.ForTraining(entry))
	}
	return derive.Mix(s.engine, inputs, source.Options, source.Table), nil
}

// subset gives the file of a `keep` or a `drop`. It is named as its input is, so
// that a view beside it knows its format.
func (s *scope) subset(source manifest.Subset, shown string, variables pattern.Variables) (tree.Entry, error) {
	made, err := s.item(source.Input, shown, variables)
	if err != nil {
		return tree.Entry{}, err
	}
	// Rows of Parquet and Arrow can be shown only as text.
	if made.entry.Open != nil && isColumnar(made.entry.Name) && !isColumnar(shown) {
		if made.entry, err = views.Apply(s.engine, made.entry, "@jsonl"); err != nil {
			return tree.Entry{}, err
		}
	}
	input, err := made.asText()
	if err != nil {
		return tree.Entry{}, err
	}
	list, err := s.file(source.List, variables)
	open := derive.Subset(s.engine, input, list, source.Mode, source.Table)
	return tree.Entry{Name: input.Name, Open: open, Corpus: input.Corpus}, err
}

func isColumnar(name string) bool { return filetype.ByName(name).Records.Columnar() }

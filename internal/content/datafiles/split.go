package datafiles

import (
	"fmt"
	"strings"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/printable"
)

// Split is the part of a dataset that a file's path names.
type Split uint8

// The splits.
const (
	NoSplit Split = iota
	Train
	Validation
	Test
)

// splitWords are those of the Hugging Face Hub.
var splitWords = map[string]Split{
	"train": Train, "training": Train,
	"validation": Validation, "valid": Validation, "val": Validation, "dev": Validation,
	"test": Test, "testing": Test, "eval": Test, "evaluation": Test,
}

// HeldOut reports whether the split must not be trained on.
func (s Split) HeldOut() bool { return s == Validation || s == Test }

// MixedError is the reason not to train on files of which some are held out.
type MixedError struct {
	HeldOut string // the path of one such file
	Advice  string
}

func (e *MixedError) Error() string {
	return fmt.Sprintf("this would mix held-out files, such as %s, into the training data; %s", printable.String(e.HeldOut), e.Advice)
}

// SplitOf reads a path. The first held-out word in it wins. A name with words of
// both kinds, such as "train_test_split", counts only if no other name has a word.
func SplitOf(path string) Split {
	found := NoSplit
	doubtful := NoSplit
	for name := range strings.SplitSeq(filetype.Lower(path), "/") {
		training, heldOut := wordsIn(name)
		switch {
		case training && heldOut != NoSplit:
			doubtful = heldOut
		case training:
			found = Train
		case heldOut != NoSplit:
			return heldOut
		}
	}
	if found == NoSplit {
		return doubtful
	}
	return found
}

// wordsIn reports whether a name has a word for training, and gives the split of
// its first held-out word.
func wordsIn(name string) (training bool, heldOut Split) {
	name = strings.TrimPrefix(name, "split=") // a partition of a table
	for word := range strings.FieldsFuncSeq(name, separatesWords) {
		split := splitWords[word]
		if split == Train {
			training = true
		} else if heldOut == NoSplit {
			heldOut = split
		}
	}
	return training, heldOut
}

func separatesWords(r rune) bool { return strings.ContainsRune("-._ "+digits, r) }

package describe

import "dsfs/internal/base/tree"

// maxExamples is how many of the paths that are left out a report names.
const maxExamples = 3

// leftOut counts what a survey does not cover. A folder that is not data counts as one.
type leftOut struct {
	// The walk's goroutine sets these two.
	notData  int
	examples []string
	// byJoin adds up, for each joined file, the files beneath its view that it does not hold.
	byJoin int
}

func (l *leftOut) add(path string) {
	l.notData++
	if len(l.examples) < maxExamples {
		l.examples = append(l.examples, path)
	}
}

// addJoin takes the corpus of a surveyed file, which may be nil.
func (l *leftOut) addJoin(corpus *tree.Corpus) {
	if corpus != nil {
		l.byJoin += corpus.LeftOut
	}
}

package tree

import "iter"

// Closure yields b and everything that it is made from, however indirectly,
// each before its own inputs. An input that is reached by two ways comes twice.
func Closure(b Bytes) iter.Seq[Bytes] {
	return func(yield func(Bytes) bool) { visit(b, yield) }
}

func visit(b Bytes, yield func(Bytes) bool) bool {
	if !yield(b) {
		return false
	}
	for _, input := range b.Inputs() {
		if !visit(input, yield) {
			return false
		}
	}
	return true
}

// AsInputs converts files for an Inputs method.
func AsInputs(files ...File) []Bytes {
	inputs := make([]Bytes, len(files))
	for i, file := range files {
		inputs[i] = file
	}
	return inputs
}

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

// ShardInfo describes the stored shard that f is, or is a view of. It is empty if
// there is none.
func ShardInfo(f File) Info {
	for input := range Closure(f) {
		if info := input.Info(); info.Stored > 0 {
			return info
		}
	}
	return Info{}
}

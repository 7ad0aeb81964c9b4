package views

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// selection is one way of choosing lines.
type selection interface {
	// of applies it to a file, at no cost.
	of(e *engine.Engine, parent tree.File) tree.File
}

// view is a parsed name.
type view struct {
	selection selection
	header    bool
}

func (v view) of(e *engine.Engine, parent tree.File) tree.File {
	if !v.header {
		return v.selection.of(e, parent)
	}
	return &headed{
		head: cut(parent, lineRange{0, 1}),
		body: v.selection.of(e, cut(parent, lineRange{1, tree.End})),
	}
}

// syntax gives, for each view, how it is written and what parses the text
// after its "=", less any ",header".
var syntax = map[string]struct {
	form  string
	parse func(argument string) (selection, error)
}{
	"@lines":   {"@lines=A-B, @lines=A- or @lines=A", parseLines},
	"@part":    {"@part=KofN", parsePart},
	"@every":   {"@every=KofN", parseEvery},
	"@sample":  {"@sample=COUNT or @sample=COUNT,seed=S", parseSample},
	"@shuffle": {"@shuffle=SEED", parseShuffle},
}

// parse reads a view's name, in any letter case. Errors are safe to print.
func parse(name string) (view, error) {
	var v view
	var fields []string
	for field := range strings.SplitSeq(strings.ToLower(name), ",") {
		if field == "header" && len(fields) > 0 && !v.header {
			v.header = true
		} else {
			fields = append(fields, field)
		}
	}
	kind, _, _ := strings.Cut(fields[0], "=")
	if kind == "@clean" {
		if !strings.EqualFold(name, kind) {
			return view{}, errors.New("@clean takes no value and no option")
		}
		return view{selection: clean{}}, nil
	}
	s, ok := syntax[kind]
	if !ok {
		return view{}, errors.New("not a file, nor one of the views @lines=, @part=, @every=, @sample=, @shuffle= and @clean")
	}
	_, fields[0], _ = strings.Cut(fields[0], "=")
	var err error
	if v.selection, err = s.parse(strings.Join(fields, ",")); err != nil {
		return view{}, fmt.Errorf("%w (write %s)", err, s.form)
	}
	return v, nil
}

func parseLines(argument string) (selection, error) {
	from, to, isRange := strings.Cut(argument, "-")
	first, err := parseCount(from)
	if err != nil {
		return nil, err
	}
	last := first
	if isRange && to == "" {
		last = tree.End
	} else if isRange {
		last, err = parseCount(to)
	}
	switch {
	case err != nil:
		return nil, err
	case first == 0:
		return nil, errors.New("lines are counted from 1")
	case last < first:
		return nil, fmt.Errorf("the range is reversed: %d comes after %d", first, last)
	}
	return lineRange{first - 1, last}, nil
}

func parsePart(argument string) (selection, error) {
	k, n, err := parseShare(argument)
	return part{k, n}, err
}

func parseEvery(argument string) (selection, error) {
	k, n, err := parseShare(argument)
	return every{k, n}, err
}

func parseShare(argument string) (k, n int64, err error) {
	before, after, ok := strings.Cut(argument, "of")
	if !ok {
		return 0, 0, fmt.Errorf(`%q is not two numbers joined by "of"`, argument)
	}
	if k, err = parseCount(before); err != nil {
		return 0, 0, err
	}
	if n, err = parseCount(after); err != nil {
		return 0, 0, err
	}
	if k >= n {
		return 0, 0, fmt.Errorf("counting starts at 0, so %d must be less than %d", k, n)
	}
	return k, n, nil
}

func parseSample(argument string) (selection, error) {
	count, seed, seeded := strings.Cut(argument, ",seed=")
	var s sample
	var err error
	if s.count, err = parseCount(count); err == nil && seeded {
		s.seed, err = parseNumber(seed, math.MaxUint64)
	}
	return s, err
}

func parseShuffle(argument string) (selection, error) {
	seed, err := parseNumber(argument, math.MaxUint64)
	return shuffle{seed}, err
}

func parseCount(text string) (int64, error) {
	n, err := parseNumber(text, tree.End)
	return int64(n), err
}

func parseNumber(text string, most uint64) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	switch {
	case text == "":
		return 0, errors.New("a number is missing")
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%q is not a whole number in plain digits", text)
	case err != nil || n > most:
		return 0, fmt.Errorf("%q is more than %d", text, most)
	}
	return n, nil
}

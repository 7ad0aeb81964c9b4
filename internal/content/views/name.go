package views

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/records"
	"dsfs/internal/content/rows"
)

// syntax is how one view is written.
type syntax struct {
	form string
	// options has the names of its options, with "=" after those that take a value.
	options []string
	parse   func(a arguments) (view, error)
}

// arguments are what follows a view's name.
type arguments struct {
	value   string
	options map[string]string
}

func (a arguments) has(option string) bool {
	_, ok := a.options[option]
	return ok
}

var syntaxes = map[string]syntax{
	"@lines":   lineSyntax("@lines=A-B, @lines=A- or @lines=A", parseLines),
	"@part":    lineSyntax("@part=KofN, @part=KofN,even or @part=A-BofN", parsePart, "even"),
	"@every":   lineSyntax("@every=KofN", parseEvery),
	"@skip":    lineSyntax("@skip=COUNT or @skip=COUNT,parts=N", parseSkip, "parts="),
	"@sample":  lineSyntax("@sample=COUNT or @sample=P%, and then ,seed=S or ,rest", parseSample, "seed=", "rest"),
	"@shuffle": lineSyntax("@shuffle=SEED or @shuffle=SEED,full", parseShuffle, "full"),
	"@rank":    lineSyntax("@rank=KofN,lanes=L, and then ,from=G", parseRank, "lanes=", "from="),
	"@join":    joinSyntax,
	"@table":   tableSyntax,
}

var (
	bareViews   = map[string]view{"@clean": lineView{selection: clean{}}, "@stream": streamView{}, "@raw": rawView{}}
	recordViews = []string{"@jsonl", "@csv", "@tsv", "@field", "@where", "@each"}
)

func lineSyntax(form string, parse func(arguments) (selection, error), options ...string) syntax {
	return syntax{form, append(options, "header", "noheader"), func(a arguments) (view, error) {
		s, err := parse(a)
		if err != nil {
			return nil, err
		}
		header, err := a.header()
		return lineView{selection: s, header: header}, err
	}}
}

// header reads the options header and noheader.
func (a arguments) header() (rows.Header, error) {
	switch {
	case a.has("header") && a.has("noheader"):
		return 0, errors.New("header and noheader contradict each other")
	case a.has("header"):
		return rows.WithHeader, nil
	case a.has("noheader"):
		return rows.NoHeader, nil
	}
	return rows.GuessHeader, nil
}

// parse reads a view's name. Its words may be in any letter case, while values
// keep theirs. Errors are safe to print.
func parse(name string) (view, error) {
	fields := strings.Split(strings.ReplaceAll(name, "+", ","), ",")
	kind, value, valued := cutField(fields[0])
	if v, ok := bareViews[kind]; ok {
		if valued || len(fields) > 1 {
			return nil, fmt.Errorf("%s takes no value and no option", kind)
		}
		return v, nil
	}
	if slices.Contains(recordViews, kind) {
		return parseRecords(kind, value, valued, fields[1:])
	}
	s, ok := syntaxes[kind]
	if !ok {
		return nil, errors.New("not a file, nor one of the views @lines=, @part=, @every=, @skip=, @sample=, @shuffle=, @rank=, @clean, " +
			"@join, @stream, @raw, @jsonl, @csv, @tsv, @field=, @where=, @each= and @table")
	}
	a := arguments{value: value, options: map[string]string{}}
	for _, field := range fields[1:] {
		option, value, valued := cutField(field)
		if valued {
			option += "="
		}
		if !slices.Contains(s.options, option) {
			return nil, fmt.Errorf("%q is not an option of %s, and a number is written in plain digits (write %s)", field, kind, s.form)
		} else if a.has(option) {
			return nil, fmt.Errorf("%q is given twice", strings.TrimSuffix(option, "="))
		}
		a.options[option] = value
	}
	v, err := s.parse(a)
	if err != nil {
		return nil, fmt.Errorf("%w (write %s)", err, s.form)
	}
	if line, ok := v.(lineView); ok {
		line.name = name
		return line, nil
	}
	return v, nil
}

// plainWords gives the words and values of a valid name, alike for all its spellings.
func plainWords(name string) []string {
	fields := strings.Split(strings.ReplaceAll(name, "+", ","), ",")
	kind, value, _ := cutField(fields[0])
	words := []string{kind, value}
	for _, field := range fields[1:] {
		if slices.Contains(recordViews, kind) {
			words = append(words, unescape(field))
			continue
		}
		option, value, _ := cutField(field)
		words = append(words, option, value)
	}
	return words
}

// cutField splits a word from the value that follows its "=" or "_".
func cutField(field string) (word, value string, valued bool) {
	if i := strings.IndexAny(field, "=_"); i >= 0 {
		return strings.ToLower(unescape(field[:i])), unescape(field[i+1:]), true
	}
	return strings.ToLower(unescape(field)), "", false
}

var escaped = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescape leaves alone a percent sign that starts no escape, as in "1%".
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string {
		plain, _ := url.PathUnescape(code)
		return plain
	})
}

func parseRecords(kind, first string, valued bool, rest []string) (view, error) {
	var args []string
	if valued {
		args = append(args, first)
	} else if len(rest) > 0 {
		return nil, fmt.Errorf("%s takes no option; its fields follow an equals sign", kind)
	}
	for _, field := range rest {
		args = append(args, unescape(field))
	}
	v, err := records.ParseView(kind[1:], args)
	return recordView{v}, err
}

func parseLines(a arguments) (selection, error) {
	first, last, err := parseRange(a.value)
	if err == nil && first == 0 {
		err = errors.New("lines are counted from 1")
	}
	return lineRange{first - 1, last}, err
}

// parseRange reads A, A-B or A-.
func parseRange(text string) (first, last int64, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if first, err = parseCount(from); err != nil || !isRange {
		return first, first, err
	} else if to == "" {
		return first, tree.End, nil
	}
	if last, err = parseCount(to); err == nil && last < first {
		err = fmt.Errorf("the range is reversed: %d comes after %d", first, last)
	}
	return first, last, err
}

func parsePart(a arguments) (_ selection, err error) {
	p := part{even: a.has("even")}
	from, rest, isRange := strings.Cut(a.value, "-")
	if !isRange {
		rest = from
	}
	if p.last, p.n, err = parseKofN(rest); err != nil {
		return nil, err
	}
	p.first = p.last
	if isRange {
		p.first, _, err = parseRange(fmt.Sprintf("%s-%d", from, p.last))
	}
	if err == nil && p.even && p.first != p.last {
		err = errors.New("even applies to one part")
	}
	return p, err
}

func parseEvery(a arguments) (selection, error) {
	k, n, err := parseKofN(a.value)
	return every{k, n}, err
}

func parseKofN(text string) (k, n int64, err error) {
	before, after, ok := strings.Cut(strings.ToLower(text), "of")
	if !ok {
		return 0, 0, fmt.Errorf(`%q is not two numbers joined by "of"`, text)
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

func parseSkip(a arguments) (_ selection, err error) {
	s := skip{parts: 1}
	if s.count, err = parseCount(a.value); err == nil && a.has("parts=") {
		s.parts, err = parseCount(a.options["parts="])
	}
	if err == nil && (s.parts == 0 || s.parts > concat.MaxParts) {
		err = fmt.Errorf("parts must be from 1 to %d", concat.MaxParts)
	}
	return s, err
}

var decimal = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)$`)

func parseSample(a arguments) (_ selection, err error) {
	s := sample{rest: a.has("rest")}
	if a.has("seed=") {
		if s.seed, err = parseSeed(a.options["seed="]); err != nil {
			return nil, err
		}
	}
	percent, ok := strings.CutSuffix(a.value, "%")
	if !ok {
		s.count, err = parseCount(a.value)
		return s, err
	}
	if !decimal.MatchString(percent) {
		return nil, fmt.Errorf("%q is not a number in plain digits, with or without a decimal point", percent)
	}
	fraction, ok := new(big.Rat).SetString(percent + "e-2")
	if !ok || fraction.Cmp(big.NewRat(1, 1)) > 0 {
		return nil, fmt.Errorf("%s%% is more than all the lines", percent)
	}
	return fractionSample{s, fraction}, nil
}

func parseShuffle(a arguments) (selection, error) {
	seed, err := parseSeed(a.value)
	if a.has("full") {
		return fullShuffle{seed}, err
	}
	return shuffle{seed}, err
}

func parseSeed(text string) (uint64, error) { return parseNumber(text, math.MaxUint64) }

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

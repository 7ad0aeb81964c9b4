package pattern

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Template is a path such as "shard_{s=0..63}/part_{p=a,b}.jsonl", as one
// Level for each name in it. The root, ".", has none.
type Template []Level

// Level is one name in a Template.
type Level struct {
	sets      product
	variables []string // for each set, the variable that it binds, if any
}

// Variables holds the value of each variable that a Template has bound.
type Variables map[string]string

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[A-Za-z_]\w*\}`) })

// References lists the variables that text mentions as {name}.
func References(text string) []string {
	names := reference().FindAllString(text, -1)
	for i, name := range names {
		names[i] = name[1 : len(name)-1]
	}
	return names
}

// Fill replaces each {name} that has a value, and leaves other braces alone.
func (v Variables) Fill(text string) string {
	if len(v) == 0 {
		return text
	}
	return reference().ReplaceAllStringFunc(text, func(mention string) string {
		if value, ok := v[mention[1:len(mention)-1]]; ok {
			return value
		}
		return mention
	})
}

// ParseTemplate reads a path whose braces are {name=RANGE} or {name=LIST}.
func ParseTemplate(text string) (Template, error) {
	if len(text) > MaxLength {
		return nil, errLength
	}
	var template Template
	bound := map[string]bool{}
	paths := 1
	for name := range strings.SplitSeq(text, "/") {
		if name == "" || name == "." {
			continue
		}
		level, err := parseLevel(name, bound)
		if err != nil {
			return nil, err
		}
		names, err := level.sets.size()
		if err != nil {
			return nil, err
		}
		paths *= names
		if paths > MaxPaths {
			return nil, errPaths
		}
		template = append(template, level)
	}
	return template, nil
}

func parseLevel(text string, bound map[string]bool) (Level, error) {
	var level Level
	for {
		before, rest, found := strings.Cut(text, "{")
		level.add(literal(before), "")
		if !found {
			return level, nil
		}
		body, after, closed := strings.Cut(rest, "}")
		if !closed || strings.Contains(body, "{") {
			return Level{}, errors.New("a brace is not closed before the next slash or brace")
		}
		variable, values, err := parseBinding(body)
		if err != nil {
			return Level{}, err
		}
		if bound[variable] {
			return Level{}, fmt.Errorf("{%s} is given values twice", variable)
		}
		bound[variable] = true
		level.add(values, variable)
		text = after
	}
}

// add appends a set, which binds variable unless that is empty.
func (l *Level) add(values set, variable string) {
	l.sets = append(l.sets, values)
	l.variables = append(l.variables, variable)
}

func parseBinding(body string) (variable string, values set, err error) {
	variable, text, named := strings.Cut(body, "=")
	variable = strings.TrimSpace(variable)
	if !named || !slices.Equal(References("{"+variable+"}"), []string{variable}) {
		return "", set{}, fmt.Errorf("{%s} needs a name and values, as in {n=00..29} or {split=train,test}", body)
	}
	list := strings.Split(text, ",")
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	if !strings.Contains(text, "..") {
		return variable, listOf(list), nil
	}
	values, err = parseRange(strings.TrimSpace(text))
	return variable, values, err
}

// Example gives the first value of every variable.
func (t Template) Example() Variables {
	variables := Variables{}
	for _, level := range t {
		maps.Copy(variables, level.Bind(0, nil))
	}
	return variables
}

// Fixed reports whether the level is one plain name.
func (l Level) Fixed() bool { return len(l.sets) == 1 }

// Len is the number of names that the level spells.
func (l Level) Len() int {
	size, _ := l.sets.size() // ParseTemplate has checked it
	return size
}

// Name gives the i-th name.
func (l Level) Name(i int) string { return strings.Join(l.sets.at(i), "") }

// Bind gives the variables of the i-th name, together with those of the outer levels.
func (l Level) Bind(i int, outer Variables) Variables {
	variables := Variables{}
	maps.Copy(variables, outer)
	for k, value := range l.sets.at(i) {
		if l.variables[k] != "" {
			variables[l.variables[k]] = value
		}
	}
	return variables
}

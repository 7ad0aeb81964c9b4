package manifest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/printable"
)

// nodeCost is what each YAML value counts towards MaxAliased, besides its text.
const nodeCost = 32

// parser reads YAML nodes strictly. It keeps the first error and from then on
// gives zero values, so that its callers read like a grammar.
type parser struct {
	name  string
	err   error
	spent int
	place Place
	// example has a value for each variable of the entry being read, and used
	// says which of them its source mentions.
	example pattern.Variables
	used    map[string]bool
}

// check records err, if it is the first, as a mistake at node.
func (p *parser) check(node *yaml.Node, err error) {
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("%s:%d: %w", p.name, node.Line, err)
	}
}

func (p *parser) failf(node *yaml.Node, format string, args ...any) {
	if p.err == nil {
		p.check(node, fmt.Errorf(format, args...))
	}
}

// follow gives the node that an alias stands for.
func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// expect gives node, or an empty one if it is not of the kind that want describes.
func (p *parser) expect(node *yaml.Node, kind yaml.Kind, want string) *yaml.Node {
	node = follow(node)
	p.spent += nodeCost + len(node.Value)
	switch {
	case p.spent > MaxAliased:
		p.failf(node, "%w: with its aliases written out, a manifest may be at most %d MiB long", fault.ErrLimit, MaxAliased>>20)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		p.failf(node, "tags such as %q are not supported", node.Tag)
	case kind == yaml.ScalarNode && node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0:
		p.failf(node, "expected %s; put quotes around text that starts with a brace", want)
	case node.Kind != kind:
		p.failf(node, "expected %s", want)
	}
	if p.err != nil {
		return &yaml.Node{}
	}
	return node
}

// scalar gives a value as it is written, so that 007 and no stay text.
func (p *parser) scalar(node *yaml.Node, want string) string {
	scalar := p.expect(node, yaml.ScalarNode, want)
	if scalar.Value == "" && scalar.Style == 0 {
		p.failf(node, "expected %s, but there is no value", want)
	}
	return scalar.Value
}

// items gives the elements of a list that must not be empty.
func (p *parser) items(node *yaml.Node, want string) []*yaml.Node {
	items := p.expect(node, yaml.SequenceNode, want).Content
	if len(items) == 0 {
		p.failf(node, "expected %s, but the list is empty", want)
	}
	return items
}

// mapping is a YAML mapping that remembers which keys were asked for.
type mapping struct {
	*parser
	node   *yaml.Node
	keys   []*yaml.Node
	values map[string]*yaml.Node
	known  []string
}

func (p *parser) mapping(node *yaml.Node, want string) *mapping {
	m := &mapping{parser: p, node: node, values: map[string]*yaml.Node{}}
	for pair := range slices.Chunk(p.expect(node, yaml.MappingNode, want).Content, 2) {
		key := p.scalar(pair[0], "a name")
		if m.values[key] != nil {
			p.failf(pair[0], "%q appears twice", key)
		}
		if p.err != nil {
			break
		}
		m.keys = append(m.keys, follow(pair[0]))
		m.values[key] = pair[1]
	}
	return m
}

// get gives the value of key, or nil.
func (m *mapping) get(key string) *yaml.Node {
	if !slices.Contains(m.known, key) {
		m.known = append(m.known, key)
	}
	return m.values[key]
}

// finish refuses the keys that nobody asked for, and then the lack of any of
// required. In that order, a mistyped key is reported as one.
func (m *mapping) finish(required ...string) {
	for _, key := range m.keys {
		if !slices.Contains(m.known, key.Value) {
			m.failf(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(slices.Sorted(slices.Values(m.known)), ", "))
			return
		}
	}
	for _, key := range required {
		if m.values[key] == nil {
			m.failf(m.node, "`%s` is missing", key)
		}
	}
}

func (m *mapping) text(key string) string {
	if node := m.get(key); node != nil {
		return m.scalar(node, "text for `"+key+"`")
	}
	return ""
}

// prose is text that will be shown to people, on one line.
func (m *mapping) prose(key string) string {
	if node := m.get(key); node != nil && follow(node).Tag == "!!null" {
		return ""
	}
	return printable.String(strings.Join(strings.Fields(m.text(key)), " "))
}

// value gives the number or truth value at key, or otherwise.
func value[T bool | int64 | uint64 | float64](m *mapping, key, want string, otherwise T) T {
	node := m.get(key)
	if node == nil {
		return otherwise
	}
	var result T
	var number float64
	node = m.expect(node, yaml.ScalarNode, want+" for `"+key+"`")
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 { // as if it had no quotes
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(node.Value), Line: node.Line}
	}
	_, fractional := any(result).(float64)
	// The library would drop a fraction, and take null for zero.
	dropsFraction := !fractional && node.Decode(&number) == nil && number != math.Trunc(number)
	if dropsFraction || node.ShortTag() == "!!null" || node.Decode(&result) != nil {
		m.failf(node, "`%s` must be %s, not %q", key, want, node.Value)
	}
	return result
}

func (m *mapping) flag(key string, otherwise bool) bool {
	return value(m, key, "true or false", otherwise)
}

package jsonscan

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// Selector finds named fields in objects. Dots in a name lead into nested
// objects, and numbers into arrays. Where that finds nothing, the whole name is
// taken as one key. A Selector is not safe for concurrent use.
type Selector struct {
	// KeepFirst takes the first of two equal keys. Otherwise it is the last, as
	// in Python and jq.
	KeepFirst bool

	root node
	// values has the fields as found through their dots, and then as one key.
	values [][]byte
	key    []byte // room to unescape any key that could match
}

// node is a key or an array index on the way to a field.
type node struct {
	key      string
	index    int   // key as a number, or -1
	slot     int   // the place in values of the field that ends here, or -1
	below    []int // the places of the fields that lie deeper
	children []*node
}

// NewSelector selects fields, which must differ from one another.
func NewSelector(fields []string) *Selector {
	s := &Selector{root: node{slot: -1}, values: make([][]byte, 2*len(fields))}
	longest := 0
	for i, field := range fields {
		keys := strings.Split(field, ".")
		s.root.add(keys, i)
		if len(keys) > 1 {
			s.root.add([]string{field}, len(fields)+i)
		}
		longest = max(longest, len(field))
	}
	s.key = make([]byte, longest+MinRoom)
	return s
}

func (n *node) add(keys []string, slot int) {
	for _, key := range keys {
		n.below = append(n.below, slot)
		i := slices.IndexFunc(n.children, func(child *node) bool { return child.key == key })
		if i < 0 {
			child := &node{key: key, index: -1, slot: -1}
			if index, err := strconv.ParseUint(key, 10, 31); err == nil {
				child.index = int(index)
			}
			i, n.children = len(n.children), append(n.children, child)
		}
		n = n.children[i]
	}
	n.slot = slot
}

// Scan validates the object that text starts with, after any white space, and
// gives the offset after it. Any error is a *SyntaxError.
func (s *Selector) Scan(text []byte) (end int, err error) {
	clear(s.values)
	start := skipSpace(text, 0)
	if start == len(text) || text[start] != '{' {
		return 0, &SyntaxError{Offset: start}
	}
	scan := scanner{text: text, selector: s}
	end = scan.container(start, &s.root)
	if end < 0 {
		return 0, &SyntaxError{Offset: ^end, TooDeep: scan.tooDeep}
	}
	return end, nil
}

// Value gives the JSON text of the i-th field in the object last scanned, or
// nil if it has none.
func (s *Selector) Value(i int) []byte {
	if value := s.values[i]; value != nil {
		return value
	}
	return s.values[len(s.values)/2+i]
}

func (s *Selector) member(parent *node, key []byte) *node {
	if len(parent.children) > 0 && bytes.IndexByte(key, '\\') >= 0 {
		written, read := Unescape(s.key, key, false)
		if read < len(key) {
			return nil
		}
		key = s.key[:written]
	}
	for _, child := range parent.children {
		if child.key != string(key) {
			continue
		}
		if !s.KeepFirst {
			for _, slot := range child.below {
				s.values[slot] = nil
			}
		}
		return child
	}
	return nil
}

func (n *node) element(index int) *node {
	for _, child := range n.children {
		if child.index == index {
			return child
		}
	}
	return nil
}

func (s *Selector) found(n *node, value []byte) {
	if n.slot >= 0 && (!s.KeepFirst || s.values[n.slot] == nil) {
		s.values[n.slot] = value
	}
}

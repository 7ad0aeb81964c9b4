package vfs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// maxNames is how many names of one folder are held. A quarter of them lie
	// before the name that they were listed for.
	maxNames = 16384
	// listingCredit is how many entries each used file may spend on listing its
	// folder again, so that jumping about in a huge one is not quadratic.
	listingCredit = 256
)

// order is a way to go through a folder.
type order int

const (
	byName   order = iota // as a listing or a glob does
	byNumber              // as a loop that counts does: 9, then 10
	orders
)

// shardNames is a stretch of a folder's shards, in each order.
type shardNames struct {
	sorted [orders][]string
	places [orders]map[string]int
	cost   int // entries that were listed to make it
}

// listShards lists the stretch around a name.
func listShards(ctx context.Context, dir tree.Dir, around string) (_ *shardNames, err error) {
	defer fault.Recover(&err)
	s := &shardNames{}
	var names []string
	for entry, err := range dir.List(ctx) {
		s.cost++
		if err != nil {
			return nil, err
		}
		if !entry.Shard || entry.Open == nil {
			continue
		}
		names = append(names, entry.Name)
		if entry.Name <= around && len(names) > maxNames/4 {
			names = names[1:]
		}
		if len(names) == maxNames {
			break
		}
	}
	s.sorted[byName] = names
	if !slices.IsSortedFunc(names, compareNumbers) {
		s.sorted[byNumber] = slices.SortedStableFunc(slices.Values(names), compareNumbers)
	}
	for o, sorted := range s.sorted {
		s.places[o] = make(map[string]int, len(sorted))
		for i, name := range sorted {
			s.places[o][name] = i
		}
	}
	return s, nil
}

func (s *shardNames) holds(name string) bool {
	_, held := s.places[byName][name]
	return held
}

// distance is how many places to lies after from; 0 if either is not held.
func (s *shardNames) distance(o order, from, to string) int {
	i, hasFrom := s.places[o][from]
	j, hasTo := s.places[o][to]
	if !hasFrom || !hasTo {
		return 0
	}
	return j - i
}

// after gives the name that lies so many places after from.
func (s *shardNames) after(o order, from string, places int) (string, bool) {
	if i, ok := s.places[o][from]; ok && i+places < len(s.sorted[o]) {
		return s.sorted[o][i+places], true
	}
	return "", false
}

// compareNumbers compares names with each run of digits taken as a number.
func compareNumbers(a, b string) int {
	for a != "" && b != "" {
		x := leadingDigits(a)
		y := leadingDigits(b)
		if x == "" || y == "" {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a = a[1:]
			b = b[1:]
			continue
		}
		if c := compareDigits(x, y); c != 0 {
			return c
		}
		a = a[len(x):]
		b = b[len(y):]
	}
	return cmp.Compare(len(a), len(b))
}

func leadingDigits(text string) string {
	rest := strings.TrimLeft(text, "0123456789")
	return text[:len(text)-len(rest)]
}

// compareDigits compares two numbers of any length.
func compareDigits(x, y string) int {
	x = strings.TrimLeft(x, "0")
	y = strings.TrimLeft(y, "0")
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
}

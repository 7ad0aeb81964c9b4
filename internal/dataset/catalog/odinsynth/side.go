package odinsynth

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// The side table has two kinds of record:
//
//	idPrefix, rule id, separator          the rule's digest
//	rulePrefix, digest, line number       an entry: sentence, separator, match
//
// Sentences and matches are JSON, as the specs spell them.
const (
	idPrefix   = 'i'
	rulePrefix = 'r'
	separator  = '\n'

	// maxRemembered is the largest spec that is kept for the next row, which
	// mostly has the same rule. Larger ones stream from the table each time.
	maxRemembered = 1 << 20
)

func appendIDKey(to []byte, id string) []byte {
	return append(append(append(to, idPrefix), id...), separator)
}

func hasMatch(entry []byte) bool { return !bytes.HasSuffix(entry, []byte{separator}) }

// sideTable looks up the spec of one rule id after another.
type sideTable struct {
	source     string
	ids, rules *table.Cursor // apart, so that each keeps its blocks

	id   string // the last one looked up
	rule []byte // the start of its entries' keys; nil if it has none
	spec []byte // what writeSpec writes, if that is remembered
}

func openSideTable(ctx context.Context, e engine.Workspace, specs tree.File, log *slog.Logger) (*sideTable, error) {
	s := &sideTable{source: specs.Info().Source}
	file, err := e.Materialize(ctx, tree.Wait, engine.Materialized{
		ID: specs.ID().Then("odinsynth-specs/1"), Info: tree.Info{Source: s.source, Codec: "odinsynth"},
		Inputs:  tree.AsInputs(specs),
		Private: true, // it is the data over again, and no index
		Build:   func(ctx context.Context, out io.Writer) error { return buildSideTable(ctx, e, specs, log, out) },
	})
	if err != nil {
		return nil, err
	}
	size, err := tree.Size(ctx, file)
	if err != nil {
		return nil, err
	}
	in := tree.ReaderAt(ctx, file, tree.Plan{})
	if s.ids, err = table.Open(in, size); err != nil {
		return nil, err
	}
	s.rules, err = table.Open(in, size)
	return s, err
}

// find looks up a rule id for writeSpec, and reports whether it has a spec.
func (s *sideTable) find(id string) (bool, error) {
	if id == s.id {
		return s.rule != nil, nil
	}
	s.id = id
	s.rule = nil
	s.spec = s.spec[:0]
	rule, ok := s.ids.Get(appendIDKey(nil, id))
	if ok {
		s.rule = append([]byte{rulePrefix}, rule...)
	}
	return ok, s.ids.Err()
}

// writeSpec writes the two fields that the rule found gives to a record.
func (s *sideTable) writeSpec(out io.Writer) error {
	if len(s.spec) > 0 {
		_, err := out.Write(s.spec)
		return err
	}
	text := s.spec
	whole := true // text still holds all that has been made
	add := func(pieces ...[]byte) error {
		for _, piece := range pieces {
			text = append(text, piece...)
		}
		if len(text) <= maxRemembered {
			return nil
		}
		_, err := out.Write(text)
		text = text[:0]
		whole = false
		return err
	}
	for field, name := range []string{"spec", "matches"} {
		before := fmt.Appendf(nil, `, "%s": [`, name)
		err := s.eachEntry(func(sentenceAndMatch [2][]byte) error {
			err := add(before, sentenceAndMatch[field])
			before = append(before[:0], ", "...)
			return err
		})
		if err != nil {
			return err
		}
		text = append(text, ']')
	}
	if whole {
		s.spec = text
	}
	_, err := out.Write(text)
	return err
}

// eachEntry visits the entries of the rule found. Every rule has at least one.
func (s *sideTable) eachEntry(visit func(sentenceAndMatch [2][]byte) error) error {
	found := false
	for more := s.rules.Seek(s.rule); more; more = s.rules.Next() {
		key, entry := s.rules.Record()
		line, ours := bytes.CutPrefix(key, s.rule)
		if !ours {
			break
		}
		if !hasMatch(entry) && len(line) == 8 { // the loader's assertion fails here
			return fmt.Errorf("%w: rule %s has more sentences than matches: line %d of %s lacks match_start or match_end",
				fault.ErrCorrupt, s.id, binary.BigEndian.Uint64(line)+1, s.source)
		}
		sentence, match, _ := bytes.Cut(entry, []byte{separator})
		if err := visit([2][]byte{sentence, match}); err != nil {
			return err
		}
		found = true
	}
	if err := s.rules.Err(); err != nil {
		return err
	}
	if !found {
		return table.ErrDamaged
	}
	return nil
}

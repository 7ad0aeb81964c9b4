package records

import (
	"fmt"
	"strconv"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/records/jsonscan"
)

// This file finds the list of @each in a record, by the rules of jsonscan.Selector.
// So of two equal keys the last counts, which only the end of the record can tell.

// maxSurveyed is the longest record that is looked through before its list is entered.
// In a longer one the first list is streamed, and a later claim to the field is an error.
const maxSurveyed = windowSize

// These stand for the offset of a list that a survey has not given.
const (
	notSurveyed = -1
	noList      = -2
)

// findList steps into the next record, and stops at the start of the field's value.
// If there is none, it consumes the record.
func (s *eachSource) findList() (bool, error) {
	if err := s.survey(); err != nil {
		return false, err
	}
	return s.find(s.path, "")
}

// survey sets listOffset for the next record.
func (s *eachSource) survey() error {
	s.listOffset = notSurveyed
	if s.anyKey {
		return nil
	}
	for {
		text := s.unread[:min(len(s.unread), maxSurveyed)]
		_, err := s.selector.Scan(text)
		if err == nil {
			break
		}
		canGrow := len(text) < maxSurveyed && !s.atEnd
		if !canGrow || !jsonscan.IsCut(err, text) {
			return nil // stepping through the record meets any error again
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
	list := s.selector.Value(0)
	if list == nil {
		s.listOffset = noList
		return nil
	}
	// Both are slices of one buffer.
	s.listOffset = s.offset + int64(cap(s.unread)-cap(list))
	return nil
}

// find steps into the next value, and stops at the start of the one that path
// leads to. If there is none, it consumes the whole value. prefix is the way here.
func (s *eachSource) find(path []string, prefix string) (bool, error) {
	if s.unread[0] != '{' && s.unread[0] != '[' {
		return false, s.skip()
	}
	if err := s.enter(); err != nil {
		return false, err
	}
	isRecord := len(path) == len(s.path)
	for index := 0; ; index++ {
		more, err := s.more()
		if err != nil || !more {
			return false, err
		}
		key := strconv.Itoa(index)
		if s.inObject() {
			if key, err = s.key(); err != nil {
				return false, err
			}
			if s.probing {
				s.keys.add(prefix+key, "")
			}
		}
		isOnPath := key == path[0]
		endsPath := isOnPath && len(path) == 1
		isWholeName := isRecord && key == s.field
		isField := endsPath || isWholeName || s.anyKey
		counts := s.listOffset == notSurveyed || s.listOffset == s.offset
		if isField && counts {
			return true, nil
		}
		found := false
		if isOnPath && !endsPath {
			found, err = s.find(path[1:], prefix+key+".")
		} else {
			err = s.skip()
		}
		if found || err != nil {
			return found, err
		}
	}
}

// leaveRecord consumes what follows the list in its record, which lies in so many
// brackets. It refuses a key that would have counted instead of one on the way to the list.
func (s *eachSource) leaveRecord(outside int) error {
	byWholeName := len(s.open)-outside < len(s.path)
	s.listOffset = notSurveyed // any further list is a rival
	return s.leaveTo(outside, func() error {
		if !s.inObject() {
			return s.skip()
		}
		return s.skipMember(s.path[len(s.open)-outside-1], byWholeName)
	})
}

// skipMember consumes a key and its value, unless they replace the list that has been
// read. step is the key by which the path leads on from this object.
func (s *eachSource) skipMember(step string, byWholeName bool) error {
	key, err := s.key()
	if err != nil {
		return err
	}
	repeatsName := byWholeName && key == s.field
	if key != step && !repeatsName {
		return s.skip()
	}
	// A key "a.b" gives way to "a" only if that has a "b".
	if byWholeName && !repeatsName {
		found, err := s.find(s.path[1:], key+".")
		if err != nil || !found {
			return err
		}
	}
	return fmt.Errorf("%w: the key %.40q comes again, and replaces the list that has been read; "+
		"rewrite the file with `jq -c .`, which keeps only the last", fault.ErrUnsupported, key)
}

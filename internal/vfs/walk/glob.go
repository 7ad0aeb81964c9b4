package walk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"dsfs/internal/base/pattern"
	"dsfs/internal/content/datafiles"
)

// ErrNoMatch means that a glob matches nothing.
var ErrNoMatch = errors.New("nothing matches")

// step is a segment of a pattern, with those after it. The step after the last
// segment has no next, and is a full match.
type step struct {
	pattern.Segment
	next   *step
	branch int // which of the alternatives in braces it belongs to
	// required is set where only braces led here. They spell names that must
	// exist, while a glob picks from what there is.
	required bool
}

func (s *step) isMatch() bool { return s.next == nil }

// search matches a pattern in one pass over the tree. It carries the set of
// steps that the next name may match, so that even with several "**" each file
// is found once and in name order.
type search struct {
	*visitor
	settled bool  // something matched, or failed
	reason  error // why a view in the pattern was refused
}

func (v *visitor) glob(at *place, text string, branches [][]pattern.Segment) bool {
	var first []*step
	for i, branch := range branches {
		required := !slices.ContainsFunc(branch, pattern.Segment.HasGlob)
		next := &step{branch: i}
		for _, segment := range slices.Backward(branch) {
			next = &step{Segment: segment, next: next, branch: i, required: required}
		}
		first = including(first, next)
	}
	s := &search{visitor: v}
	if !s.visit(at, first) {
		return false
	}
	if s.settled {
		return true
	}
	return v.fail(path.Join(at.path, text), cmp.Or(s.reason, ErrNoMatch))
}

// including adds a step to a set. A "**" may stand for no folder, so it brings the next along.
func including(steps []*step, s *step) []*step {
	if slices.Contains(steps, s) {
		return steps
	}
	steps = append(steps, s)
	if s.Deep {
		return including(steps, s.next)
	}
	return steps
}

func (s *search) visit(at *place, steps []*step) bool {
	if slices.ContainsFunc(steps, (*step).isMatch) {
		return s.match(at, steps)
	}
	if at.Entry.Dir == nil {
		if slices.ContainsFunc(steps, func(s *step) bool { return s.required }) {
			return s.failed(at.path, syscall.ENOTDIR)
		}
		return true
	}
	if err := s.refuseTables(at, steps); err != nil {
		return s.failed(at.path, err)
	}
	rules := datafiles.In(at.Entry.Dir)
	for child, err := range s.children(at, steps) {
		if err == nil && !s.Ignored {
			child.leftOut, err = rules.LeavesOut(s.ctx, child.Entry)
		}
		var more bool
		if err != nil {
			more = s.failed(child.path, err)
		} else {
			more = s.enter(child, steps)
		}
		if !more {
			return false
		}
	}
	return true
}

// refuseTables gives an error if a wildcard would choose among the files of a table.
func (s *search) refuseTables(at *place, steps []*step) error {
	hasGlob := slices.ContainsFunc(steps, func(s *step) bool { return s.HasGlob() })
	if !hasGlob || !s.refusesTables() {
		return nil
	}
	if err := s.refuseTablesAbove(at); err != nil {
		return err
	}
	return datafiles.RefuseTable(s.ctx, at.Entry.Dir)
}

// match emits all that is beneath a place that a branch matches in full. Other
// branches may lead on to what that leaves out, such as a view or a hidden
// file, and what they add comes after it.
func (s *search) match(at *place, steps []*step) bool {
	s.settled = true
	matched := map[int]bool{}
	for _, step := range steps {
		matched[step.branch] = matched[step.branch] || step.isMatch()
	}
	longer := slices.DeleteFunc(steps, func(s *step) bool { return matched[s.branch] })
	if len(longer) == 0 {
		return s.beneath(at, false)
	}
	if s.emitted == nil {
		s.emitted = map[string]bool{}
		defer func() { s.emitted = nil }()
	}
	return s.beneath(at, false) && s.visit(at, longer)
}

func (s *search) enter(child *place, steps []*step) bool {
	var after []*step
	skipped := false
	for _, step := range steps {
		switch {
		case !step.Match(child.Entry.Name):
		case step.Folders && child.Entry.Dir == nil:
		case step.StartsWithGlob() && child.leftOut:
			skipped = true
		case !step.Deep:
			after = including(after, step.next)
		case child.Entry.Dir != nil && !child.unlisted:
			after = including(after, step)
		}
	}
	if len(after) == 0 {
		if skipped {
			s.leaveOut(child.path)
		}
		return true
	}
	target, err := child.follow(s.ctx)
	switch {
	case err == nil:
		return s.visit(target, after)
	case errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(after, (*step).isMatch):
		return true // a dangling link holds no files
	default:
		return s.failed(child.path, err)
	}
}

func (s *search) failed(name string, err error) bool {
	s.settled = true
	return s.fail(name, err)
}

// children yields the candidates in a folder, in name order. Names that are
// spelled out are looked up, because views are not listed and a listing may be
// long; the folder is listed only for a glob.
func (s *search) children(at *place, steps []*step) iter.Seq2[*place, error] {
	required := map[string]bool{}
	list := false
	for _, step := range steps {
		if step.HasGlob() {
			list = true
			continue
		}
		for name := range step.Names() {
			required[name] = required[name] || step.required
		}
	}
	names := slices.Sorted(maps.Keys(required))

	return func(yield func(*place, error) bool) {
		lookUp := func(name string) bool {
			child, err := at.child(s.ctx, name)
			switch {
			case err == nil:
				child.unlisted = true
				return yield(child, nil)
			case required[name] || !errors.Is(err, fs.ErrNotExist) || s.vanished(at):
				return yield(&place{path: path.Join(at.path, name)}, err)
			case strings.HasPrefix(name, "@"):
				s.reason = err
			}
			return true
		}
		if list {
			for entry, err := range at.Entry.Dir.List(s.ctx) {
				if err != nil {
					yield(at, fmt.Errorf("cannot list: %w", err))
					return
				}
				for ; len(names) > 0 && names[0] <= entry.Name; names = names[1:] {
					if names[0] < entry.Name && !lookUp(names[0]) {
						return
					}
				}
				if !yield(at.holding(entry), nil) {
					return
				}
			}
		}
		for _, name := range names {
			if !lookUp(name) {
				return
			}
		}
	}
}

// vanished tells an archive that is missing from one that only lacks a member.
func (s *search) vanished(at *place) bool {
	if at.Entry.Archive {
		for _, err := range at.Entry.Dir.List(s.ctx) {
			return err != nil
		}
	}
	return false
}

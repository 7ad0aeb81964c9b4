package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/store"
)

// maxVolumes is far above what split and 7-Zip users make.
const maxVolumes = 100_000

// checksumSuffixes are those of files that are published beside volumes, and that a glob would take for one.
var checksumSuffixes = []string{".md5", ".md5sum", ".sha1", ".sha256", ".sha256sum", ".sha512", ".sfv", ".sig", ".asc"}

// volume is one stored volume of an object that was cut up.
type volume struct {
	url    string
	listed *store.Object
}

// volumeList is the volumes that were found at one time, and what they made then.
type volumeList struct {
	volumes []volume
	whole   tree.ID
}

func (l *volumeList) weight() int64 { return entryCost * int64(len(l.volumes)) }

// joinedObject gives the object that a manifest's `parts` are the volumes of.
func (s *scope) joinedObject(source manifest.Parts, variables pattern.Variables) format.Object {
	key := fmt.Sprintf("%p %q", source.URLs, variables)
	s.locker.later(func(ctx context.Context) error {
		volumes, err := s.findAllVolumes(ctx, source, variables)
		for _, p := range volumes {
			s.locker.noteObject(p.url, p.listed)
		}
		return err
	})
	// Nothing comes between listing and joining, in which the list could go out of date.
	listAndJoin := func(ctx context.Context) (tree.Bytes, error) {
		// Another caller may have just done so.
		if whole, err := s.joinAgain(ctx, tree.Wait, key); !errors.Is(err, errOutdated) {
			return whole, err
		}
		volumes, err := s.findAllVolumes(ctx, source, variables)
		if err != nil {
			return nil, err
		}
		whole, err := s.joinCurrent(ctx, volumes)
		if err == nil {
			s.volumes.Put(key, &volumeList{volumes, whole.ID()})
		}
		return whole, err
	}
	return format.Object{Name: variables.Fill(source.As), Pin: func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		if whole, err := s.joinAgain(ctx, effort, key); !errors.Is(err, errOutdated) {
			return whole, err
		} else if effort != tree.Wait {
			return nil, fault.ErrWouldWait
		}
		return s.joining.Do(ctx, key, listAndJoin)
	}}
}

var errOutdated = errors.New("the volumes must be listed")

// joinAgain gives what the list under key made before. If there is no list, or a
// volume is known to have changed or gone, the error is errOutdated.
func (s *scope) joinAgain(ctx context.Context, effort tree.Effort, key string) (tree.Bytes, error) {
	list, ok := s.volumes.Find(key)
	if !ok {
		return nil, errOutdated
	}
	whole, err := join(ctx, effort, list.volumes, s.object)
	changed := err == nil && whole.ID() != list.whole
	if changed || errors.Is(err, fs.ErrNotExist) {
		return nil, errOutdated
	}
	return whole, err
}

func (s *scope) findAllVolumes(ctx context.Context, source manifest.Parts, variables pattern.Variables) ([]volume, error) {
	var volumes []volume
	for _, ref := range source.URLs {
		found, err := s.findVolumes(ctx, variables.Fill(ref))
		if err != nil {
			return nil, s.hinted(ctx, err)
		}
		volumes = append(volumes, found...)
	}
	return volumes, nil
}

// findVolumes gives the objects that a pattern selects: in the order of its
// braces, and otherwise by name, with x.9 before x.10.
func (s *scope) findVolumes(ctx context.Context, ref string) ([]volume, error) {
	location, err := s.place.Locate(ref)
	if err != nil || location.Branches == nil {
		return []volume{{url: location.URL + location.Query}}, err
	}
	in := &folder{scope: s, address: location.URL + location.Query, branches: location.Branches, pattern: ref, top: true}
	var children []child
	err = in.children(ctx, func(c child) error {
		switch {
		case c.rank == unselected:
		case c.isFolder():
			return fmt.Errorf("%s is a folder, but `parts` joins the objects of one folder", s.key(in.url(c)))
		case len(children) == maxVolumes:
			return fmt.Errorf("%w: `parts` may join %d objects", fault.ErrLimit, maxVolumes)
		case c.rank > 0 || !slices.Contains(checksumSuffixes, strings.ToLower(path.Ext(c.stored))):
			children = append(children, c)
		}
		return nil
	})
	if err == nil && len(children) == 0 {
		err = fmt.Errorf("%s: only checksums match the pattern", s.key(in.address))
	}
	if err != nil {
		return nil, err
	}
	skips := sortByNumber(children)
	volumes := make([]volume, len(children))
	for i, c := range children {
		if i > 0 && c.rank == 0 && skips(i) {
			return nil, fmt.Errorf("%s: a volume is missing between %q and %q", s.key(in.address), children[i-1].stored, c.stored)
		}
		volumes[i] = volume{in.url(c), c.listed}
	}
	return volumes, nil
}

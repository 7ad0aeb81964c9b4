package archive

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/table"
)

const (
	// maxHops is Linux's limit on the symbolic links in one path. Chains of
	// hard links, which no tar program makes, get the same.
	maxHops = 40
	// maxSteps bounds the searches made for one link.
	maxSteps = 1024
)

// resolver answers questions about an archive's stored names while its table
// is built. Its answers count only if err is then nil.
type resolver struct {
	latest, replaced *table.Cursor
	key              []byte
	damaged          error
}

func newResolver(latest, replaced *table.Spool) (r *resolver, err error) {
	r = &resolver{}
	if r.latest, err = table.Open(latest, latest.Size()); err != nil {
		return nil, err
	}
	r.replaced, err = table.Open(replaced, replaced.Size())
	return r, err
}

func (r *resolver) err() error { return cmp.Or(r.latest.Err(), r.replaced.Err(), r.damaged) }

func (r *resolver) folder(folder string) naming.Folder {
	return func(from string) (string, bool) {
		r.key = appendKey(r.key[:0], folder, from)
		if !r.latest.Seek(r.key) {
			return "", false
		}
		key, _ := r.latest.Record()
		name, ok := bytes.CutPrefix(key, r.key[:len(r.key)-len(from)])
		return string(name), ok
	}
}

func (r *resolver) parse(value []byte) node {
	n, err := parseNode(value)
	r.damaged = cmp.Or(r.damaged, err)
	return n
}

func (r *resolver) get(folder, name string) (node, bool) {
	r.key = appendKey(r.key[:0], folder, name)
	if value, ok := r.latest.Get(r.key); ok {
		return r.parse(value), true
	}
	return node{}, false
}

// resolve turns a link in folder into the file that it shares its bytes with,
// or into a symbolic link that is safe to show.
func (r *resolver) resolve(folder string, link node) node {
	n, ok := r.followHardLinks(link)
	if ok && n.kind == fileNode {
		return n
	}
	if ok {
		w := pathWalk{resolver: r}
		if to, name, ok := w.follow(folder, n.link); ok {
			if target := r.relative(folder, to, name); len(target) < maxPath {
				return node{kind: symlinkNode, link: target}
			}
		}
	}
	return node{kind: symlinkNode, link: r.nowhere(folder, n.link)}
}

// followHardLinks gives what extraction would have linked n to: the member of
// that name that was the latest at the time.
func (r *resolver) followHardLinks(n node) (node, bool) {
	for hops := 0; n.kind == hardLinkNode; hops++ {
		folder, name := splitPath(n.link)
		target, ok := r.get(folder, name)
		if ok && target.at >= n.at {
			target = r.asItWas(target, n.at)
		}
		if !ok || target.at >= n.at || hops == maxHops {
			return n, false
		}
		n = target
	}
	return n, true
}

// asItWas gives the member that had the name in r.key at a position of the
// archive. If none had, it gives latest.
func (r *resolver) asItWas(latest node, at int64) node {
	found := r.replaced.Seek(replacedKey(r.key, at))
	if !found {
		return latest
	}
	const suffixSize = 1 + 8 // what replacedKey adds
	key, value := r.replaced.Record()
	if !bytes.Equal(key[:len(key)-suffixSize], r.key) {
		return latest
	}
	return r.parse(value)
}

// pathWalk follows one symbolic link through any others, as the kernel would
// if the archive were all there is.
type pathWalk struct {
	*resolver
	hops, steps int
}

// follow gives the folder that target leads to from folder and, unless that
// folder is itself the target, the name of a file in it.
func (w *pathWalk) follow(folder, target string) (to, name string, ok bool) {
	w.hops++
	if w.hops > maxHops || target == "" {
		return "", "", false
	}
	if target[0] == '/' { // members lose their leading slash too
		folder = ""
	}
	for element := range strings.SplitSeq(target, "/") {
		w.steps++
		throughFile := name != ""
		aboveTop := element == ".." && folder == ""
		if w.steps > maxSteps || throughFile || aboveTop {
			return "", "", false
		}
		switch element {
		case "", ".":
			continue
		case "..":
			folder, _ = splitFolder(folder)
			continue
		}
		if _, isFolder := w.get(folder, element+"/"); isFolder {
			folder += element + "/"
			continue
		}
		n, found := w.get(folder, element)
		if found {
			n, found = w.followHardLinks(n)
		}
		if found && n.kind == symlinkNode {
			folder, name, found = w.follow(folder, n.link)
		} else {
			name = element
		}
		if !found {
			return "", "", false
		}
	}
	return folder, name, true
}

// relative spells the way from one folder to another, and to a file in it, in
// shown names. It passes through real folders only, so it cannot lead out.
func (r *resolver) relative(from, to, name string) string {
	var elements []string
	for !strings.HasPrefix(to, from) {
		from, _ = splitFolder(from)
		elements = append(elements, "..")
	}
	for stored := range strings.SplitAfterSeq(to[len(from):]+name, "/") {
		if stored != "" {
			elements = append(elements, r.folder(from).Show(stored))
			from += stored
		}
	}
	return cmp.Or(strings.Join(elements, "/"), ".")
}

// nowhere is the target for a link that leads to no member: a single name that
// the folder does not have, which still says what the link held.
func (r *resolver) nowhere(folder, target string) string {
	name := "not-in-archive:" + url.PathEscape(target)
	name = name[:min(len(name), naming.MaxName/2)]
	for {
		if _, taken := r.folder(folder).Find(name); !taken {
			return name
		}
		name += "_"
	}
}

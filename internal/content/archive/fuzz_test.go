package archive

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/table"
	"dsfs/readers/zip"
)

func FuzzNode(f *testing.F) {
	f.Add((&node{kind: symlinkNode, name: "/a.gz", link: "b"}).appendTo(nil))
	f.Add((&node{at: 512, data: 1024, size: 9, plain: true}).appendTo(nil))
	f.Add((&node{at: 90, size: 9, zip: zip.Content{Header: 40, Stored: 5, Size: 9, CRC: 7, Method: 8}}).appendTo(nil))
	f.Fuzz(func(t *testing.T, value []byte) {
		n, err := parseNode(value)
		// An empty, stored member at the start of a zip is written back as a tar's.
		if err != nil || value[0]&zipBit != 0 && !n.isZip() {
			return
		}
		if again, err := parseNode(n.appendTo(nil)); err != nil || again != n {
			t.Fatalf("%+v came back as %+v, %v", n, again, err)
		}
	})
}

// FuzzTable builds a table from lines of "name", "name>symlink" or
// "name=hardlink". Every name must be showable and distinct, and every link
// must lead to a real file or folder of the archive, or to nothing at all.
func FuzzTable(f *testing.F) {
	f.Add("a/b.gz\na/b\nl>a/b.gz\nm/n>../l\nh=l\na\n../x>..\nh=h\nk>m/../a/")
	f.Fuzz(func(t *testing.T, list string) {
		space := table.Space{Memory: 1 << 30}
		byStored, byShown := table.NewSorter(space), table.NewSorter(space)
		members := &collector{sorter: byStored, room: 2000}
		for i, line := range strings.Split(strings.ReplaceAll(list, "\x00", ""), "\n") {
			n := node{at: int64(i), data: int64(i)}
			if at := strings.IndexAny(line, ">="); at >= 0 {
				n.kind = map[byte]nodeKind{'>': symlinkNode, '=': hardLinkNode}[line[at]]
				line, n.link = line[:at], line[at+1:]
			}
			if members.add(line, n) != nil {
				return
			}
		}
		latest, replaced := table.NewSpool(space), table.NewSpool(space)
		if err := dropRepeats(t.Context(), byStored, latest, replaced); err != nil {
			t.Fatal(err)
		}
		if err := show(t.Context(), latest, replaced, byShown); err != nil {
			t.Fatal(err)
		}
		shownFolder, nodes := map[string]string{"": "."}, map[string]node{".": {kind: folderNode}}
		var sorted [][2][]byte
		_ = byShown.Drain(t.Context(), func(key, value []byte) error {
			sorted = append(sorted, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
			return nil
		})
		// Each folder comes before what is in it.
		slices.SortStableFunc(sorted, func(a, b [2][]byte) int {
			folderA, _ := splitKey(a[0])
			folderB, _ := splitKey(b[0])
			return len(folderA) - len(folderB)
		})
		for _, record := range sorted {
			folder, name := splitKey(record[0])
			if name == "" {
				continue
			}
			n, err := parseNode(record[1])
			full := path.Join(shownFolder[folder], name)
			if _, seen := nodes[full]; err != nil || seen || !naming.Showable(name) || shownFolder[folder] == "" {
				t.Fatalf("%q in %q: seen %v, error %v", name, folder, seen, err)
			}
			if nodes[full] = n; n.kind == folderNode {
				shownFolder[folder+n.name[1:]] = full
			}
		}
		for full, n := range nodes {
			target, found := nodes[path.Join(path.Dir(full), n.link)]
			broken := !found && strings.HasPrefix(n.link, "not-in-archive:") && !strings.Contains(n.link, "/")
			if n.kind == hardLinkNode || n.kind == symlinkNode && !broken && (!found || target.kind == symlinkNode) {
				t.Fatalf("%q is %+v", full, n)
			}
		}
	})
}

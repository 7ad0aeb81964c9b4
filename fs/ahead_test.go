//go:build linux

package fs

import (
	"math/rand/v2"
	"testing"
	"time"

	"dsfs/internal/base/tree"
)

// shards makes cold files that are larger than the kernel's readahead.
func shards(names ...string) (folder, map[string]*fakeFile) {
	root, files, content := folder{}, map[string]*fakeFile{}, text(600_000)
	for _, name := range names {
		files[name] = cold(content)
		root[name] = files[name].entry()
	}
	return root, files
}

func staysCold(t *testing.T, f *fakeFile) {
	t.Helper()
	time.Sleep(50 * time.Millisecond)
	equal(t, "scans", f.scans.Load(), 0)
}

func TestScanAheadKeepsOneShardAhead(t *testing.T) {
	root, files := shards("a", "c", "d", "e")
	root["b"] = tree.Entry{Dir: folder{}}
	r := mount(t, root, Options{ScanAhead: true})
	r.shell("head a; tail -n 1 a")
	staysCold(t, files["c"])
	r.shell("cat a")
	eventually(t, "c is scanned", files["c"].known.Load)
	staysCold(t, files["d"])
	r.shell("head c")
	eventually(t, "d is scanned", files["d"].known.Load)
	r.shell("head d; cat c")
	staysCold(t, files["e"])
}

func TestScanAheadScansOneAtATime(t *testing.T) {
	root, files := shards("a", "b", "c", "d", "e")
	files["b"].scan, files["c"].scan = newGate(), newGate()
	r := mount(t, root, Options{ScanAhead: true})
	r.shell("cat a")
	files["b"].scan.await(t, 1)
	r.shell("head b")
	staysCold(t, files["c"])
	files["b"].scan.open()
	files["c"].scan.await(t, 1)

	r.shell("cat d") // c was a wrong guess
	files["c"].scan.await(t, 0)
	eventually(t, "e is scanned", files["e"].known.Load)
}

func TestScanAheadFollowsAReaderThatCounts(t *testing.T) {
	root, files := shards("s_8.mp3", "s_9.mp3", "s_10.mp3")
	mount(t, root, Options{ScanAhead: true}).shell("cat s_8.mp3 s_9.mp3")
	eventually(t, "the tenth is scanned", files["s_10.mp3"].known.Load)

	for name, want := range map[string]string{
		"c4-train.00099-of-01024.json": "c4-train.00100-of-01024.json",
		"2019_09.jsonl":                "2019_10.jsonl",
		"part-7":                       "part-8",
		"train.jsonl":                  "",
	} {
		equal(t, name, increment(name), want)
	}
}

func TestNoScanAhead(t *testing.T) {
	root, files := shards("a", "b")
	mount(t, root, Options{}).shell("cat a")
	staysCold(t, files["b"])

	root, files = shards("a", "b")
	mount(t, folder{"mail": {Dir: folder{"inbox": {Dir: root}}, Archive: true}}, Options{ScanAhead: true}).shell("cat mail/inbox/a")
	staysCold(t, files["b"])
}

func TestFindingSuccessorsIsNotQuadratic(t *testing.T) {
	const count = 3000
	inOrder := make([]int, count)
	for i := range inOrder {
		inOrder[i] = i
	}
	for name, order := range map[string][]int{"in order": inOrder, "shuffled": rand.New(rand.NewPCG(1, 1)).Perm(count)} {
		files := namesakes(count)
		trail := &trail{cursor: cursor{dir: files}}
		for _, i := range order {
			next, err := trail.successor(t.Context(), seriesName(i), false)
			check(t, err)
			if next.Name != seriesName(i+1) && (next.Name != "" || name == "in order" && i+1 < count) {
				t.Fatalf("%s: after %d comes %q", name, i, next.Name)
			}
		}
		trail.cursor.close()
		if listed := files.listed.Load(); listed > (listingAllowance+2)*count {
			t.Errorf("%s: listed %d entries", name, listed)
		}
	}
}

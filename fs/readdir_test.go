//go:build linux

package fs

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
)

func TestAgainstTheStandardChecker(t *testing.T) {
	r := mount(t, folder{
		"cold":     cold(text(3000)).entry(),
		"empty":    cold(nil).entry(),
		"nothing":  {Dir: folder{}},
		"d":        {Dir: folder{"indexed": indexed(text(5000)).entry(), "link": {Link: "../cold"}}},
		"odd \n名前": cold(text(1)).entry(),
	}, Options{})
	check(t, fstest.TestFS(os.DirFS(r.Dir()), "cold", "empty", "d/indexed", "d/link", "odd \n名前"))
	equal(t, "through the link", string(r.read("d/link")), string(text(3000)))
}

// readEntries reads on from where fd is, through a buffer that holds only a few.
func readEntries(fd, count int) (entries []fuse.DirEntry, err error) {
	buf := make([]byte, 200)
	for len(entries) < count {
		n, err := unix.ReadDirent(fd, buf)
		if n <= 0 {
			return entries, err
		}
		for rest := buf[:n]; len(rest) > 0; {
			var entry fuse.DirEntry
			rest = rest[entry.Parse(rest):]
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func openDir(t *testing.T, path string) int {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	check(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	return fd
}

func TestSeekingInAFolder(t *testing.T) {
	files := namesakes(2000)
	fd := openDir(t, mount(t, files, Options{}).Dir())
	all, err := readEntries(fd, 9999)
	check(t, err)
	equal(t, "entries", len(all), 2002)
	equal(t, "entries listed for one pass", files.listed.Load(), 2000)
	for _, at := range []int{1500, 3, 0, 1999, 700, 701, 1} {
		_, err := unix.Seek(fd, int64(all[at].Off), io.SeekStart)
		check(t, err)
		got, err := readEntries(fd, 1)
		check(t, err)
		equal(t, fmt.Sprint("after ", at), got[0], all[at+1])
	}
	_, err = unix.Seek(fd, 0, io.SeekStart)
	check(t, err)
	again, err := readEntries(fd, 9999)
	check(t, err)
	equal(t, "after a rewind", fmt.Sprint(again), fmt.Sprint(all))
}

func TestEntriesAgreeWithStat(t *testing.T) {
	r := mount(t, folder{"d": {Dir: folder{"d": {Dir: folder{}}, "f": cold(text(513)).entry(), "l": {Link: "f"}}}}, Options{})
	entries, err := readEntries(openDir(t, r.path("d")), 99)
	check(t, err)
	inodes := map[uint64]bool{}
	for _, entry := range entries {
		var stat unix.Stat_t
		check(t, unix.Lstat(r.path("d/"+entry.Name), &stat))
		equal(t, entry.Name+": inode", entry.Ino, stat.Ino)
		equal(t, entry.Name+": type", entry.Mode, stat.Mode&unix.S_IFMT)
		inodes[stat.Ino] = true
	}
	equal(t, "distinct inodes", len(inodes), 5)
	equal(t, "blocks and time", r.shell("stat -c '%b %Y' d/f"), "2 1000000000\n")
}

func TestAFailedListingIsAnError(t *testing.T) {
	files := namesakes(1000)
	files.breakAt.Store(600)
	r := mount(t, files, Options{})
	if got := r.shell("! ls > /dev/null"); !strings.Contains(got, "Input/output error") {
		t.Errorf("ls said %q", got)
	}
	equal(t, "cause", r.attr(".", attrError), "page two: file does not exist")

	fd := openDir(t, r.Dir())
	before, err := readEntries(fd, 9999)
	failsWith(t, "listing", err, unix.EIO)
	files.breakAt.Store(0)
	after, err := readEntries(fd, 9999)
	check(t, err)
	equal(t, "entries, once mended", len(before)+len(after), 1002)
	equal(t, "cause", r.attr(".", attrError), "")
}

func TestAnImpossibleNameIsAnError(t *testing.T) {
	for name, cause := range map[string]string{"a/b": "cannot be a file's name", strings.Repeat("n", maxName+1): "1024 bytes"} {
		r := mount(t, folder{name: cold(nil).entry()}, Options{})
		fd := openDir(t, r.Dir())
		for range 2 {
			_, err := readEntries(fd, 99)
			failsWith(t, "listing", err, unix.EIO)
		}
		if got := r.attr(".", attrError); !strings.Contains(got, cause) {
			t.Errorf("the cause is %q", got)
		}
	}
}

func TestInodesAreBounded(t *testing.T) {
	for _, prune := range []bool{true, false} {
		t.Run(fmt.Sprint("prune=", prune), func(t *testing.T) {
			const limit, count = 2 * sweepEvery, 10 * sweepEvery
			r := mount(t, folder{"d": {Dir: namesakes(count)}, "held": cold(text(99)).entry()}, Options{})
			r.fs.nodes.mu.Lock()
			r.fs.nodes.limit = limit
			if !prune {
				r.fs.nodes.prune = nil
			}
			r.fs.nodes.mu.Unlock()
			got := r.shell("exec 3< held; cd d; ls -l | wc -l; cat m0000000.txt; wc -c <&3")
			equal(t, "output", got, fmt.Sprintf("%d\nm0000000.txt99\n", count+1))
			eventually(t, "inodes are forgotten", func() bool { return r.Stats().Inodes <= limit+sweepEvery })
		})
	}
}

func BenchmarkSmallFiles(b *testing.B) {
	r := mount(b, folder{"d": {Dir: namesakes(1e7), Archive: true}}, Options{})
	buf := make([]byte, 4096)
	for i := 0; b.Loop(); i++ {
		fd, err := unix.Open(r.path("d/"+seriesName(i)), unix.O_RDONLY, 0)
		check(b, err)
		_, err = unix.Read(fd, buf)
		check(b, err)
		check(b, unix.Close(fd))
	}
}

func BenchmarkColdLineCount(b *testing.B) {
	content := text(64 << 20)
	r := mount(b, &series{count: 1e7, file: func(int) tree.Entry { return cold(content).entry() }}, Options{})
	b.SetBytes(int64(len(content)))
	for i := 0; b.Loop(); i++ {
		r.shell("wc -l " + seriesName(i))
	}
}

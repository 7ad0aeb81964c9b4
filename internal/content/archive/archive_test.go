package archive_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/engine"
	. "dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/enginetest"
)

const base = "https://example.org/"

func put(rig *enginetest.Rig, name string, data []byte) *archive.Archive {
	rig.Objects.Set(base+name, data)
	return archive.Open(rig.Engine, name, func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		return rig.Object(ctx, effort, base+name, nil)
	})
}

func lookup(ctx context.Context, dir tree.Dir, path string) (entry tree.Entry, err error) {
	for name := range strings.SplitSeq(path, "/") {
		if entry, err = dir.Lookup(ctx, name); err != nil {
			return entry, err
		}
		dir = entry.Dir
	}
	return entry, nil
}

func readEntry(ctx context.Context, entry tree.Entry) (string, error) {
	file, err := entry.Open(ctx, tree.Wait)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(tree.NewReader(ctx, file, 0, tree.End))
	return string(body), err
}

func read(ctx context.Context, dir tree.Dir, path string) (string, error) {
	entry, err := lookup(ctx, dir, path)
	if err != nil {
		return "", err
	}
	return readEntry(ctx, entry)
}

// snapshot maps each file's path to its content, each link's to "-> target",
// and each empty folder's to "/". It finds by name whatever it lists.
func snapshot(ctx context.Context, dir tree.Dir) (map[string]string, error) {
	all, last := map[string]string{}, ""
	for listed, err := range dir.List(ctx) {
		if err != nil {
			return nil, err
		}
		entry, err := dir.Lookup(ctx, listed.Name)
		if err != nil || entry.Name != listed.Name || entry.Link != listed.Link || listed.Name <= last {
			return nil, fmt.Errorf("listed %q after %q, and found %q: %w", listed.Name, last, entry.Name, err)
		}
		switch last = entry.Name; {
		case entry.Link != "":
			all[last] = "-> " + entry.Link
		case entry.Open != nil:
			all[last], err = readEntry(ctx, entry)
		default:
			var below map[string]string
			if below, err = snapshot(ctx, entry.Dir); len(below) == 0 {
				all[last] = "/"
			}
			for path, content := range below {
				all[last+"/"+path] = content
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func checkTree(t *testing.T, dir tree.Dir, want map[string]string) {
	t.Helper()
	got, err := snapshot(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// formats packs members in each way that an archive can be stored.
func formats(t *testing.T, members ...Member) map[string][]byte {
	plain := Tar(t, members...)
	return map[string][]byte{
		"a.tar": plain, "a.TGZ": Gzip(t, plain), "a.tar.zst": Zstd(t, plain), "misnamed.tar": Gzip(t, plain),
		"a.zip": Zip(t, zip.Deflate, members...), "stored.zip": Zip(t, zip.Store, members...),
	}
}

func TestFolders(t *testing.T) {
	long := strings.Repeat("n", 200)
	members := []Member{
		File("./dot", "1"), File("/abs/deep/er", "2"), File("a//b/./c", "3"), File("empty/", ""), File("./", ""),
		File("twice", "old"), File("./twice", "new"), File(long+"/"+long, "4"), File("caf\xe9", "5"), File("nothing", ""),
		File("../up", "6"), File("a/../../out", "7"), File("x", "file"), File("x/y", "in folder"),
		File("r.jsonl", "real"), File("r.jsonl.gz", Gzip(t, "gz")), File("r.jsonl-", "between"), File("only.ZST", Zstd(t, "zst")),
		File("disguised.txt", Zstd(t, "by content")), File("bzh", "BZh is how this text starts"), File("void.gz", ""),
		File("in.tgz", Gzip(t, Tar(t, File("deeper.zip", Zip(t, zip.Deflate, File("leaf.gz", Gzip(t, "leaf"))))))),
	}
	want := map[string]string{
		"dot": "1", "abs/deep/er": "2", "a/b/c": "3", "empty": "/", "twice": "new", long + "/" + long: "4", "caf\xe9": "5", "nothing": "",
		"..~dir/up": "6", "a/..~dir/..~dir/out": "7", "x~file": "file", "x/y": "in folder",
		"r.jsonl": "real", "r.jsonl~gz": "gz", "r.jsonl-": "between", "only": "zst",
		"disguised.txt": "by content", "bzh": "BZh is how this text starts", "void": "", "in/deeper/leaf": "leaf",
	}
	for name, data := range formats(t, members...) {
		t.Run(name, func(t *testing.T) {
			dir := put(enginetest.New(t), name, data)
			checkTree(t, dir, want)
			for _, missing := range []string{"", ".", "..", "only.ZST", "a/", "/dot", "zzz"} {
				if _, err := dir.Lookup(t.Context(), missing); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("Lookup(%q): %v", missing, err)
				}
			}
		})
	}
	for name, data := range formats(t) {
		checkTree(t, put(enginetest.New(t), name, data), map[string]string{})
	}
}

func TestNamesThatCannotBeShown(t *testing.T) {
	long := strings.Repeat("n", 300)
	data := Zip(t, zip.Store, File(long+"1", "1"), File(long+"2", "2"), File("a\x00b/c", "3"), File("\x00/c", "4"), File(".", "5"))
	got, err := snapshot(t.Context(), put(enginetest.New(t), "a.zip", data))
	if bodies := slices.Sorted(maps.Values(got)); err != nil || strings.Join(bodies, "") != "12345" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestHardLinks(t *testing.T) {
	data := Tar(t,
		File("f", "v1"), HardLink("to1", "./f"), File("f", "v2"), HardLink("to2", "f"), File("f", "v3"),
		HardLink("d/chain", "to1"), File("self", "kept"), HardLink("self", "self"), HardLink("early", "late"), File("late", "l"),
		File("z.gz", Gzip(t, "z")), HardLink("z2.gz", "z.gz"), Symlink("s", "f"), HardLink("s2", "s"), HardLink("out", "../etc/passwd"))
	checkTree(t, put(enginetest.New(t), "a.tar", data), map[string]string{
		"f": "v3", "to1": "v1", "to2": "v2", "d/chain": "v1", "self": "kept", "early": "-> not-in-archive:late", "late": "l",
		"z": "z", "z2": "z", "s": "-> f", "s2": "-> f", "out": "-> not-in-archive:..%2Fetc%2Fpasswd",
	})
}

func TestSymlinks(t *testing.T) {
	members := []Member{File("d/e/f.gz", Gzip(t, "f")), File("x", "x"), File("x/y", "y"), File("not-in-archive:gone", "decoy")}
	want := map[string]string{"d/e/f": "f", "x~file": "x", "x/y": "y", "not-in-archive:gone": "decoy"}
	for _, c := range []struct{ name, target, shown string }{
		{"suffix", "d/e/f.gz", "d/e/f"},
		{"d/e/top", "../..", "../.."},
		{"d/here", ".", "."},
		{"d/sibling", "../d/./e//f.gz", "e/f"},
		{"d/absolute", "/x", "../x"},
		{"chain", "d/e/top/suffix", "d/e/f"},
		{"through", "x/y", "x/y"},
		{"up", "..", "not-in-archive:.."},
		{"passwd", "/etc/passwd", "not-in-archive:%2Fetc%2Fpasswd"},
		{"sneak", "d/e/top/..", "not-in-archive:d%2Fe%2Ftop%2F.."},
		{"view", "@lines=1/../..", "not-in-archive:@lines=1%2F..%2F.."},
		{"shown", "d/e/f", "not-in-archive:d%2Fe%2Ff"},
		{"loop", "loop", "not-in-archive:loop"},
		{"dangling", "gone", "not-in-archive:gone_"},
	} {
		members, want[c.name] = append(members, Symlink(c.name, c.target)), "-> "+c.shown
	}
	for name, data := range formats(t, members...) {
		checkTree(t, put(enginetest.New(t), name, data), want)
	}
}

func TestDamageIsAnError(t *testing.T) {
	body := codectest.Text(1, 5000)
	plain := Tar(t, File("a", body), File("b", body))
	packed := Gzip(t, append(plain, make([]byte, 1<<20)...)) // the checksum lies far past the end marker
	flip := func(data []byte, at int) []byte {
		data = bytes.Clone(data)
		data[at] ^= 1
		return data
	}
	resize := func(data []byte, by int) []byte { // makes the zip directory lie about a size
		field := data[bytes.LastIndex(data, []byte("PK\x01\x02"))+24:]
		binary.LittleEndian.PutUint32(field, uint32(int(binary.LittleEndian.Uint32(field))+by))
		return data
	}
	for name, data := range map[string][]byte{
		"cut-in-member.tar":   plain[:3000],
		"cut-between.tar":     plain[:512+5120],
		"cut-then-packed.tgz": Gzip(t, plain[:512+5120]),
		"cut-trailer.tgz":     packed[:len(packed)-4],
		"checksum.tgz":        flip(packed, len(packed)-6),
		"header.tar":          flip(plain, 512+5120),
		"html.tar.gz":         []byte("<html>Not found</html>"),
		"html.zip":            []byte("<html>Not found</html>"),
		"empty.tar":           {},
		"stored.zip":          flip(Zip(t, zip.Store, File("a", body)), 1000),
		"deflated.zip":        flip(Zip(t, zip.Deflate, File("a", body)), 1000),
		"longer.zip":          resize(Zip(t, zip.Deflate, File("a", body)), -1),
		"shorter.zip":         resize(Zip(t, zip.Store, File("a", body)), +1),
		"large.zip":           resize(Zip(t, zip.Store, File("a", make([]byte, 2<<20))), -1),
		"member.tar":          Tar(t, File("a.zst", "<html>")),
	} {
		got, err := snapshot(t.Context(), put(enginetest.New(t), name, data))
		if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %d members, error %v", name, len(got), err)
		}
	}
}

// A program that knows a member's size never reads past it, so the last bytes
// must not be given out ahead of the verdict.
func TestZipChecksumGuardsTheLastBytes(t *testing.T) {
	for _, size := range []int{5000, 256 << 10, 3 << 20} {
		data := Zip(t, zip.Store, File("a", codectest.Text(1, size)))
		data[size/2] ^= 1
		entry, err := put(enginetest.New(t), "a.zip", data).Lookup(t.Context(), "a")
		if err != nil {
			t.Fatal(err)
		}
		file, err := entry.Open(t.Context(), tree.Wait)
		if err == nil {
			_, err = file.ReadAt(t.Context(), make([]byte, size), 0, tree.Plan{})
		}
		if !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := Tar(t, File("leaf", "x"))
	for range 7 {
		nested = Tar(t, File("in.tar", nested))
	}
	checkTree(t, put(enginetest.New(t), "a.tar", nested), map[string]string{strings.Repeat("in/", 7) + "leaf": "x"})
	for limit, member := range map[string]Member{
		"nested 8":   File("in.tar", nested),
		"4096 bytes": File(strings.Repeat("n", 4097), ""),
		"256 levels": File(strings.Repeat("d/", 256)+"f", ""),
	} {
		_, err := snapshot(t.Context(), put(enginetest.New(t), "a.tar", Tar(t, member)))
		if !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), limit) {
			t.Errorf("%s: %v", limit, err)
		}
	}
}

func TestOnlyWhatIsWantedIsFetched(t *testing.T) {
	var members []Member
	for i := range 8 {
		members = append(members, File(fmt.Sprint(i), codectest.Noise(uint64(i), 3<<20)))
	}
	for name, data := range map[string][]byte{"a.tar": Tar(t, members...), "a.zip": Zip(t, zip.Store, members...)} {
		rig := enginetest.New(t)
		dir := put(rig, name, data)
		entry, err := dir.Lookup(t.Context(), "3")
		if fetched := rig.Objects.Fetched(); err != nil || fetched > 2<<20 {
			t.Errorf("%s: the table took %d bytes, error %v", name, fetched, err)
		}
		before := rig.Objects.Fetched()
		body, err := readEntry(t.Context(), entry)
		if fetched := rig.Objects.Fetched() - before; err != nil || body != members[3].Body || fetched > 3<<20+256<<10 {
			t.Errorf("%s: one member took %d bytes, error %v", name, fetched, err)
		}
	}
}

func TestTableOutlivesRestartAndGivesSizes(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
	data := Gzip(t, Tar(t, File("a", codectest.Text(1, 3<<20))))
	if _, err := put(rig, "a.tgz", data).Lookup(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	rig.Restart()
	dir := archive.Open(rig.Engine, "a.tgz", func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		return rig.Object(ctx, effort, base+"a.tgz", nil)
	})
	before := rig.Objects.Fetched()
	entry, err := dir.Lookup(t.Context(), "a")
	if err != nil {
		t.Fatal(err)
	}
	file, err := entry.Open(t.Context(), tree.Instant)
	if err != nil {
		t.Fatal(err)
	}
	size, err := tree.SizeOf(t.Context(), file, tree.Instant)
	if fetched := rig.Objects.Fetched() - before; err != nil || size != 3<<20 || fetched > 0 || !file.Info().ModTime.Equal(ModTime) {
		t.Errorf("size %d, error %v, after fetching %d; %+v", size, err, fetched, file.Info())
	}
}

func TestReplacedArchive(t *testing.T) {
	rig := enginetest.New(t)
	filler := File("filler", codectest.Noise(1, 2<<20))
	root := put(rig, "a.tar", Tar(t, filler, File("d/f", strings.Repeat("old", 1<<20)), File("gone/f", "x")))
	entry, err := lookup(t.Context(), root, "d/f")
	gone, goneErr := root.Lookup(t.Context(), "gone")
	if err != nil || goneErr != nil {
		t.Fatal(err, goneErr)
	}
	rig.Objects.Set(base+"a.tar", Tar(t, File("d/f", "new"), filler))
	if _, err := readEntry(t.Context(), entry); !errors.Is(err, fault.ErrChanged) {
		t.Fatalf("reading the old version: %v", err)
	}
	if body, err := readEntry(t.Context(), entry); err != nil || body != "new" {
		t.Errorf("opened again: %.20q, %v", body, err)
	}
	if _, err := snapshot(t.Context(), gone.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a folder that is gone lists with error %v", err)
	}
}

// The table must not depend on whether it was sorted in memory or on disk.
func TestManyMembersInLittleMemory(t *testing.T) {
	const count = 20_000
	members := make([]Member, count)
	for i := range members {
		number := i * 7919 % count
		members[i] = File(fmt.Sprintf("all/%05d.txt", number), fmt.Sprint(number))
	}
	members = append(members, HardLink("hard", "all/00007.txt"), File("all/00007.txt", "again"), Symlink("soft", "all/19999.txt"))
	root := put(enginetest.New(t, func(o *engine.Options) { o.Memory = 32 << 20 }), "a.tar", Tar(t, members...))
	all, err := root.Lookup(t.Context(), "all")
	if err != nil {
		t.Fatal(err)
	}
	seen := 0
	for entry, err := range all.Dir.List(t.Context()) {
		if err != nil || entry.Name != fmt.Sprintf("%05d.txt", seen) {
			t.Fatalf("entry %d is %q, %v", seen, entry.Name, err)
		}
		seen++
	}
	for path, want := range map[string]string{"hard": "7", "all/00007.txt": "again", "all/12345.txt": "12345"} {
		if got, err := read(t.Context(), root, path); err != nil || got != want || seen != count {
			t.Errorf("%s is %q, %v, among %d", path, got, err, seen)
		}
	}
}

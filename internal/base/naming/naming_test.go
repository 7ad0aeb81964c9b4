package naming

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		stored, wanted string
		kind           Kind
	}{
		{"x.jsonl", "x.jsonl", Plain},
		{"x.jsonl.zstd", "x.jsonl", Compressed},
		{"X.CSV.GZ", "X.CSV", Compressed},
		{"a.json.gz.dedup.jsonl.zst", "a.json.gz.dedup.jsonl", Compressed},
		{"x.gz.gz", "x.gz", Compressed},
		{"x.zip.gz", "x.zip", Compressed},
		{"mail.Tar.Bz2", "mail", CompressedTar},
		{"mail.tgz", "mail", CompressedTar},
		{"a.tar.tar", "a.tar", Tar},
		{"a.zip", "a", Zip},
		{"a.gz/", "a.gz", Directory},
		{"n.txt.Z", "n.txt", Compressed},
		{"n.z", "n.z", Plain},
		{"a.tar.lzma", "a", CompressedTar},
		{"a.jsonl.br", "a.jsonl", Compressed},
		{"train.br", "train.br", Plain},
		{".gz", ".gz", Plain},
		{"1.", "1.", Plain},
		{"", "", Plain},
	} {
		if wanted, kind := Split(c.stored); wanted != c.wanted || kind != c.kind {
			t.Errorf("Split(%q) = %q, %d; want %q, %d", c.stored, wanted, kind, c.wanted, c.kind)
		}
	}
}

func TestShownNames(t *testing.T) {
	want := map[string]string{
		"x.jsonl": "x.jsonl", "x.jsonl.gz": "x.jsonl~gz", "x.jsonl.zst": "x.jsonl~zst",
		"y.gz": "y", "y.zst": "y~zst", "y.gz.gz": "y.gz",
		"x": "x~file", "x/": "x",
		"mail/": "mail", "mail.tar.gz": "mail~tar.gz",
		"up.GZ": "up", "up.gz": "up~gz",
		".gz": ".gz", "..gz": ".~gz", "/": "~dir", "./": ".~dir", "../": "..~dir", "..": "..~file",
	}
	folder := Sorted(slices.Sorted(maps.Keys(want)))
	for stored, shown := range want {
		if got := folder.Show(stored); got != shown {
			t.Errorf("Show(%q) = %q, want %q", stored, got, shown)
		}
	}
	for _, shown := range []string{"x.jsonl.gz", "y~gz", "mail~dir", "x~dir", "", ".."} {
		if stored, ok := folder.Find(shown); ok {
			t.Errorf("Find(%q) = %q, want nothing", shown, stored)
		}
	}
}

// checkDistinct holds Show and Find to being inverses over showable names.
func checkDistinct(t *testing.T, names []string) {
	t.Helper()
	folder := Sorted(slices.Compact(slices.Sorted(slices.Values(names))))
	decodedFrom := map[string]string{}
	for _, stored := range names {
		if name, ok := folder.Decoded(stored); ok {
			if other, taken := folder.Find(name); taken || !Showable(name) || cmp.Or(decodedFrom[name], stored) != stored {
				t.Fatalf("among %q, %q is decoded as %q, which is also %q", names, stored, name, other+decodedFrom[name])
			}
			decodedFrom[name] = stored
		}
		shown := folder.Show(stored)
		if back, ok := folder.Find(shown); !Showable(shown) || !ok || back != stored {
			t.Fatalf("among %q, %q is shown as %q, which finds %q, %v", names, stored, shown, back, ok)
		}
	}
}

func TestNamesNeverMergeOrVanish(t *testing.T) {
	pieces := []string{"x", ".", ".gz", ".GZ", ".tar", ".zip", ".lz", ".Z", "~lz", "~gz", "~dir", "~file", "\x00", "/", strings.Repeat("é", 126)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var names []string
		for range 60 {
			name := ""
			for range random.IntN(4) {
				name += pieces[random.IntN(len(pieces))]
			}
			names = append(names, name)
		}
		// Real entries that take the very names made up for the others.
		for range 2 {
			slices.Sort(names)
			folder := Sorted(slices.Clone(names))
			for _, stored := range names[:30] {
				names = append(names, folder.Show(stored))
			}
		}
		checkDistinct(t, names)
	}
}

func TestIgnoredNamesAndVolumes(t *testing.T) {
	for name, want := range map[string]bool{
		".DS_Store": true, "._a.csv": true, "__MACOSX": true, "_SUCCESS": true, "_committed_123": true, "Thumbs.db": true, "d_$folder$": true,
		"_sent_mail": false, "__init__.py": false, "..~dir": false, "a.csv": false,
	} {
		if Ignored(name) != want {
			t.Errorf("Ignored(%q) is not %t", name, want)
		}
	}
	for name, want := range map[string]string{
		"d.tar.gz.00": "d.tar.gz", "d.zip.001": "d.zip", "d.tar.part-aa": "d.tar", "d.jsonl.zst.ab": "d.jsonl.zst", "d.tgz_part_03": "d.tgz",
		"d.tar.gz.1": "d.tar.gz", "d.tar.1": "", "d.tar.2021": "", "d.tar.0012": "d.tar", "d.gz.20240101": "", "d.tar.gz.md5": "", "d.tar.xz": "", "train.txt.00": "", "quiz.00": "",
	} {
		if whole, ok := Volume(name); ok != (want != "") || ok && whole != want {
			t.Errorf("Volume(%q) = %q, %t", name, whole, ok)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("x\nx/\nx.gz\nx~gz\nx~dir.zst\n..")
	f.Fuzz(func(t *testing.T, list string) { checkDistinct(t, strings.Split(list, "\n")) })
}

package members

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	. "dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/enginetest"
)

func open(rig *enginetest.Rig, name string) *archive.Archive {
	return archive.Open(rig.Engine, name, func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		return rig.Object(ctx, effort, "https://example.org/"+name, nil)
	})
}

func put(rig *enginetest.Rig, name string, data []byte) *archive.Archive {
	rig.Objects.Set("https://example.org/"+name, data)
	return open(rig, name)
}

func read(ctx context.Context, opener tree.Opener, off, end int64) (string, error) {
	file, err := opener(ctx, tree.Wait)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(tree.NewReader(ctx, file, off, end))
	return string(text), err
}

func TestRecords(t *testing.T) {
	members := []Member{
		File("./m/", ""), File("./m/1.a.txt", "caf\xc3\xa9\xff \"q\"\\\r\n\x00\u2028\xe6\x97"), File("./m/.hidden", "h"), File("./m/__x", "u"),
		Symlink("./m/link", "1.a.txt"), File("__MACOSX/it's", Gzip(t, "packed")), File("./m/1.a.txt", ""),
	}
	const text = `"café \"q\"\\\r\n\u0000\u2028"`
	for _, c := range []struct {
		options RecordOptions
		want    string
	}{
		{RecordOptions{}, `{"text": ` + text + `}|{"text": "packed"}|{"text": ""}|`},
		{
			RecordOptions{Meta: []MetaKey{{"file", Path}, {"id", Stem}}, PythonStr: true},
			`{"text": ` + text + `, "meta": "{'file': './m/1.a.txt', 'id': '1'}"}|` +
				`{"text": "packed", "meta": "{'file': \"__MACOSX/it's\", 'id': \"it's\"}"}|` +
				`{"text": "", "meta": "{'file': './m/1.a.txt', 'id': '1'}"}|`,
		},
		{
			RecordOptions{Selection: Selection{Glob: "m/[._]*", Hidden: true}, TextField: "body", MetaField: "about", Meta: []MetaKey{{"n", Base}}},
			`{"body": "h", "about": {"n": ".hidden"}}|{"body": "u", "about": {"n": "__x"}}|`,
		},
		{RecordOptions{Selection: Selection{Glob: "it*"}}, `{"text": "packed"}|`},
	} {
		rig := enginetest.New(t)
		for name, data := range map[string][]byte{"a.tar.gz": Gzip(t, Tar(t, members...)), "a.zip": Zip(t, zip.Deflate, members...)} {
			got, err := read(t.Context(), Records(rig.Engine, put(rig, name, data), c.options), 0, tree.End)
			if got = strings.ReplaceAll(got, "\n", "|"); err != nil || got != c.want || c.options.Validate() != nil {
				t.Errorf("%s with %+v:\n got %s, %v\nwant %s", name, c.options, got, err, c.want)
			}
		}
	}
}

func TestValidate(t *testing.T) {
	for _, options := range []RecordOptions{
		{Selection: Selection{Glob: "[a-]"}},
		{Meta: []MetaKey{{"a", "size"}}},
		{Meta: []MetaKey{{"a", Path}, {"a", Stem}}},
		{MetaField: "text", Meta: []MetaKey{{"a", Path}}},
	} {
		if options.Validate() == nil {
			t.Errorf("%+v is accepted", options)
		}
	}
}

func TestConcat(t *testing.T) {
	rig := enginetest.New(t)
	a := put(rig, "a.tar", Tar(t,
		File("2.csv.zst", Zstd(t, "h\n1")), HardLink("same.csv", "2.csv.zst"), File("._2.csv", "junk"),
		File("empty.csv", ""), File("1.csv", Gzip(t, "\uFEFFh\r\n2\n")), File("1.csv", "h\n3")))
	for header, want := range map[rows.Header]string{rows.NoHeader: "h\n1\nh\r\n2\nh\n3", rows.WithHeader: "h\n1\n2\n3"} {
		options := ConcatOptions{JoinOptions: rows.JoinOptions{Header: header}}
		if got, err := read(t.Context(), Concat(rig.Engine, a, options), 0, tree.End); err != nil || got != want {
			t.Errorf("header %v: %q, %v", header, got, err)
		}
	}
}

func TestTrace(t *testing.T) {
	rig := enginetest.New(t)
	a := put(rig, "a.tar", Tar(t, File("none", ""), File("a", "h\n1"), File("b", "h\n"), File("c.gz", Gzip(t, "h\n2\n3\n"))))
	for header, want := range map[rows.Header]string{rows.NoHeader: `member "c.gz": line 1`, rows.WithHeader: `member "c.gz": line 3`} {
		file, err := Concat(rig.Engine, a, ConcatOptions{JoinOptions: rows.JoinOptions{Header: header}})(t.Context(), tree.Wait)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := file.Trace(t.Context(), 3); err != nil || got.String() != "https://example.org/a.tar: "+want {
			t.Errorf("header %v: line 4 is from %s", header, got)
		}
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	rig := enginetest.New(t)
	whole := Tar(t, File("a", "1\n"), File("b.zst", Zstd(t, "2\n")[:12]))
	packed := Gzip(t, Tar(t, File("a", "1\n")))
	for _, c := range []struct {
		name, glob, want string
		data             []byte
	}{
		{"member.tar", "", `member "b.zst"`, whole},
		{"cut.tar", "", "cut short", whole[:1100]},
		{"trailer.tgz", "", "trailer.tgz", packed[:len(packed)-4]},
		{"glob.tgz", "*.txt", `no member matches "*.txt"`, packed},
	} {
		a, chosen := put(rig, c.name, c.data), Selection{Glob: c.glob}
		for _, opener := range []tree.Opener{Records(rig.Engine, a, RecordOptions{Selection: chosen}), Concat(rig.Engine, a, ConcatOptions{Selection: chosen})} {
			_, err := read(t.Context(), opener, 0, tree.End)
			if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, fault.ErrCorrupt) != (c.glob == "") {
				t.Errorf("%s: %v", c.name, err)
			}
		}
	}
}

func TestRandomReadsEqualTheModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var members []Member
	var bodies []string
	for i := range 60 {
		size := random.IntN(3000)
		if i%20 == 5 { // several chunks, with characters across their ends
			size = 400_000
		}
		body := strings.Repeat("日本\n語\xff😀", size/15) + fmt.Sprintln(i)
		member := File(fmt.Sprint(i), body)
		if i%2 == 0 || i == 25 {
			member.Body = string(Zstd(t, body))
		}
		members, bodies = append(members, member), append(bodies, body)
	}
	var records strings.Builder
	for _, body := range bodies {
		text, _ := json.Marshal(strings.ToValidUTF8(body, ""))
		fmt.Fprintf(&records, "{\"text\": %s}\n", text)
	}
	for name, data := range map[string][]byte{"a.tgz": Gzip(t, Tar(t, members...)), "a.zip": Zip(t, zip.Deflate, members...)} {
		rig := enginetest.New(t, func(o *engine.Options) { o.Spacing, o.CacheSize = 20_000, 0 })
		put(rig, name, data)
		for want, opener := range map[string]func() tree.Opener{
			records.String():         func() tree.Opener { return Records(rig.Engine, open(rig, name), RecordOptions{}) },
			strings.Join(bodies, ""): func() tree.Opener { return Concat(rig.Engine, open(rig, name), ConcatOptions{}) },
		} {
			if got, err := read(t.Context(), opener(), 0, tree.End); err != nil || got != want {
				t.Fatalf("%s: %d bytes, want %d; error %v", name, len(got), len(want), err)
			}
			for range 12 {
				rig.Restart()
				off := random.IntN(len(want))
				end := min(off+random.IntN(200_000), len(want))
				if got, err := read(t.Context(), opener(), int64(off), int64(end)); err != nil || got != want[off:end] {
					t.Fatalf("%s: wrong bytes from %d to %d; error %v", name, off, end, err)
				}
			}
		}
	}
}

func TestHeadAndSeekFetchLittle(t *testing.T) {
	var small []Member
	for i := range 3000 {
		small = append(small, File(fmt.Sprint(i), codectest.Noise(uint64(i), 8000)))
	}
	rig := enginetest.New(t)
	head, err := read(t.Context(), Records(rig.Engine, put(rig, "a.tgz", Gzip(t, Tar(t, small...))), RecordOptions{}), 0, 100)
	if fetched := rig.Objects.Fetched(); err != nil || len(head) != 100 || fetched > 4<<20 {
		t.Errorf("the head of a cold archive took %d bytes, error %v", fetched, err)
	}

	text := codectest.Text(1, 24<<20)
	data := Tar(t, File("big.jsonl.zst", Zstd(t, text)))
	rig = enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
	if _, err := read(t.Context(), Concat(rig.Engine, put(rig, "a.tar", data), ConcatOptions{}), 24<<20-1, tree.End); err != nil {
		t.Fatal(err)
	}
	rig.Restart()
	before := rig.Objects.Fetched()
	got, err := read(t.Context(), Concat(rig.Engine, open(rig, "a.tar"), ConcatOptions{}), 22<<20, 22<<20+100)
	if fetched := rig.Objects.Fetched() - before; err != nil || got != string(text[22<<20:][:100]) || fetched > int64(len(data))/2 {
		t.Errorf("a seek in one large member took %d of %d bytes, error %v", fetched, len(data), err)
	}
}

func TestSmallZipMembersAreChecked(t *testing.T) {
	const text = "a line that is stored as it is\n"
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		rig := enginetest.New(t)
		whole := Zip(t, method, File("a.txt", text), File("b.txt", Gzip(t, text)))
		got, err := read(t.Context(), Concat(rig.Engine, put(rig, "whole.zip", whole), ConcatOptions{}), 0, tree.End)
		if err != nil || got != text+text {
			t.Errorf("method %d: got %q, %v", method, got, err)
		}

		checksum := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(text)))
		damaged := bytes.ReplaceAll(whole, checksum, []byte("oops"))
		got, err = read(t.Context(), Concat(rig.Engine, put(rig, "damaged.zip", damaged), ConcatOptions{}), 0, tree.End)
		if !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("method %d with a wrong checksum: got %q, %v", method, got, err)
		}
	}
}

func TestAnOutageEndsTheOpeningOfASmallZipMember(t *testing.T) {
	rig := enginetest.New(t)
	data := Zip(t, zip.Store, File("a.bin", codectest.Noise(1, 4<<20)), File("b.txt", "a line\n"), File("c.bin", codectest.Noise(2, 4<<20)))
	contents, err := put(rig, "a.zip", data).Pin(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	for m, err := range contents.Files(t.Context(), 0) {
		if err != nil {
			t.Fatal(err)
		}
		if m.Path != "b.txt" {
			continue
		}
		rig.Objects.OnOpen(func(context.Context, string, int64) error { return fault.ErrUnavailable })
		if _, err := m.Open(t.Context()); !errors.Is(err, fault.ErrUnavailable) {
			t.Errorf("got %v, so reading the member would wait for the store again", err)
		}
	}
}

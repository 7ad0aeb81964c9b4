package lock

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"dsfs/internal/base/fault"
)

var (
	exampleHeader  = Header{Kind: Manifest, Source: "/d/m.yaml", Under: "a/b", Manifests: map[string]string{"/d/m.yaml": "version: 1\n\nfiles: \n\t\"x\"\n"}}
	exampleObjects = []Object{
		{URL: "/d/tab\tand\nbreak\xff", Size: 0, Store: "file", Version: "1-2-3", ModTime: time.Unix(1e9, 5).UTC()},
		{URL: "hf://datasets/o/n/a.gz", Size: 7, Store: "hf", Version: "aa", Revision: "c0ffee"},
		{URL: "hf://datasets/o/n/b.gz", Size: 8, Store: "hf", Version: "bb", Revision: "c0ffee"},
		{URL: "https://host/é", Size: 9, Store: "http", Version: `||"x:y"`},
	}
)

func written(t testing.TB, header Header, objects []Object) string {
	var out bytes.Buffer
	w := NewWriter(&out, header)
	for _, o := range objects {
		w.Add(o)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func readAll(in io.Reader) (header Header, objects []Object, err error) {
	header, err = Read(in, func(o Object) error {
		objects = append(objects, o)
		return nil
	})
	return header, objects, err
}

// Users keep their locks, so this text must stay readable.
const firstVersion = "dsfs-lock\t1\nurl\tgs://b/d/\ngs://b/d/a.gz\t5\tgs:17\t2024-04-05T19:34:38Z\n" +
	"end\t99d7a8a3264c9f9e668c27013b1193851d4a1b999749e7db274190e0f026f940\n"

func TestTheFormatStays(t *testing.T) {
	header := Header{Kind: URL, Source: "gs://b/d/"}
	object := Object{URL: "gs://b/d/a.gz", Size: 5, Store: "gs", Version: "17", ModTime: time.Date(2024, 4, 5, 19, 34, 38, 0, time.UTC)}
	if got := written(t, header, []Object{object}); got != firstVersion {
		t.Errorf("wrote %q", got)
	}
}

func TestALockSurvivesEditors(t *testing.T) {
	text := written(t, exampleHeader, exampleObjects)
	if strings.Count(text, "c0ffee") != 1 {
		t.Errorf("the commit is repeated:\n%s", text)
	}
	for name, saved := range map[string]string{
		"as written":      text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":             "\ufeff" + text,
		"blank lines":     "\n" + strings.ReplaceAll(text, "\n", "\n\n"),
		"trailing spaces": strings.ReplaceAll(text, "\n", " \n"),
		"no last LF":      strings.TrimSuffix(text, "\n"),
	} {
		header, objects, err := readAll(strings.NewReader(saved))
		if diff := cmp.Diff(exampleHeader, header) + cmp.Diff(exampleObjects, objects); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAnyDamageIsAnError(t *testing.T) {
	text := written(t, exampleHeader, exampleObjects)
	for i := len("dsfs-lock\t1\n"); i < len(text)-1; i++ {
		flipped := []byte(text)
		flipped[i] ^= 1
		for _, damaged := range []string{text[:i], text[:i] + text[i+1:], string(flipped)} {
			if _, _, err := readAll(strings.NewReader(damaged)); !errors.Is(err, fault.ErrCorrupt) {
				t.Fatalf("got %v for:\n%s", err, damaged)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	text := written(t, exampleHeader, exampleObjects)
	for saved, want := range map[string]string{
		"":                         "empty",
		"[[package]]\n":            "not a lock",
		"dsfs-lock\t2\nanything\n": "newer release",
		"\xff\xfed\x00s\x00":       "UTF-16",
		"dsfs-lock\t1\rurl\t/d/\r": "CR alone",
		text + text:                "more after its end",
	} {
		if _, _, err := readAll(strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", saved, err, want)
		}
	}
	failing := io.MultiReader(strings.NewReader(text[:len(text)-9]), iotest.ErrReader(fault.ErrUnavailable))
	if _, _, err := readAll(failing); !errors.Is(err, fault.ErrUnavailable) {
		t.Errorf("a failure to read gave %v", err)
	}
}

func TestSecretsAreLeftOut(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:pass@host/a?X-Amz-Signature=s&versionId=3": "https://host/a?versionId=3",
		"https://host/a?token=t":                               "https://host/a",
		"gs://bucket/what?":                                    "gs://bucket/what?",
	} {
		if got := Public(url); got != want {
			t.Errorf("Public(%q) = %q", url, got)
		}
	}
	const text = "base: https://me:pass@host/\na: [a?key=1, b?key=12]\nequals: https://site/?q=1\n"
	secrets := Secrets{}
	secrets.Note("https://me:pass@host/a?key=1", text)
	secrets.Note("https://me:pass@host/b?key=12", text)
	if got, err := secrets.Remove(text); got != "base: https://host/\na: [a, b]\nequals: https://site/?q=1\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := secrets.Remove("a: b\n# https://old/a?sv=1&sig=2\n"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a signature in a comment gave %v", err)
	}
}

func TestSecretsThatCannotBeTakenOutAreRefused(t *testing.T) {
	for _, text := range []string{
		`"{n=1..2}": "https://host/{n}?key=s3cret&part={n}"`,
		`a: "https://host/1?key=s3cret\u0026part=1"`,
		`# was https://host/a?access_token=s3cret`,
		`a: https://host/a#access_token=s3cret`,
		`a: {command: [curl, -H, "Authorization: Bearer s3cret", "https://host/a"]}`,
		`a: {command: [psql, "postgres://me:s3cret@db/events"]}`,
	} {
		secrets := Secrets{}
		secrets.Note("https://host/1?key=s3cret&part=1", text)
		if got, err := secrets.Remove(text); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %q, %v", got, err)
		}
	}
	const harmless = `a: {command: [sh, -c, 'curl -H "Authorization: Bearer $TOKEN" "https://host/a?token=$TOKEN"'], url: "hf://datasets/a/b@main/"}`
	if got, err := (Secrets{}).Remove(harmless); got != harmless {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(written(f, exampleHeader, exampleObjects), "name")
	f.Fuzz(func(t *testing.T, text, name string) {
		_, _, _ = readAll(strings.NewReader(text))
		// Whatever is written is read back.
		header := Header{Kind: Pattern, Source: name, Base: name, Manifests: map[string]string{name: text}}
		objects := []Object{{URL: "/" + name, Store: "file", Version: "v" + text, Revision: "r" + name}}
		gotHeader, got, err := readAll(strings.NewReader(written(t, header, objects)))
		if diff := cmp.Diff(header, gotHeader) + cmp.Diff(objects, got); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}

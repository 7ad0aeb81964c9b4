package manifest

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestLocate(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	bucket := PlaceOf("gs://bucket/a[1]/b/m.yaml")
	for _, c := range []struct {
		place     Place
		ref, want string // want is empty for a refusal
	}{
		{here, "x.gz", "/data/x.gz"},
		{here, "../up/", "/up/"},
		{here, "~/x", "/home/user/x"},
		{here, "file:///a%20b", "/a b"},
		{here, "*.gz", "/data/ and a pattern"},
		{here, "GS://bucket", "gs://bucket/"},
		{here, "gs://bucket/a?b#c", "gs://bucket/ and a pattern"},
		{here, "hf://datasets/org/name@v1", "hf://datasets/org/name@v1/"},
		{here, "http://[::1]:80/x[1].gz?a=*&b={c,d}#top", "http://[::1]:80/x[1].gz?a=*&b={c,d}"},
		{here, "https://host/a/{0..9}.gz?k=v", "https://host/a/?k=v and a pattern"},
		{here, "https://host/get?n={0..9}", ""},
		{here, "https://host{0..9}/x", ""},
		{here, "https://host/100%", ""},
		{here, "gs://", ""},
		{there, "./x.gz?k=v", "https://host/a/x.gz?k=v"},
		{there, "../b/", "https://host/b/"},
		{there, "../../x", ""},
		{there, "b/%2e%2e/x", ""},
		{there, "//elsewhere/x", ""},
		{bucket, "../x", "gs://bucket/a[1]/x"},
		{bucket, ".", "gs://bucket/a[1]/b/"},
		{bucket, "gs://bucket/a/../../x", ""},
	} {
		location, err := c.place.Locate(c.ref)
		got := location.URL + location.Query
		if location.Branches != nil {
			got += " and a pattern"
		}
		if (err != nil) != (c.want == "") || err == nil && got != c.want {
			t.Errorf("%s in %s is %q, %v; want %q", c.ref, c.place.Folder, got, err, c.want)
		}
	}
}

func urls(text string, place Place) (all []string, err error) {
	for url, err := range URLs(strings.NewReader(text), place) {
		if err != nil {
			return all, err
		}
		all = append(all, url)
	}
	return all, nil
}

func TestURLLists(t *testing.T) {
	const clean = "b/é,*.gz\ngs://bucket/a.gz\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, utf16, "\uFEFFb/é,*.gz\r\ngs://bucket/a.gz", "b/é,*.gz\rgs://bucket/a.gz\r",
		"# shards\n\n  b/é,*.gz \t\n\"gs://bucket/a.gz\"\n \n",
	} {
		if got, err := urls(text, there); err != nil || !slices.Equal(got, []string{"https://host/a/b/é,*.gz", "gs://bucket/a.gz"}) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"a\n/data/x":                  "line 2: " + errLocal.Error(),
		"a\n\n<!DOCTYPE html>":        "line 3: this is a web page",
		"a\t12":                       "line 1: a line holds one URL",
		"a/":                          "line 1: a list names objects",
		strings.Repeat("a", MaxURL+1): "line 1: limit exceeded",
	} {
		if _, err := urls(text, there); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q gives %v, want %s", text, err, want)
		}
	}
}

// FuzzURLs holds a remote list to naming nothing local.
func FuzzURLs(f *testing.F) {
	f.Add("a\r\n../b\n\"gs://c/d\"\nfile:///e")
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := urls(text, there)
		for _, url := range all {
			if scheme, _ := splitScheme(url); scheme == "" || scheme == "file" {
				t.Fatalf("%q names %q", text, url)
			}
		}
	})
}

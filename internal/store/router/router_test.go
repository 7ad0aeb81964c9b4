package router_test

import (
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store/router"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

func TestMirrorKeys(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	storetest.Setenv(t, "STORAGE_EMULATOR_HOST=127.0.0.1:1", "HOME=/home/me")
	plain := connect(t, router.Config{})
	s := connect(t, router.Config{Mirrors: []string{
		"gs://b/long/=copy", "gs://b/=https://old/", "gs://b/=https://m/b/", "gs://b/y=1/=~/y=2/", "gs://b/part-=/parts/p",
		"https://a=https://m", "HTTPS://web/ = gs://c/", "https://signed/=https://m/?own=1", "https://m/=https://m/again/",
		"https://one/get?id=1=/one", "hf://datasets/o/n=file:///hub/",
	}})
	for url, want := range map[string]string{
		"gs://b/x y%?":            "https://m/b/x%20y%25%3F",
		"GS://b/long/x y":         here + "/copy/x y",
		"gs://b/y=1/x":            "/home/me/y=2/x",
		"gs://b/part-7":           "/parts/p7",
		"gs://bb/x":               "gs://bb/x",
		"https://a/x%2Fy?id=3":    "https://m/x%2Fy?id=3",
		"https://a.other/x":       "https://a.other/x",
		"https://web/x%20y?sig=1": "gs://c/x y",
		"https://signed/x?id=3&X-Amz-Signature=abc": "https://m/x?own=1&id=3",
		"https://one/get?id=1":                      "/one",
		"https://one/get?id=12":                     "https://one/get?id=12",
		"hf://datasets/o/n/x":                       "/hub/x",
	} {
		if got := s.Key(url); got != plain.Key(want) {
			t.Errorf("%s has key %s, want that of %s", url, got, want)
		}
	}
	storetest.WantStatError(t, s, "gs://b/long/../x", nil, "out of the mirror")
}

func TestMirrorIsAppliedOnce(t *testing.T) {
	server, f := webtest.New(t), newFolder(t)
	server.Set("copy/x y", []byte("web"))
	server.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("X-To") == "" || r.Header.Get("X-From") != "" || r.URL.RawQuery != "" {
			t.Errorf("the mirror saw %v %v", r.URL, r.Header)
		}
		return false
	})
	f.Set("a/x y", []byte("local"))
	s := connect(t, router.Config{
		Mirrors: []string{server.URL + "/from/=" + server.URL + "/copy/", server.URL + "/copy/=" + f.root},
		Headers: []string{server.URL + "/from/=X-From: 1", server.URL + "/copy/=X-To: 1"},
	})
	storetest.WantObject(t, s, server.URL+"/from/x%20y?X-Amz-Signature=abc", []byte("web"))
	entries, err := storetest.List(t, s, server.URL+"/copy/a/")
	if err != nil {
		t.Fatal(err)
	}
	storetest.WantRange(t, s, entries["x y"].Object, []byte("local"), 0, 5)
}

func TestMistakes(t *testing.T) {
	for phrase, config := range map[string]router.Config{
		"FROM=TO":           {Mirrors: []string{"gs://b/"}},
		"start of a URL":    {Mirrors: []string{"bucket=https://me:SECRET@m/"}},
		"must each be":      {Mirrors: []string{"gs://b/=ftp://m/"}},
		"--header number 1": {Headers: []string{"Authorization: SECRET"}},
		"--s3-endpoint":     {S3Endpoint: "minio:9000"},
		"negative":          {Connections: -1},
	} {
		_, err := router.New(config)
		if storetest.WantError(t, err, nil, phrase); err != nil && strings.Contains(err.Error(), "SECRET") {
			t.Error(err)
		}
	}
	storetest.WantStatError(t, connect(t, router.Config{}), "gcs://b/x", fault.ErrUnsupported, "gcs://b/x", "gs://")
}

func TestErrorsAreSafeToPrint(t *testing.T) {
	server := webtest.New(t)
	s := connect(t, router.Config{Outage: time.Millisecond})
	url := strings.Replace(server.URL, "//", "//me:SECRET@", 1) + "/x?key=SECRET"
	_, missing := s.Stat(t.Context(), url)
	storetest.WantError(t, missing, fs.ErrNotExist, server.URL+"/x", "404")
	server.Down()
	_, down := s.Stat(t.Context(), url)
	_, malformed := s.Stat(t.Context(), strings.Replace(url, "/x", "/%x", 1))
	_, escape := s.Stat(t.Context(), t.TempDir()+"/\x1b[2J")
	_, login := s.Stat(t.Context(), "gs://KEY:SECRET@b/x")
	for _, err := range []error{missing, down, malformed, escape, login} {
		if err == nil || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%q", err)
		}
	}
}

func FuzzMirror(f *testing.F) {
	f.Add("gs://b", "/a/x")
	f.Add("https://a/x", "@other/?a=b")
	f.Fuzz(func(t *testing.T, from, rest string) {
		s, err := router.New(router.Config{Mirrors: []string{from + "=http://me:pw@mirror"}})
		if err != nil || strings.Contains(from, "=") || strings.HasPrefix(strings.ToLower(from+rest), "s3") {
			return
		}
		if key := s.Key(from + rest); strings.HasPrefix(key, "http://mirror") && !strings.HasPrefix(key, "http://mirror/") && !strings.Contains(strings.ToLower(from+rest), "mirror") {
			t.Errorf("%q leads to %q", from+rest, key)
		}
	})
}

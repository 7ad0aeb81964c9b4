package web

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

var indexPages = map[string]string{
	"nginx": `<html><head><title>Index of /my data/</title></head><body><pre><a href="../">../</a>
<a href="sub/">sub/</a>   01-Jan-2024 00:00   -
<a href="a%20%26%20b.gz">a &amp; b..&gt;</a>   01-Jan-2024 00:00   12M
<a href="c%3Ad.zst">c:d.zst</a></pre></body></html>`,
	"Apache": `<TITLE>Index of /my data</TITLE><A HREF="?C=N;O=D">Name</A><a href="/">Parent Directory</a>
<a href="sub/"><img src="/icons/folder.gif"></a><a href="sub/">sub/</a><a href="a%20&amp;%20b.gz">a</a><a href="./c:d.zst">c</a>`,
	"by hand": "\ufeff<a name=top><a href='http://host/my%20data/sub/deep/x.gz'>x</a>\r\n<a href=' a & b.gz#top '>a</a><a href=/my%20data/c:d.zst />c" +
		`<a href="http://other/my%20data/x.gz"></a><a href="../my%20database/x.gz"></a><a href="%2e%2e/x.gz"></a><a href="mailto:me@host"></a>
<a href="x.gz?delete"></a><!-- <a href="old.gz"> --><script>'<a href="js.gz">'</script>`,
	"with a base": `<base href="/"><a href="top.gz"></a><a href="my data/sub/"></a><a href="my data/a & b.gz"></a><a href="my data/c:d.zst"></a>`,
}

var indexedFolder = &url.URL{Scheme: "http", Host: "host", Path: "/my data/"}

func entryNames(entries []store.Entry) string {
	var names []string
	for _, entry := range entries {
		if entry.Folder {
			entry.Name += "/"
		}
		names = append(names, entry.Name)
	}
	return strings.Join(names, "|")
}

func TestOnlyLinksBeneathTheFolderCount(t *testing.T) {
	for server, text := range indexPages {
		page, err := parseIndexPage(strings.NewReader(text), indexedFolder)
		if got := entryNames(page.entries); err != nil || got != "sub/|a & b.gz|c:d.zst" {
			t.Errorf("%s: got %q, %v", server, got, err)
		}
	}
}

func TestAPageThatMayLeaveFilesOutIsRefused(t *testing.T) {
	const (
		title = "<title>Index of /my data/</title>"
		file  = `<a href="a.gz">a.gz</a>`
	)
	for _, c := range []struct{ name, text, doubt string }{
		{"nginx", indexPages["nginx"], ""},
		{"Apache", indexPages["Apache"], ""},
		{"Go", "<!doctype html>\n<meta name=viewport>\n<pre>\n" + file + "\n</pre>", ""},
		{"Caddy", `<title>/my data/</title><a href="?sort=name&order=desc">Name</a>` + file + `<script></script>`, ""},
		{"IIS", `<title>host - /data/</title><A HREF="/my%20data/a.gz">a.gz</A>`, ""},
		{"a title of its own", `<title>Our mirror</title><h1>Index of /my data</h1>` + file, ""},
		{"a second link", title + file + `<a href="a.gz?info">i</a><a href="sub/?C=N">sub</a>`, ""},
		{"empty", title + `<a href="?C=N;O=D">Name</a><a href="../">..</a><a href="mailto:me@host">host</a>`, ""},

		{"by hand", `<title>Our corpus</title>Try ` + file + `, the first of 30.`, "not a listing"},
		{"a sign-in", `<form>Password</form><a href="help">Help</a>`, "not a listing"},
		{"blank", "", "not a listing"},
		{"pages", title + file + `<a href="?page=2">2</a>`, "several pages"},
		{"an offset", title + file + `<a href="./?limit=1&amp;offset=1">more</a>`, "several pages"},
		{"a next page", title + `<link rel="Next" href="/2.html">` + file, "several pages"},
		{"signed links", title + file + `<a href="b.gz?signature=1">b.gz</a>`, "has a query"},
		{"a script", title + `<script src="list.js"></script>`, "no link"},
		{"a proxy's path", title + `<a href="/inner/a.gz">a.gz</a>`, "no link"},
		{"a proxy's host", title + `<a href="http://inner/my%20data/a.gz">a.gz</a>`, "no link"},
	} {
		page, err := parseIndexPage(strings.NewReader(c.text), indexedFolder)
		got := page.doubt()
		asExpected := strings.Contains(got, c.doubt) && (got == "") == (c.doubt == "")
		if err != nil || !asExpected {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}

func TestWhatIsNotAnIndexPage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/empty/":
			_, _ = io.WriteString(w, "<title>Directory listing for /empty/</title>")
		case "/moved/good/":
			http.Redirect(w, r, "/good/", http.StatusFound)
		case "/good/", "/login/":
			_, _ = io.WriteString(w, `<a href="x">x</a>`)
		case "/private/":
			http.Redirect(w, r, "/login/", http.StatusFound)
		case "/home/":
			_, _ = io.WriteString(w, `<title>Sign in</title><a href="/help">help</a>`)
		case "/json/":
			w.Header().Set("Content-Type", "application/json")
		case "/cut/":
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<a href=\"x\">x</a>")
			_ = conn.Close()
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	service, err := New(wire.New(wire.Config{}), nil)
	if err != nil {
		t.Fatal(err)
	}
	list := func(folder string) (store.Page, error) { return service.Page(t.Context(), server.URL+folder, "") }
	for folder, want := range map[string]string{"/empty/": "", "/moved/good/": "x"} {
		if page, err := list(folder); err != nil || !page.Exists || entryNames(page.Entries) != want {
			t.Errorf("%s: got %+v, %v", folder, page, err)
		}
	}
	for _, folder := range []string{"/private/", "/home/", "/json/", "/forbidden/"} {
		if _, err := list(folder); !errors.Is(err, store.ErrNoListing) || !strings.Contains(err.Error(), "braces") {
			t.Errorf("%s: got %v", folder, err)
		}
	}
	if _, err := list("/cut/"); !errors.As(err, new(*store.Temporary)) {
		t.Errorf("a page that was cut gave %v", err)
	}
}

// FuzzIndexPage wants no name that could lead out of the folder.
func FuzzIndexPage(f *testing.F) {
	for _, text := range indexPages {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		page, _ := parseIndexPage(strings.NewReader(text), indexedFolder)
		for _, entry := range page.entries {
			if entry.Name == "" || entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
				t.Errorf("the name %q", entry.Name)
			}
		}
	})
}

package serve

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/klauspost/compress/zstd"

	"dsfs"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
)

// large is too big to be decoded whole without being asked.
var (
	large  = codectest.Text(1, 12<<20)
	stored = zstd.EncodeTo(nil, large)
)

// patience is far longer than any reply takes, even on a loaded machine.
const patience = time.Minute

type rig struct {
	*Server
	t   *testing.T
	dir string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, options Options, files map[string][]byte) rig {
	t.Helper()
	dir, content := t.TempDir(), fstest.MapFS{}
	for name, data := range files {
		content[name] = &fstest.MapFile{Data: data}
	}
	check(t, os.CopyFS(dir, content))
	tree, err := dsfs.Open(t.Context(), dsfs.Options{CacheDir: t.TempDir()}, dir)
	check(t, err)
	t.Cleanup(func() { _ = tree.Close() })
	options.Address, options.Memory, options.Log = "127.0.0.1:0", 64<<20, slog.New(slog.DiscardHandler)
	server, err := Start(tree, options)
	check(t, err)
	t.Cleanup(server.Close)
	return rig{server, t, dir}
}

type answer struct {
	status int
	header http.Header
	body   []byte
	err    error
}

// ask takes a path below the token, or a whole URL, and headers as "Name: value".
func (r rig) ask(method, target string, headers ...string) answer {
	if !strings.HasPrefix(target, r.Origin) {
		target = r.URL() + target
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, target, nil)
	if err != nil {
		return answer{err: err}
	}
	for _, header := range headers {
		if name, value, ok := strings.Cut(header, ": "); ok {
			request.Header.Set(name, value)
		}
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, body, err}
}

func TestColdAndIndexedFiles(t *testing.T) {
	files, size := map[string][]byte{"a.zst": stored}, len(large)
	for _, c := range []struct {
		options       Options
		method, asked string
		status        int
		body          []byte
		header        string
		cold, indexed string
	}{
		{Options{}, "GET", "", 200, large, "Content-Length", "", fmt.Sprint(size)},
		{Options{ExactSizes: true}, "GET", "", 200, large, "Content-Length", fmt.Sprint(size), fmt.Sprint(size)},
		{Options{}, "HEAD", "", 200, nil, "Content-Length", fmt.Sprint(size), fmt.Sprint(size)},
		{Options{StreamSizes: true}, "HEAD", "", 200, nil, "Content-Length", "", fmt.Sprint(size)},
		{Options{}, "GET", "Range: bytes=5-9", 206, large[5:10], "Content-Range", "bytes 5-9/*", fmt.Sprint("bytes 5-9/", size)},
		{Options{}, "GET", "Range: bytes=0-0", 206, large[:1], "Content-Range", fmt.Sprint("bytes 0-0/", size), fmt.Sprint("bytes 0-0/", size)},
		{Options{}, "GET", "Range: bytes=-3", 206, large[size-3:], "Content-Length", "3", "3"},
		{Options{}, "GET", fmt.Sprintf("Range: bytes=%d-%d", size-3, size), 206, large[size-3:], "Content-Length", "3", "3"},
		{Options{}, "GET", fmt.Sprintf("Range: bytes=%d-", size), 416, nil, "Content-Range", fmt.Sprint("bytes */", size), fmt.Sprint("bytes */", size)},
		{Options{}, "GET", `If-Match: "other"`, 412, nil, "X-Content-Type-Options", "nosniff", "nosniff"},
	} {
		r := start(t, c.options, files)
		for _, want := range []string{c.cold, c.indexed} {
			got := r.ask(c.method, "a", c.asked)
			if got.err != nil || got.status != c.status || got.header.Get(c.header) != want || c.status < 400 && !bytes.Equal(got.body, c.body) {
				t.Errorf("%s %s: got %d, %v, %d bytes, %v; want %s: %s", c.method, c.asked, got.status, got.header, len(got.body), got.err, c.header, want)
			}
			r.ask("GET", "a", "Range: bytes=-1")
		}
	}
}

// The size of some views has to be worked out each time that they are opened.
func TestRangesGiveTheTotalThatHeadGave(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a.zst": stored})
	for _, name := range []string{"@part=1of3/a", "@lines=5-900/a", "@sample=50/a"} {
		want := "bytes 0-9/" + r.ask("HEAD", name).header.Get("Content-Length")
		if got := r.ask("GET", name, "Range: bytes=0-9").header.Get("Content-Range"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestConditionsWaitForNoScan(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a.zst": stored})
	tag := r.ask("GET", "a", "Range: bytes=0-9").header.Get("Etag")
	for condition, want := range map[string]int{
		"If-Range: " + tag: 206, "If-Match: " + tag: 206, `If-Match: "other", ` + tag: 206, `If-None-Match: "other"`: 206,
		`If-Match: "other"`: 412, "If-None-Match: " + tag: 304,
	} {
		if got := r.ask("GET", "a", "Range: bytes=10-19", condition); got.status != want || got.err != nil {
			t.Errorf("%s: got %d, %v, %v", condition, got.status, got.header, got.err)
		}
	}
	if got := r.ask("GET", "a", "Range: bytes=10-19").header.Get("Content-Range"); got != "bytes 10-19/*" {
		t.Errorf("the file has been scanned: %s", got)
	}
}

func TestNoLengthOrRangeIsFalse(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"empty": nil})
	if got := r.ask("GET", "empty", "Range: bytes=-5"); got.status != http.StatusOK || got.header.Get("Content-Range") != "" {
		t.Errorf("the end of an empty file: %d, %v", got.status, got.header)
	}
	if got := r.ask("HEAD", "").header.Get("Content-Length"); got != "" {
		t.Errorf("a folder that was not listed has the length %s", got)
	}
}

func TestRangesNeverMixVersions(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a": large})
	path, old := filepath.Join(r.dir, "a"), r.ask("GET", "a", "Range: bytes=0-99").header
	before, err := os.Stat(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte("new new new!\n"), 0o600))
	check(t, os.Chtimes(path, time.Time{}, before.ModTime()))
	for _, want := range []int{500, 409, 409} { // clients retry
		if got := r.ask("GET", "a", "Range: bytes=-4"); got.status != want {
			t.Errorf("a later range gave %d %q, want %d", got.status, got.body, want)
		}
	}
	for _, c := range []struct {
		header string
		want   int
	}{{"If-Match: " + old.Get("Etag"), 412}, {"If-Match: *", 409}, {"", 409}} {
		if got := r.ask("GET", "a", "Range: bytes=-4", c.header); got.status != c.want {
			t.Errorf("a later range with %q gave %d %q, want %d", c.header, got.status, got.body, c.want)
		}
	}
	r.ask("HEAD", "a")
	for _, condition := range []string{"If-Range: " + old.Get("Etag"), "If-Range: " + old.Get("Last-Modified")} {
		if got := r.ask("GET", "a", "Range: bytes=4-7", condition); string(got.body) != "new new new!\n" {
			t.Errorf("%s: got %d %q", condition, got.status, got.body)
		}
	}
	for header, want := range map[string]int{
		"If-Modified-Since: " + old.Get("Last-Modified"): 200, "If-Match: " + old.Get("Etag"): 412, "Range: bytes=4-7": 206,
	} {
		if got := r.ask("GET", "a", header); got.status != want {
			t.Errorf("%s: got %d %q", header, got.status, got.body)
		}
	}
}

func TestAReplyThatIsCutShortEndsInAReset(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a.zst": stored, "cut.zst": stored[:len(stored)-100]})
	if _, err := io.Copy(io.Discard, r.dial("GET /"+r.token+"/cut HTTP/1.1\r\nHost: x\r\n\r\n")); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("at damage: %v", err)
	}
	if whole, err := io.ReadAll(r.dial("GET /" + r.token + "/a HTTP/1.0\r\n\r\n")); err != nil || !bytes.HasSuffix(whole, large) {
		t.Errorf("a whole reply: %d bytes, %v", len(whole), err)
	}
	c := r.dial("GET /" + r.token + "/a HTTP/1.0\r\n\r\n")
	_, err := c.Read(make([]byte, 1))
	check(t, err)
	r.Close()
	if n, err := io.Copy(io.Discard, c); err == nil && n < int64(len(large)) {
		t.Errorf("when the server stops: an orderly end after %d bytes", n)
	}
}

func TestTagsAndTypes(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a.html": []byte("<script>\n</script>\n")})
	whole, view := r.ask("GET", "a.html"), r.ask("GET", "@lines=2/a.html")
	tag := whole.header.Get("Etag")
	if whole.header.Get("Content-Type") != "application/octet-stream" || string(view.body) != "</script>\n" || view.header.Get("Etag") == tag {
		t.Errorf("got %v and %v", whole, view)
	}
	if got := r.ask("GET", "a.html", "If-None-Match: "+tag); got.status != http.StatusNotModified {
		t.Errorf("got %v", got)
	}
}

func TestDamageIsNeverAShortBody(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"cut.zst": stored[:len(stored)-100], "small.zst": stored[:100]})
	if got := r.ask("GET", "cut"); got.err == nil || len(got.body) == 0 || !bytes.HasPrefix(large, got.body) {
		t.Errorf("got status %d, %d bytes, %v", got.status, len(got.body), got.err)
	}
	for _, got := range []answer{r.ask("GET", "small"), r.ask("GET", "cut", "Range: bytes=-1")} {
		if got.status != http.StatusInternalServerError || !bytes.Contains(got.body, []byte("corrupt")) {
			t.Errorf("got %d %q", got.status, got.body)
		}
	}
	reply, err := io.ReadAll(r.dial("GET /" + r.token + "/cut HTTP/1.0\r\n\r\n"))
	if err != nil || !bytes.HasPrefix(reply, []byte("HTTP/1.0 500")) {
		t.Errorf("without chunks: %.40q, %v", reply, err)
	}
}

func TestBadRequests(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"d/a": []byte("secret")})
	for _, c := range []struct {
		method, target, header string
		status                 int
		reason                 string
	}{
		{"GET", r.Origin + "/", "", 404, "whole URL"},
		{"GET", r.Origin + "/d/a", "", 404, "whole URL"},
		{"GET", r.Origin + "/" + r.token[1:] + "/d/a", "", 404, "whole URL"},
		{"PUT", "d/a", "", 405, "read-only"},
		{"GET", "d/../d/a", "", 400, `".."`},
		{"GET", "%2e%2e%2fd/a", "", 400, `".."`},
		{"GET", "d/a%00", "", 400, "NUL"},
		{"GET", "@lines=" + r.token + "/d/a", "", 400, "repeats the token"},
		{"GET", "d/b", "", 404, "does not exist"},
		{"GET", "d/a/", "", 404, "not a directory"},
		{"GET", "@lines=9-2/d/a", "", 404, "reversed"},
		{"GET", "d/a", "Range: bytes=3-2", 400, "malformed range"},
		{"GET", "d/a", "Range: bytes=-", 400, "malformed range"},
		{"GET", "d/a", "Range: 1-2", 400, "malformed range"},
	} {
		if got := r.ask(c.method, c.target, c.header); got.status != c.status || !strings.Contains(string(got.body), c.reason) {
			t.Errorf("%s %s %s: got %d %q", c.method, c.target, c.header, got.status, got.body)
		}
	}
}

func TestAPathThatIsNotEscapedIsRefusedWithTheReason(t *testing.T) {
	const lookalike = "\r\n\r\n400 Bad Request"
	r := start(t, Options{}, map[string][]byte{"a": []byte(lookalike)})
	request := func(path string) string { return "GET /" + r.token + "/" + path + " HTTP/1.1\r\nHost: x\r\n\r\n" }
	got, err := io.ReadAll(r.dial(request("a") + request("@sample=1%/a")))
	if _, second, ok := strings.Cut(string(got), lookalike+"HTTP/1.1 400"); err != nil || !ok || !strings.Contains(second, "%25") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEveryLinkOfAListingLeadsToItsFile(t *testing.T) {
	files := map[string][]byte{"mail.tar": archivetest.Tar(t,
		archivetest.File("d/1", "1"), archivetest.Symlink("file", "d/1"), archivetest.Symlink("d/loop", "."), archivetest.Symlink("dangling", "none"))}
	names := []string{`<b>"&amp;'`, "a b#c?d%41", "http-log", "mailto:x", "line\nbreak", "名"}
	for _, name := range names {
		files["sub/"+name] = []byte(name)
	}
	r := start(t, Options{}, files)
	crawl := func(folder string) (bodies []string) {
		page := r.ask("GET", folder) // which is redirected
		base, _ := url.Parse(r.URL() + folder + "/")
		if bytes.Contains(page.body, []byte("<b>")) {
			t.Errorf("a name is not escaped in %s", page.body)
		}
		for _, href := range regexp.MustCompile(`<a href="([^"&]*[^/"])">`).FindAllSubmatch(page.body, -1) {
			target, err := base.Parse(string(href[1]))
			check(t, err)
			bodies = append(bodies, string(r.ask("GET", target.String()).body))
		}
		return bodies
	}
	if got, want := fmt.Sprint(crawl("sub")), fmt.Sprint([]string{names[0], names[1], names[2], names[4], names[3], names[5]}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := fmt.Sprint(crawl("mail"), crawl("mail/d")); got != "[1] [1]" {
		t.Errorf("through links: %s", got)
	}
}

func (r rig) dial(request string) net.Conn {
	c, err := net.Dial("tcp", strings.TrimPrefix(r.Origin, "http://"))
	check(r.t, err)
	r.t.Cleanup(func() { _ = c.Close() })
	check(r.t, c.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(c, request)
	check(r.t, err)
	return c
}

func TestManyClientsBesideStalledAndIdleOnes(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a.zst": stored})
	oldest := r.dial("")
	for range 8 { // more than there are large buffers
		_, err := bufio.NewReader(r.dial("GET /" + r.token + "/a HTTP/1.1\r\nHost: x\r\n\r\n")).ReadByte()
		check(t, err)
	}
	for range minConnections {
		r.dial("")
	}
	if _, err := oldest.Read(make([]byte, 1)); err != io.EOF {
		t.Errorf("the oldest idle connection: %v", err)
	}
	var clients sync.WaitGroup
	for i := range 64 {
		clients.Go(func() {
			first := i * 170_001
			if got := r.ask("GET", "a", fmt.Sprintf("Range: bytes=%d-%d", first, first+299_999)); got.err != nil || !bytes.Equal(got.body, large[first:][:300_000]) {
				t.Errorf("client %d: status %d, %d bytes, %v", i, got.status, len(got.body), got.err)
			}
		})
	}
	clients.Wait()
}

// What parseRanges accepts, net/http must read the same way.
func FuzzParseRange(f *testing.F) {
	for _, seed := range []string{"bytes=0-9", "bytes=-5", "bytes=7-", "bytes=1-2, 4-5", "bytes=-", "bytes=9-1", "bytes=-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		asked, err := parseRanges(header)
		if err != nil {
			return
		}
		w := httptest.NewRecorder()
		http.ServeContent(w, &http.Request{Header: http.Header{"Range": {asked.header()}}}, "", time.Time{}, bytes.NewReader(large[:1000]))
		if w.Code == http.StatusRequestedRangeNotSatisfiable && w.Header().Get("Content-Range") == "" {
			t.Errorf("%q is malformed there", header)
		}
		only, closed := asked.closed()
		if closed && only.last < 1000 && !bytes.Equal(w.Body.Bytes(), large[only.first:only.last+1]) {
			t.Errorf("%q is %v here, and %s there", header, only, w.Header().Get("Content-Range"))
		}
	})
}

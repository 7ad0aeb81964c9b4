package serve

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestQueriesWaitForNoSize(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a.zst": stored, "d/a b": nil})
	if got := r.ask("GET", "a?from=5&count=7"); !bytes.Equal(got.body, large[5:12]) {
		t.Errorf("got %d %q", got.status, got.body)
	}
	for _, c := range []struct{ query, want string }{
		{"a?info", `"size":null`},
		{"d?info", `"folder":true`},
		{"?list", "a\nd/\n"},
		{"d?list", "a%20b\n"},
		{"a?info=size", fmt.Sprintf(`"size":%d,`, len(large))},
		{fmt.Sprint("a?from=", len(large)-9), string(large[len(large)-9:])},
	} {
		if got := r.ask("GET", c.query); got.err != nil || !strings.Contains(string(got.body), c.want) {
			t.Errorf("%s: got %d %.99q, %v", c.query, got.status, got.body, got.err)
		}
	}
}

func TestErrorsNameTheirErrno(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"cut.zst": stored[:len(stored)-100], "d/a": nil})
	if got := r.ask("GET", "cut?from=0&ticket=1"); got.err == nil {
		t.Errorf("damage ended the reply cleanly, after %d bytes", len(got.body))
	}
	for query, want := range map[string]string{
		"b?info": "ENOENT", "d/a?list": "ENOTDIR", "d?from=0": "EISDIR", "d/a?from=-1": "EINVAL",
		"d/a?from=0&version=x": "ESTALE", "?failure=1": "EIO", "?failure=2": "",
	} {
		if got := r.ask("GET", query); got.header.Get("Dsfs-Errno") != want {
			t.Errorf("%s: got %d %v %q", query, got.status, got.header, got.body)
		}
	}
}

func TestRangeRulesOfRFC9110(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a": []byte("0123456789")})
	for _, c := range []struct {
		method, header string
		status         int
		body           string
	}{
		{"GET", "items=0-1", 200, "0123456789"},
		{"HEAD", "bytes=2-3", 200, ""},
		{"HEAD", "bytes=3-2", 200, ""},
		{"GET", "Bytes=2-3", 206, "23"},
		{"GET", "bytes=, 2-3 ,", 206, "23"},
		{"GET", "bytes=8-99999999999999999999", 206, "89"},
		{"GET", "bytes=-99999999999999999999", 206, "0123456789"},
		{"GET", "bytes=-0,2-3", 206, "23"},
		{"GET", "bytes=-0", 416, ""},
		{"GET", "bytes=99999999999999999999-", 416, ""},
	} {
		got := r.ask(c.method, "a", "Range: "+c.header)
		if got.status == http.StatusRequestedRangeNotSatisfiable && got.header.Get("Content-Range") == "bytes */10" {
			got.body = nil
		}
		if got.status != c.status || string(got.body) != c.body {
			t.Errorf("%s %s: got %d %q", c.method, c.header, got.status, got.body)
		}
	}
}

func TestADotInAPathIsPassedOver(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"12:00/a": []byte("x")})
	if got := r.ask("GET", "./12:00/./a"); string(got.body) != "x" {
		t.Errorf("got %d %q", got.status, got.body)
	}
	// This is how rclone decides whether a link belongs to a folder.
	folder, err := url.Parse(r.URL() + "./12:00/")
	check(t, err)
	href := regexp.MustCompile(`href="([^"]*a)"`).FindSubmatch(r.ask("GET", folder.String()).body)
	target, err := folder.Parse(string(href[1]))
	check(t, err)
	if target.Path != folder.Path+"a" || string(r.ask("GET", target.String()).body) != "x" {
		t.Errorf("the link leads to %s", target.Path)
	}
}

func TestStrangersCannotCutAClientThatHasTheToken(t *testing.T) {
	r := start(t, Options{}, map[string][]byte{"a.zst": stored})
	stalled, err := http.Get(r.URL() + "a")
	check(t, err)
	defer stalled.Body.Close()
	oldest := r.dial("")
	for i := range minConnections {
		r.dial([]string{"", "GET /wrong HTTP/1.1\r\nHost: x\r\n\r\n"}[i%2])
	}
	if _, err := oldest.Read(make([]byte, 1)); err != io.EOF {
		t.Errorf("the oldest stranger: %v", err)
	}
	if got, err := io.ReadAll(stalled.Body); err != nil || !bytes.Equal(got, large) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestClientsWithTheTokenAreLimitedToo(t *testing.T) {
	l := newListener(nil, 0)
	var all []*conn
	for range minConnections + 1 {
		socket, _ := net.Pipe()
		c := &conn{Conn: socket, listener: l}
		c.setWaiting(len(all) > 0) // the first is at work
		l.add(l.strangers, c)
		l.trust(c)
		all = append(all, c)
	}
	for i, c := range all {
		closed := c.SetDeadline(time.Time{}) != nil
		if closed != (i == 1) {
			t.Errorf("connection %d: closed is %v", i, closed)
		}
	}
}

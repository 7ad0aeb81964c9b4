package web

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/storetest"
)

func setNetrc(t *testing.T, text string) {
	path := t.TempDir() + "/netrc"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("NETRC", path)
}

func needLogin(w http.ResponseWriter, r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	if user != "me" || password != "secret" {
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
	return false
}

func TestHeaderScope(t *testing.T) {
	l, err := newLogins([]string{"https://host/a/deep/=X-Key: deep", " HTTPS://Host:443/a = x-key:a=b, c ", "https://host/y=1/ X-Key: hive"})
	if err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]string{
		"https://host/a": "a=b, c", "https://host/a/x": "a=b, c", "https://host/a/deep/x": "deep", "https://host/y=1/x": "hive",
		"https://host/ab": "", "https://host/a/../b": "", "https://host/a/%2e%2e/b": "", "http://host/a/x": "",
		"https://host:8443/a/x": "", "https://host.other/a/x": "", "https://host@other/a/x": "", "https://sub.host/a/x": "",
	} {
		hop, _ := wire.ParseURL(url)
		header := http.Header{}
		if l.authorize(hop, hop, header); header.Get("X-Key") != want {
			t.Errorf("%s gets %q, want %q", url, header.Get("X-Key"), want)
		}
	}
	for _, text := range []string{"Authorization: Bearer SECRET", "host/=X: SECRET", "https://host/=SECRET", "https://host/=X: SECRET\nY: z", "https://host/=Range: SECRET"} {
		if _, err := newLogins([]string{text}); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestNetrc(t *testing.T) {
	_, url := serve(t, needLogin)
	s := connect(t)
	for _, text := range []string{
		"machine 127.0.0.1 login me password secret",
		"\ufeff# work\r\n\r\nmachine other login a password b\r\nmachine 127.0.0.1\r\n\tlogin me\r\n\tpassword secret\r\n",
		`machine 127.0.0.1 login "me" password "secret"`,
	} {
		setNetrc(t, text)
		storetest.WantObject(t, s, url, content)
	}
	setNetrc(t, "default login me password secret")
	storetest.WantStatError(t, s, url, fs.ErrPermission, ".netrc")
	setNetrc(t, "machine 127.0.0.1 me secret")
	storetest.WantStatError(t, s, url, fs.ErrPermission, "malformed")
	storetest.WantObject(t, s, strings.Replace(url, "//", "//me:secret@", 1), content)
}

func TestNoCredentialFollowsARedirect(t *testing.T) {
	setNetrc(t, "machine 127.0.0.1 login me password secret")
	_, target := serve(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if text := fmt.Sprint(r.URL, r.Header); strings.Contains(text, "secret") || strings.Contains(text, "Authorization") || strings.Contains(text, "Referer") {
			t.Errorf("the target saw %s", text)
		}
		return false
	})
	server, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case needLogin(w, r):
		case r.Header.Get("X-Key") != "secret":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/x":
			http.Redirect(w, r, "/moved", http.StatusFound)
		default:
			http.Redirect(w, r, target, http.StatusFound)
		}
		return true
	})
	for _, url := range []string{url + "?key=secret", strings.Replace(url, "//", "//me:secret@", 1)} {
		storetest.WantObject(t, connect(t, server.URL+"=X-Key: secret"), url, content)
	}
}

func TestProxy(t *testing.T) {
	setNetrc(t, "machine open.invalid login me password secret\nmachine closed.invalid login me password secret")
	var challenges atomic.Int64
	proxy, _ := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Method == http.MethodConnect, r.Header.Get("Proxy-Authorization") == "":
			w.WriteHeader(http.StatusProxyAuthRequired)
			return true
		case r.Host == "closed.invalid":
			return needLogin(w, r) && challenges.Add(1) > 0
		case r.Header.Get("Authorization") != "":
			t.Error("a login went in the clear to a server that never asked")
		}
		return false
	})
	address := strings.Replace(proxy.URL, "//", "//proxy:word@", 1)
	storetest.Setenv(t, "HTTP_PROXY="+address, "http_proxy="+address, "HTTPS_PROXY="+address, "https_proxy="+address, "NO_PROXY=", "no_proxy=")
	s := connect(t)
	storetest.WantObject(t, s, "http://open.invalid/x", content)
	if storetest.WantObject(t, s, "http://closed.invalid/x", content); challenges.Load() != 1 {
		t.Errorf("%d challenges", challenges.Load())
	}
	storetest.WantStatError(t, s, "https://open.invalid/x", nil, "407", "HTTPS_PROXY")
}

func TestKey(t *testing.T) {
	seen := map[string]bool{}
	for _, same := range [][]string{
		{
			"https://h/x", "https://H:443/x#top", "https://h/x?X-Amz-Signature=SECRET&X-Amz-Date=1&X-Amz-Credential=SECRET",
			"https://h/x?x-goog-signature=SECRET&X-Goog-Expires=9", "https://h/x?Expires=1&Signature=SECRET&Key-Pair-Id=K", "https://h/x?sv=1&sig=SECRET&se=2",
		},
		{"https://h/x?versionId=1", "https://h/x?versionId=1&X-Amz-Signature=SECRET"},
		{"https://h/x?versionId=2"},
		{"https://h/x?signature=SECRET1"},
		{"https://h/x?signature=SECRET2"},
		{"https://SECRET:SECRET1@h/x", "https://SECRET:SECRET2@h/x"},
		{"http://h/x"},
		{"https://h:8443/x"},
		{"https://h/a%2Fb"},
		{"https://h/a/b"},
		{"https://me:SECRET/1@h/bad?SECRET"},
		{"https://h/100%?X-Goog-Credential=me@project&X-Goog-Signature=SECRET", "https://me:SECRET?1@h/x"},
	} {
		want := new(Service).Key(same[0])
		if seen[want] || strings.Contains(want, "SECRET") {
			t.Errorf("%s has key %s", same[0], want)
		}
		seen[want] = true
		for _, url := range same {
			if got := new(Service).Key(url); got != want {
				t.Errorf("%s has key %s, want %s", url, got, want)
			}
		}
	}
}

func FuzzHeaderAndKey(f *testing.F) {
	f.Add("https://me:pw@host/a/?sig=1&sv=2=X-Key: value")
	f.Fuzz(func(t *testing.T, text string) {
		if header, err := parseHeader(text); err == nil && strings.ContainsAny(header.name+header.value, "\r\n") {
			t.Errorf("%q gives %+v", text, header)
		}
		if key := new(Service).Key(text); strings.Contains(key, "?") {
			t.Errorf("%q has key %q", text, key)
		}
	})
}

package hub

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/retry"
	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/hubtest"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

var content = storetest.Content(1, 50_000)

func start(t *testing.T) (*hubtest.Server, string) {
	server := hubtest.New(t)
	storetest.Setenv(t, server.Env()...)
	return server, server.Set("x", content)
}

func connect() store.Store {
	return retry.New(New(wire.New(wire.Config{}), slog.New(slog.DiscardHandler)), time.Minute, slog.New(slog.DiscardHandler))
}

func TestParse(t *testing.T) {
	for text, want := range map[string]location{
		"hf://datasets/o/n":                          {revision{"datasets", "o/n", "main"}, ""},
		"hf://o/n@v1/a/b@c%20":                       {revision{"models", "o/n", "v1"}, "a/b@c%20"},
		"hf://datasets/o/n@refs/pr/3":                {revision{"datasets", "o/n", "refs/pr/3"}, ""},
		"hf://datasets/o/n@refs/convert/parquet/a/b": {revision{"datasets", "o/n", "refs/convert/parquet"}, "a/b"},
		"hf://spaces/o/n@my%2Fbranch/a/":             {revision{"spaces", "o/n", "my/branch"}, "a/"},
	} {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%s is %#v, error %v", text, got, err)
		}
	}
	for _, text := range []string{"hf://", "hf://datasets/n", "hf://dataset/o/n", "hf://buckets/o/n", "hf://datasets/o/n@/x", "hf://datasets/o/n/../x", "hf://datasets/o/n@%2e%2e/x", "hf://datasets/o?/n"} {
		if _, err := parse(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestRevisionsAndVersions(t *testing.T) {
	server, url := start(t)
	server.Tag("refs/pr/3")
	commit := server.Tag("my/branch")
	s := connect()
	first := storetest.Stat(t, s, url)
	first.Revision = "" // only Stat gives the commit
	server.Set("added", nil)
	storetest.WantStatError(t, s, hubtest.Root+"added", fs.ErrNotExist)
	entries, err := storetest.List(t, connect(), hubtest.Root)
	if err != nil || len(entries) != 2 || entries["x"].Object != first {
		t.Errorf("after an unrelated commit: %v, error %v; want %v", entries, err, first)
	}
	server.Set("x", nil)
	storetest.WantObject(t, s, url, content)
	for _, ref := range []string{"refs/pr/3", "my%2Fbranch", commit} {
		storetest.WantObject(t, connect(), "hf://datasets/org/name@"+ref+"/x", content)
	}
	storetest.WantStatError(t, s, "hf://datasets/org/name@nope/x", fs.ErrNotExist, "no revision nope")
	if key := s.Key(url); key != s.Key("hf://datasets/org/name@main/x") || !strings.Contains(key, server.URL) {
		t.Errorf("key %s", key)
	}
}

func TestSignedURLIsReusedAndRenewed(t *testing.T) {
	server, url := start(t)
	s := connect()
	object := storetest.Stat(t, s, url)
	for round := range int64(3) {
		var group sync.WaitGroup
		for off := range int64(10) {
			group.Go(func() { storetest.WantRange(t, s, object, content, off, 1000) })
		}
		if group.Wait(); server.Requests() != 2+round {
			t.Errorf("%d requests to the Hub, want %d", server.Requests(), 2+round)
		}
		server.Expire()
	}
	server.CDN.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	_, err := s.Open(t.Context(), object, 0, 1)
	storetest.WantError(t, err, fs.ErrPermission)
}

func TestTokens(t *testing.T) {
	for _, env := range []string{"HF_TOKEN=right\n", "HUGGING_FACE_HUB_TOKEN=right", "HF_TOKEN_PATH=~/huggingface/token", "HF_HOME=~/huggingface", "XDG_CACHE_HOME=~"} {
		server, url := start(t)
		server.SetAccess(hubtest.Access{Token: "right"})
		home := t.TempDir()
		if err := os.CopyFS(home, tokenFile); err != nil {
			t.Fatal(err)
		}
		storetest.Setenv(t, "HOME="+home, "HF_TOKEN_PATH=", "HF_HOME=", "XDG_CACHE_HOME=")
		s := connect()
		storetest.WantStatError(t, s, url, fs.ErrPermission, "spelling", "HF_TOKEN")
		storetest.Setenv(t, env)
		storetest.WantObject(t, s, url, content)
		storetest.WantObject(t, connect(), server.Set("small", content[:9]), content[:9])
		storetest.WantStatError(t, s, "hf://org/name/x", fs.ErrPermission, "hf://datasets/")
		storetest.WantStatError(t, s, "hf://datasets/org/nmae/x", fs.ErrNotExist, "spelling")
		t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "True")
		if storetest.WantStatError(t, connect(), url, fs.ErrPermission); server.Leaked() {
			t.Error("the CDN saw the token")
		}
	}
}

var tokenFile = fstest.MapFS{"huggingface/token": {Data: []byte("\ufeffright\r\n")}}

func TestPagingStaysAtTheEndpoint(t *testing.T) {
	server, _ := start(t)
	for i := range 150 {
		server.Set(fmt.Sprint("many/", i), nil)
	}
	if entries, err := storetest.List(t, connect(), hubtest.Root+"many/"); err != nil || len(entries) != 150 || server.CDN.Requests() > 0 {
		t.Errorf("%d entries, error %v, %d requests elsewhere", len(entries), err, server.CDN.Requests())
	}
	server.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Link", `</a,b?c>; rel="prev", </more>; rel=next`)
		return false
	})
	_, err := storetest.List(t, connect(), hubtest.Root)
	storetest.WantError(t, err, nil, "next page")
}

func TestFailingAddressIsResolvedAgain(t *testing.T) {
	server, url := start(t)
	s := connect()
	object := storetest.WantObject(t, s, url, content)
	server.Expire()
	server.CDN.SetHook(webtest.Refuse(1000, http.StatusBadGateway, "", func(r *http.Request) bool { return r.URL.Query().Get("Expires") == "0" }))
	if storetest.WantRange(t, s, object, content, 0, 9); server.Resolves() != 2 {
		t.Errorf("%d resolves", server.Resolves())
	}

	server.CDN.SetHook(webtest.Refuse(80, http.StatusBadGateway, "", nil))
	var group sync.WaitGroup
	for off := range int64(20) {
		group.Go(func() { storetest.WantRange(t, s, object, content, off, 9) })
	}
	if group.Wait(); server.Resolves() > 6 {
		t.Errorf("an outage of the CDN took %d resolves", server.Resolves())
	}
}

func TestSizesComeFromTheListing(t *testing.T) {
	server, _ := start(t)
	want := map[string]store.Object{}
	for i := range 250 {
		url := server.Set(fmt.Sprint("many/", i), content[:i*10])
		want[url] = store.Object{}
	}
	for url := range want {
		want[url] = storetest.Stat(t, connect(), url)
	}
	s, resolves, requests := connect(), server.Resolves(), server.Requests()
	var group sync.WaitGroup
	for url, object := range want {
		group.Go(func() {
			if got, err := s.Stat(t.Context(), url); got != object {
				t.Errorf("%+v, error %v; a resolve gives %+v", got, err, object)
			}
		})
	}
	group.Wait()
	if resolves, requests = server.Resolves()-resolves, server.Requests()-requests; resolves > 4 || requests > 12 {
		t.Errorf("%d resolves among %d requests", resolves, requests)
	}
	storetest.WantObject(t, s, hubtest.Root+"many/249", content[:2490])
	storetest.WantStatError(t, s, hubtest.Root+"many/250", fs.ErrNotExist)

	// A mirror may have no listings.
	server.SetHook(webtest.Refuse(1000, http.StatusNotFound, "", func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/tree/") }))
	s = connect()
	for i := range 5 {
		storetest.WantObject(t, s, fmt.Sprint(hubtest.Root, "many/", i), content[:i*10])
	}
}

func TestAFailingListingIsSeldomAskedForSizes(t *testing.T) {
	server, _ := start(t)
	for i := range 60 {
		server.Set(fmt.Sprint("many/", i), content[:2000])
	}
	server.SetHook(webtest.Refuse(1000, http.StatusBadGateway, "", func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/tree/") }))
	s := connect()
	for i := range 60 {
		storetest.Stat(t, s, fmt.Sprint(hubtest.Root, "many/", i))
	}
	if others := server.Requests() - server.Resolves(); others > 4 {
		t.Errorf("%d requests besides resolves", others)
	}
}

func TestExpiredToken(t *testing.T) {
	server, url := start(t)
	small := server.Set("small", content[:9])
	t.Setenv("HF_TOKEN", hubtest.ExpiredToken)
	var log strings.Builder
	s := retry.New(New(wire.New(wire.Config{Connections: 1}), slog.New(slog.NewTextHandler(&log, nil))), time.Minute, slog.New(slog.DiscardHandler))
	if storetest.WantObject(t, s, url, content); server.Requests() != 3 {
		t.Errorf("%d requests", server.Requests())
	}
	storetest.WantObject(t, s, small, content[:9])
	if text := log.String(); strings.Count(text, "may have expired") != 1 || strings.Contains(text, hubtest.ExpiredToken) {
		t.Errorf("the log says %q", text)
	}
	for _, gated := range []bool{false, true} {
		server.SetAccess(hubtest.Access{Token: "right", Gated: gated})
		storetest.WantStatError(t, s, hubtest.Root+"other", fs.ErrPermission, "the token was refused")
		storetest.WantStatError(t, connect(), url, fs.ErrPermission, "the token was refused")
	}
	t.Setenv("HF_TOKEN", "right")
	storetest.WantObject(t, s, small, content[:9])
}

func TestGated(t *testing.T) {
	server, url := start(t)
	server.SetAccess(hubtest.Access{Token: "right", Gated: true})
	s := connect()
	storetest.WantStatError(t, s, url, fs.ErrPermission, "gated", server.URL+"/datasets/org/name", "HF_TOKEN")
	entries, err := storetest.List(t, s, hubtest.Root)
	if err != nil || !strings.HasPrefix(entries["x"].Object.Version, "commit-") {
		t.Fatalf("listed %v, error %v", entries, err)
	}
	t.Setenv("HF_TOKEN", "right")
	storetest.WantRange(t, s, entries["x"].Object, content, 0, 9)
}

func TestRateLimit(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, 0} {
		server, url := start(t)
		other := server.Set("other", content)
		s := connect()
		object := storetest.Stat(t, s, url)
		server.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("RateLimit", `"resolvers";r=0;t=200`)
			if status != 0 {
				w.WriteHeader(status)
			}
			return status != 0
		})
		if _, err := s.Stat(t.Context(), other); (err == nil) != (status == 0) {
			t.Errorf("status %d: %v", status, err)
		}
		server.SetHook(nil)
		before := server.Requests()
		storetest.WantStatError(t, s, hubtest.Root+"folder/third", fault.ErrUnavailable, "rate limit")
		storetest.WantRange(t, s, object, content, 0, 9)
		if _, err := storetest.List(t, s, hubtest.Root); err != nil || server.Requests() != before+1 {
			t.Errorf("the API has a quota of its own: %d requests, error %v", server.Requests()-before, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("datasets/o/n@refs/pr/3/a")
	f.Add(`<http://h/a?b>; rel="next"`)
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := parse("hf://" + text); err == nil {
			if again, err := parse(l.String()); again != l || err != nil {
				t.Errorf("%#v comes back as %#v, error %v", l, again, err)
			}
		}
		if next, _ := nextQuery(http.Header{"Link": {text}}); next != "" && !strings.Contains(strings.ToLower(text), "x") {
			t.Errorf("%q leads to %q", text, next)
		}
	})
}

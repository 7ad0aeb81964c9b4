package stores

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/testkit/hubtest"
	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/testenv"
	"dsfs/internal/testkit/webtest"
)

func TestEachSchemeOnABadNetwork(t *testing.T) {
	for _, scheme := range []string{"http", "gs", "s3", "hf"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			origin := start(t, scheme)
			source := origin.hold(shards()...)
			origin.data.SetFaults(webtest.Faults{Fail: 0.1, Cut: 0.2, Seed: 1})
			mount := machine(t, origin.env...).Mount(source)
			want(t, "ls", mount.Shell("ls"), "a.jsonl\nb.jsonl\n")
			for _, s := range shards() {
				want(t, "tail", mount.Shell("tail -n 1 "+s.shown), s.lastLine())
				want(t, s.shown, string(mount.Read(s.shown)), string(s.plain))
			}
		})
	}
}

func TestAwkwardServers(t *testing.T) {
	for name, quirks := range map[string]webtest.Quirks{
		"no Range, HEAD or length": {IgnoreRange: true, RefuseHead: true, NoLength: true, Validators: webtest.WeakETag},
		"short 206":                {MaxRange: 100_000, Validators: webtest.LastModified},
		"no validator":             {Validators: webtest.NoValidators},
		"Content-Encoding":         {Header: http.Header{"Content-Encoding": {"gzip"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, s := webtest.New(t), shards()[1]
			server.SetQuirks(quirks)
			m := machine(t)
			mount := m.Mount("--cache-size=0", server.Set(s.name, s.stored))
			want(t, "tail", mount.Shell("tail -n 1 "+s.shown), s.lastLine())
			want(t, "content", string(mount.Read(s.shown)), string(s.plain))
			// The same size, and so only the validator, if any, can tell.
			for _, content := range []string{"old\n", "new\n"} {
				want(t, "replaced", m.Run("cat", server.Set("x.txt", []byte(content))), content)
			}
		})
	}
}

func TestOutageIsRiddenOut(t *testing.T) {
	t.Parallel()
	failing, healthy, s := start(t, "http"), start(t, "gs"), shards()[1]
	m := machine(t, healthy.env...)
	mount := m.Mount("failing="+failing.hold(s), "healthy="+healthy.hold(s))
	failing.data.Down()
	var got bytes.Buffer
	reader := m.Command("cat", mount.Path("failing/"+s.shown))
	reader.Stdout = &got
	if err := reader.Start(); err != nil {
		t.Fatal(err)
	}
	m.Eventually("the outage to be logged", func() bool { return strings.Contains(mount.Log(), "retrying") })
	want(t, "another file", string(mount.Read("healthy/"+s.shown)), string(s.plain))
	failing.data.Up()
	if err := reader.Wait(); err != nil {
		t.Error(err)
	}
	want(t, "the blocked reader", got.String(), string(s.plain))
}

func TestRefusalsReachTheReader(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	url := server.Set("x.txt", []byte("x\n"))
	server.SetAccess(s3test.Access{RequesterPays: true})
	m := machine(t, server.Env()...)
	wantPhrase(t, m.Fail("cat", url), "--requester-pays")
	want(t, "paid for", m.Run("cat", "--requester-pays", url), "x\n")

	origin := webtest.New(t)
	origin.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/closed.txt" {
			w.WriteHeader(http.StatusForbidden)
		}
		return r.URL.Path == "/closed.txt"
	})
	mount := m.Mount(origin.URL + "/{closed,missing}.txt")
	wantPhrase(t, mount.TryShell("cat closed.txt").Stderr, "Permission denied")
	wantPhrase(t, mount.TryShell("cat missing.txt").Stderr, "No such file")
	wantPhrase(t, mount.Log(), "403")
	origin.SetHook(nil)
	origin.Set("closed.txt", []byte("open\n"))
	want(t, "once mended", string(mount.Read("closed.txt")), "open\n")
}

func TestAnonymousFlag(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	url := server.Set("x.txt", []byte("x\n"))
	server.SetAccess(s3test.Access{DenySigned: true})
	m := machine(t, server.Env()...)
	wantPhrase(t, m.Fail("cat", url), "--anonymous")
	want(t, "anonymously", m.Run("cat", "--anonymous", url), "x\n")
}

func TestListingAHubPatternSparesTheQuota(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t)
	for i := range 60 {
		hub.Set(fmt.Sprintf("en/%03d.json.gz", i), shards()[1].stored)
	}
	listing := machine(t, hub.Env()...).Run("ls", hubtest.Root+"en/{000..059}.json.gz")
	if wantPhrase(t, listing, "059.json"); hub.Requests() > 6 {
		t.Errorf("%d requests, %d of them resolves", hub.Requests(), hub.Resolves())
	}
}

func TestNoSecretIsShownOrStored(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "getfattr")
	const secret = "s3cr3t"
	origin, hub, bucket, s := webtest.New(t), hubtest.New(t), s3test.New(t), shards()[1]
	hub.SetAccess(hubtest.Access{Token: secret})
	m := machine(t, slices.Concat(hub.Env(), bucket.Env(), []string{"HF_TOKEN=" + secret, "AWS_SESSION_TOKEN=" + secret, "DSFS_HEADER=" + origin.URL + "=X-Key: " + secret})...)
	login := strings.Replace(origin.Set(s.name, s.stored), "//", "//me:"+secret+"@", 1)
	signed := origin.URL + "/" + s.name + "?X-Amz-Signature=" + secret
	sources := []string{"login=" + login, "signed=" + signed, "token=" + origin.URL + "/missing.gz?token=" + secret, "hub=" + hub.Set(s.name, s.stored), "s3=" + bucket.Set(s.name, s.stored)}
	mount := m.Mount(append([]string{"--outage=1s"}, sources...)...)
	shown := mount.TryShell("set +e; exec 2>&1; wc -l */*; getfattr -d */*; getfattr -n user.dsfs.error */*; grep dsfs /proc/self/mountinfo; dsfs status; dsfs status --json").Stdout
	wantPhrase(t, shown, fmt.Sprint(4*s.lines(), " total"))
	wantPhrase(t, shown, "user.dsfs.source")
	shown += m.Try("index", "--index-store=indexes", signed).Stderr + m.Run("ls", "--json", login)
	origin.Down()
	shown += m.Fail("cat", "--outage=2s", login+"?key="+secret)
	mount.Unmount()

	places := filesIn(t, m.Home)
	for path, content := range filesIn(t, m.Path("indexes")) {
		places[path] = content
	}
	places["output"], places["log"] = []byte(shown), []byte(mount.Log())
	for place, content := range places {
		for _, needle := range []string{secret, hubtest.Signature, s3test.SecretKey, base64.StdEncoding.EncodeToString([]byte("me:" + secret))} {
			if at := bytes.Index(content, []byte(needle)); at >= 0 {
				t.Errorf("%s holds %q", place, content[max(at-150, 0):at+len(needle)])
			}
		}
	}
	if hub.Leaked() {
		t.Error("the CDN saw the token")
	}
}

func TestAFalseReplyToHeadGivesNoFalseSize(t *testing.T) {
	env, server := machine(t), webtest.New(t)
	server.Set("a.txt", []byte("first\n"))
	server.Set("b.txt", make([]byte, 3_000_000)) // too large to be read for its size
	server.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		lies := r.Method == http.MethodHead && r.URL.Path == "/b.txt"
		if lies {
			w.Header().Set("Content-Length", "2000000")
		}
		return lies
	})
	mount := env.Mount(server.URL + "/{a,b}.txt")
	mount.Shell("stat -c %Y @raw/a.txt") // asking for the time pins a file, and reads nothing
	if got := mount.Shell("stat -c %Y @raw/b.txt >/dev/null; stat -c %s @raw/b.txt"); got != "3000000\n" {
		t.Errorf("got %q", got)
	}
}

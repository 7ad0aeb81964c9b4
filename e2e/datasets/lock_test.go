package datasets

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/gcstest"
	"dsfs/internal/testkit/hubtest"
	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/webtest"
)

func saveLock(env *dsfstest.Env, args ...string) string {
	text := env.Run(append([]string{"lock"}, args...)...)
	env.Write("corpus.lock", []byte(text))
	return text
}

func setEnv(env *dsfstest.Env, variables []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env.Setenv(name, value)
	}
}

func wantText(t *testing.T, got string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, got)
		}
	}
}

// lockedStore is a store with a folder "d" in it.
type lockedStore struct {
	source   string
	set      func(name string, content []byte) string
	keepsOld bool
}

var lockedStores = map[string]func(*testing.T, *dsfstest.Env) lockedStore{
	"local": func(_ *testing.T, env *dsfstest.Env) lockedStore { return lockedStore{"d", env.Write, false} },
	"HTTP": func(t *testing.T, _ *dsfstest.Env) lockedStore {
		server := webtest.New(t)
		return lockedStore{server.URL + "/d/{a,sub/b}.txt.gz", server.Set, false}
	},
	"S3": func(t *testing.T, env *dsfstest.Env) lockedStore {
		server := s3test.New(t)
		setEnv(env, server.Env())
		return lockedStore{"s3://bucket/d", server.Set, false}
	},
	"S3 with versions": func(t *testing.T, env *dsfstest.Env) lockedStore {
		server := s3test.New(t)
		server.KeepVersions()
		setEnv(env, server.Env())
		return lockedStore{"s3://bucket/d/", server.Set, true}
	},
	"GCS with versions": func(t *testing.T, env *dsfstest.Env) lockedStore {
		server := gcstest.New(t)
		server.Fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "kept", VersioningEnabled: true})
		setEnv(env, server.Env())
		set := func(name string, content []byte) string {
			server.Fake.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "kept", Name: name}, Content: content})
			return ""
		}
		return lockedStore{"gs://kept/d/**/*.gz", set, true}
	},
	"Hub": func(t *testing.T, env *dsfstest.Env) lockedStore {
		server := hubtest.New(t)
		setEnv(env, server.Env())
		return lockedStore{hubtest.Root + "d/", server.Set, true}
	},
}

func TestALockOutlivesChanges(t *testing.T) {
	for name, start := range lockedStores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := dsfstest.New(t)
			env.Setenv("DSFS_CACHE_SIZE", "0")
			store := start(t, env)
			store.set("d/a.txt.gz", gzipOf("a\n"))
			store.set("d/sub/b.txt.gz", gzipOf("b\n"))
			saveLock(env, store.source)
			listing := env.Run("ls", "--json", store.source, "@join")
			env.Run("verify", "corpus.lock")

			store.set("d/added.txt.gz", gzipOf("added\n"))
			idOf := func(listing string) string { return listing[strings.Index(listing, `"id"`):] }
			if got := env.Run("ls", "--json", "corpus.lock", "@join"); idOf(got) != idOf(listing) {
				t.Errorf("the source showed %s, and its lock %s", listing, got)
			}

			store.set("d/sub/b.txt.gz", gzipOf("B\n"))
			wantText(t, env.Fail("verify", "corpus.lock"), "b.txt.gz", "1 of 2 objects")
			if !store.keepsOld {
				wantText(t, env.Fail("cat", "corpus.lock", "@join/all.txt"), "b.txt.gz", "changed")
			} else if got := env.Run("cat", "corpus.lock", "@join/all.txt"); got != "a\nb\n" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestALockShowsTheTreeOfItsManifest(t *testing.T) {
	env := dsfstest.New(t)
	host := newHost(t)
	host.Set(components+"FreeLaw_Opinions.jsonl.zst", zstdOf(`{"text":"court"}`+"\n"))
	env.Setenv("DSFS_MIRROR", "https://the-eye.eu/="+host.URL+"/pile/")
	for _, name := range []string{"raw/en/0.txt.gz", "raw/en/1.txt.gz", "raw/de/0.txt.gz", "raw/a [1].txt.gz", "listed/x.txt.gz", "hidden.txt.gz"} {
		env.Write(name, gzipOf(name+"\n"))
	}
	archive := tarOf("member.txt", "member\n")
	env.Write("cut/t.tar.00", []byte(archive[:700]))
	env.Write("cut/t.tar.01", []byte(archive[700:]))
	env.Write("urls.txt", []byte("listed/x.txt.gz\n"))
	env.Write("data.yaml", []byte(`version: 1
files:
  folder: raw
  "{lang=en,de}.txt": {concat: "raw/{lang}/*.gz"}
  braces: "raw/{en,de}"
  pieces: {parts: "cut/t.tar.*"}
  list: {list: urls.txt}
  viewed: {url: raw/en/, view: "@join/@lines=2"}
  law.jsonl: catalog:pile/free_law/train.jsonl
  hidden.txt: {url: hidden.txt.gz, unlisted: true}
  absent.txt: {url: absent.txt, unlisted: true}
`))
	show := func(source string) string {
		return env.Run("count", source) + env.Run("cat", source, "in", "in/hidden.txt", "in/@raw/folder/en")
	}
	want := show("in=data.yaml")
	saveLock(env, "in=data.yaml")
	env.Write("raw/en/2.txt.gz", gzipOf("added\n"))
	env.Write("raw/fr/0.txt.gz", gzipOf("added\n"))
	env.Write("cut/t.tar.02", []byte("added"))
	if err := os.Remove(env.Path("data.yaml")); err != nil {
		t.Fatal(err)
	}
	if got := show("corpus.lock"); got != want {
		t.Errorf("the lock shows:\n%q\nand its manifest showed:\n%q", got, want)
	}
	if got := string(env.Mount("corpus.lock").Read("in/en.txt")); got != "raw/en/0.txt.gz\nraw/en/1.txt.gz\n" {
		t.Errorf("mounted, got %q", got)
	}
}

func TestALockHoldsNoSecret(t *testing.T) {
	env := dsfstest.New(t)
	server := webtest.New(t)
	server.Set("0.txt", []byte("0\n"))
	server.Set("1.txt", []byte("1\n"))
	const query = "?X-Amz-Signature=SECRET&token=SECRET"
	server.SetHook(webtest.Refuse(1000, http.StatusForbidden, "", func(r *http.Request) bool { return "?"+r.URL.RawQuery != query }))
	withLogin := strings.Replace(server.URL, "://", "://me:SECRET@", 1)
	env.Write("data.yaml", fmt.Appendf(nil, "version: 1\nbase: %s\nfiles:\n  '{n=0,1}.txt': '{n}.txt%s'\n", withLogin, query))
	for _, source := range []string{withLogin + "/{0,1}.txt" + query, "data.yaml"} {
		result := env.Try("lock", source)
		if result.Code != 0 || strings.Contains(result.Stdout+result.Stderr, "SECRET") {
			t.Errorf("%+v", result)
		}
		wantText(t, result.Stderr, "--mirror")
		env.Write("corpus.lock", []byte(result.Stdout))
		if got := env.Run("cat", "--mirror", server.URL+"/="+withLogin+"/"+query, "corpus.lock"); got != "0\n1\n" {
			t.Errorf("got %q", got)
		}
	}
}

func TestWhatCannotBeLockedOrOpened(t *testing.T) {
	env := dsfstest.New(t)
	server := webtest.New(t)
	url := server.Set("a.txt", []byte("a\n"))
	wantText(t, env.Fail("lock", server.URL+"/{a,missing}.txt"), "missing.txt")

	saveLock(env, url)
	env.Write("copy/a.txt", []byte("b\n"))
	wantText(t, env.Fail("cat", "--mirror", server.URL+"/=./copy/", "corpus.lock"), "--mirror")

	remote := server.Set("local.lock", []byte(saveLock(env, "copy")))
	wantText(t, env.Fail("cat", remote), "cannot name local files")

	server.SetQuirks(webtest.Quirks{Validators: webtest.NoValidators})
	wantText(t, env.Fail("lock", url), "no version")
}

func TestALateLineOfALockTakesFewRequests(t *testing.T) {
	const shards = 300
	env := dsfstest.New(t)
	server := s3test.New(t)
	setEnv(env, server.Env())
	for i := range shards {
		server.Set(fmt.Sprintf("d/%03d.txt.gz", i), gzipOf(fmt.Sprintf("%d\n", i+1)))
	}
	env.Setenv("DSFS_INDEX_STORE", "s3://bucket/indexes/")
	remote := server.Set("corpus.lock", []byte(saveLock(env, "s3://bucket/d/")))
	env.Run("index", "--cache-dir", "indexer", remote)
	before := server.Requests()
	if got := env.Run("cat", remote, "@join/@lines=290/train.txt"); got != "290\n" {
		t.Errorf("got %q", got)
	}
	if requests := server.Requests() - before; requests > 10 {
		t.Errorf("%d requests", requests)
	}

	env.Run("verify", "--versions-only", "s3://bucket/d/")
	server.Set("d/007.txt.gz", gzipOf("replaced\n"))
	wantText(t, env.Fail("verify", "--versions-only", "s3://bucket/d/"), "007.txt.gz", "recorded another version", "1 failed")
}

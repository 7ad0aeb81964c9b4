package gcs

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/compute/metadata"
	"cloud.google.com/go/storage"
	"github.com/fsouza/fake-gcs-server/fakestorage"

	"dsfs/internal/store"
	"dsfs/internal/store/retry"
	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/gcstest"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

var content = storetest.Content(1, 50_000)

func connect(t *testing.T, server *gcstest.Server, config Config) store.Store {
	storetest.Setenv(t, server.Env()...)
	config.Emulator, config.Transport = server.URL, wire.New(wire.Config{Silence: time.Second})
	return retry.New(New(config), time.Minute, slog.New(slog.DiscardHandler))
}

type tokenFunc func() (*auth.Token, error)

func (f tokenFunc) Token(context.Context) (*auth.Token, error) { return f() }

func finding(tokens auth.TokenProvider, err error) Config {
	return Config{Credentials: func(string) (auth.TokenProvider, error) { return tokens, err }}
}

func fixed(token string) tokenFunc {
	return func() (*auth.Token, error) { return &auth.Token{Value: token}, nil }
}

func TestCredentials(t *testing.T) {
	server := gcstest.New(t)
	url := server.Set("x", content)
	anonymous := connect(t, server, finding(nil, nil))
	storetest.WantObject(t, anonymous, url, content)
	storetest.WantStatError(t, connect(t, server, finding(nil, errors.New("bad key"))), url, fs.ErrPermission, "bad key")

	server.SetAccess(gcstest.Access{Token: "right"})
	storetest.WantStatError(t, anonymous, url, fs.ErrPermission, "no Google credentials", "gcloud auth")
	storetest.WantStatError(t, connect(t, server, finding(fixed("wrong"), nil)), url, fs.ErrPermission, "has no access", "add --anonymous")
	revoked := tokenFunc(func() (*auth.Token, error) { return nil, errors.New("invalid_grant") })
	storetest.WantStatError(t, connect(t, server, finding(revoked, nil)), url, fs.ErrPermission, "invalid_grant", "gcloud auth")
}

func TestThrottledTokenServerIsAnOutage(t *testing.T) {
	server := gcstest.New(t)
	server.SetAccess(gcstest.Access{Token: "right"})
	url := server.Set("x", content)
	for _, status := range []int{429, 500, 502, 504, 403} {
		// Federation is run for real, because its errors are known only by their text.
		exchange := webtest.NewFront(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"access_token":"right","expires_in":3600}`)
		}))
		exchange.SetHook(webtest.Refuse(1, status, "", nil))
		path := t.TempDir() + "/credentials.json"
		text := fmt.Sprintf(`{"type":"external_account","audience":"a","subject_token_type":"t","token_url":%q,"credential_source":{"file":%q}}`, exchange.URL, path)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", path)
		for _, config := range []Config{
			{Credentials: DefaultCredentials},
			failingOnce(fmt.Errorf("credentials: cannot fetch token: %w", &metadata.Error{Code: status})),
			failingOnce(&auth.Error{Response: &http.Response{StatusCode: status}}),
		} {
			if s := connect(t, server, config); status == http.StatusForbidden {
				storetest.WantStatError(t, s, url, fs.ErrPermission, "--anonymous")
			} else {
				storetest.WantObject(t, s, url, content)
			}
		}
	}
}

func failingOnce(err error) Config {
	var calls atomic.Int64
	return finding(tokenFunc(func() (*auth.Token, error) {
		if calls.Add(1) == 1 {
			return nil, err
		}
		return fixed("right")()
	}), nil)
}

func TestAnonymousByChoice(t *testing.T) {
	server := gcstest.New(t)
	url := server.Set("x", content)
	s := connect(t, server, Config{Anonymous: true, Credentials: finding(nil, errors.New("looked for")).Credentials})
	storetest.WantObject(t, s, url, content)
	server.SetAccess(gcstest.Access{Token: "right"})
	storetest.WantStatError(t, s, url, fs.ErrPermission, "--anonymous sends no credentials")
}

func TestScopeIsTheLeastNeeded(t *testing.T) {
	server := gcstest.New(t)
	var scopes []string
	s := connect(t, server, Config{Credentials: func(scope string) (auth.TokenProvider, error) {
		scopes = append(scopes, scope)
		return fixed("token"), nil
	}})
	if s.Key("gs://bucket/x") == New(Config{}).Key("gs://bucket/x") || scopes != nil {
		t.Errorf("key %s, searches %v", s.Key("gs://bucket/x"), scopes)
	}
	if storetest.WantObject(t, s, server.Set("x", content), content); server.Requests() != 2 {
		t.Errorf("%d requests", server.Requests())
	}
	err := s.Put(t.Context(), "gs://bucket/y", storetest.Section(content))
	if err != nil || !slices.Equal(scopes, []string{storage.ScopeReadOnly, storage.ScopeReadWrite}) {
		t.Errorf("scopes %v, error %v", scopes, err)
	}
}

func TestBrokenCredentialsFile(t *testing.T) {
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", t.TempDir()+"/missing.json")
	server := gcstest.New(t)
	_, err := connect(t, server, Config{Credentials: DefaultCredentials}).Stat(t.Context(), server.Set("x", nil))
	if storetest.WantError(t, err, fs.ErrPermission, "missing.json"); errors.Is(err, fs.ErrNotExist) {
		t.Error("the object is reported missing")
	}
}

func TestOutputOfACredentialProgramIsNotShown(t *testing.T) {
	server, folder := gcstest.New(t), t.TempDir()
	text := fmt.Sprintf(`{"type":"external_account","audience":"a","subject_token_type":"t","token_url":%q,"credential_source":{"executable":{"command":"echo SECRET"}}}`, server.URL)
	if err := os.WriteFile(folder+"/credentials.json", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	storetest.Setenv(t, "GOOGLE_APPLICATION_CREDENTIALS="+folder+"/credentials.json", "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1")
	_, err := connect(t, server, Config{Credentials: DefaultCredentials}).Stat(t.Context(), server.Set("x", nil))
	if storetest.WantError(t, err, fs.ErrPermission, "run it by hand"); strings.Contains(fmt.Sprint(err), "SECRET") {
		t.Error(err)
	}
}

func TestRequesterPays(t *testing.T) {
	server := gcstest.New(t)
	server.SetAccess(gcstest.Access{RequesterPays: true})
	url := server.Set("x", content)
	storetest.WantStatError(t, connect(t, server, Config{}), url, fs.ErrPermission, "--billing-project")
	s := connect(t, server, Config{BillingProject: "mine"})
	storetest.WantObject(t, s, url, content)
	_, err := storetest.List(t, s, "gs://bucket/")
	if err = errors.Join(err, s.Put(t.Context(), url, storetest.Section(content))); err != nil {
		t.Error(err)
	}
}

func TestStoredWithContentEncodingGzip(t *testing.T) {
	var stored bytes.Buffer
	writer := gzip.NewWriter(&stored)
	if _, err := writer.Write(content); errors.Join(err, writer.Close()) != nil {
		t.Fatal(err)
	}
	server := gcstest.New(t)
	server.Fake.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: gcstest.Bucket, Name: "x", ContentEncoding: "gzip"}, Content: stored.Bytes()})
	s := connect(t, server, Config{})
	object := storetest.WantObject(t, s, "gs://bucket/x", stored.Bytes())
	storetest.WantRange(t, s, object, stored.Bytes(), 1000, 1000)
	server.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Del("Accept-Encoding")
		return false
	})
	for off := range int64(2) {
		if _, err := s.Open(t.Context(), object, off, 10); err == nil {
			t.Errorf("inflated bytes were accepted at %d", off)
		}
	}
}

func TestSilentBody(t *testing.T) {
	server := gcstest.New(t)
	s := connect(t, server, Config{})
	server.FailNth(2, webtest.Stall)
	storetest.WantObject(t, s, server.Set("x", content), content)
}

func TestNamesThatNoFilesystemHas(t *testing.T) {
	server := gcstest.New(t)
	s := connect(t, server, Config{})
	for _, name := range []string{"a//x", "a/./x", "a/../x", "a/.", "a/.."} {
		server.Set(name, []byte(name))
	}
	entries, err := storetest.List(t, s, "gs://bucket/a/")
	if err != nil || len(entries) != 5 {
		t.Fatalf("listed %v, error %v", entries, err)
	}
	for name, entry := range entries {
		if entry.Folder {
			name += "x"
		}
		storetest.WantObject(t, s, "gs://bucket/a/"+name, []byte("a/"+name))
	}
}

func TestTokenFollowsNoRedirect(t *testing.T) {
	server, other := gcstest.New(t), webtest.New(t)
	server.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		return true
	})
	storetest.WantStatError(t, connect(t, server, finding(fixed("token"), nil)), "gs://bucket/x", nil, "307")
	if other.Requests() > 0 {
		t.Error("the redirect was followed")
	}
}

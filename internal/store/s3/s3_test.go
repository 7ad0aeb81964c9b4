package s3

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/retry"
	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/storetest"
)

var content = storetest.Content(1, 50_000)

func start(t *testing.T) (*s3test.Server, string) {
	server := s3test.New(t)
	storetest.Setenv(t, server.Env()...)
	return server, server.Set("x", content)
}

func connect(config Config) store.Store {
	if config.Transport == nil {
		config.Transport = wire.New(wire.Config{}).Trusting
	}
	return retry.New(New(config), time.Minute, slog.New(slog.DiscardHandler))
}

func TestAnonymous(t *testing.T) {
	server, url := start(t)
	storetest.Setenv(t, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
	s := connect(Config{})
	storetest.WantObject(t, s, url, content)
	server.SetAccess(s3test.Access{Private: true})
	storetest.WantStatError(t, s, url, fs.ErrPermission, "no AWS credentials", "AWS_PROFILE", "missing object")
}

func TestProfiles(t *testing.T) {
	server, url := start(t)
	server.SetAccess(s3test.Access{Private: true})
	path := t.TempDir() + "/config"
	text := fmt.Sprintf("[profile work]\nendpoint_url = %s\naws_access_key_id = %s\naws_secret_access_key = x\nmax_attempts = 9\n"+
		"[profile broken]\nendpoint_url = %[1]s\ncredential_process = echo SECRET\n", server.URL, s3test.AccessKey)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	storetest.Setenv(t, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_ENDPOINT_URL=", "AWS_CONFIG_FILE="+path, "AWS_PROFILE=work")
	s := connect(Config{})
	if key := s.Key(url); !strings.Contains(key, server.URL) || server.Requests() > 0 {
		t.Fatalf("key %s, after %d requests", key, server.Requests())
	}
	storetest.WantObject(t, s, url, content)

	server.SetAccess(s3test.Access{})
	t.Setenv("AWS_PROFILE", "broken")
	_, err := connect(Config{Endpoint: server.URL}).Stat(t.Context(), url)
	if storetest.WantError(t, err, fs.ErrPermission, "credential_process"); strings.Contains(fmt.Sprint(err), "SECRET") {
		t.Error(err)
	}
	t.Setenv("AWS_PROFILE", "mistyped")
	storetest.WantStatError(t, connect(Config{Endpoint: server.URL}), url, fs.ErrPermission, "mistyped")
}

func TestRegionIsDiscoveredOnce(t *testing.T) {
	server, url := start(t)
	server.SetAccess(s3test.Access{Region: "eu-west-3"})
	s := connect(Config{})
	object := storetest.WantObject(t, s, url, content)
	before := server.Requests()
	if storetest.WantRange(t, s, object, content, 5, 5); server.Requests() != before+1 {
		t.Errorf("%d requests", server.Requests()-before)
	}
	if err := connect(Config{}).Put(t.Context(), url, storetest.Section(content[:9])); err != nil {
		t.Error(err)
	}
	storetest.WantObject(t, s, url, content[:9])
}

func TestRequesterPays(t *testing.T) {
	server, url := start(t)
	server.SetAccess(s3test.Access{RequesterPays: true})
	storetest.WantStatError(t, connect(Config{}), url, fs.ErrPermission, "--requester-pays")
	s := connect(Config{RequesterPays: true})
	storetest.WantObject(t, s, url, content)
	_, err := storetest.List(t, s, "s3://bucket/")
	if err = errors.Join(err, s.Put(t.Context(), url, storetest.Section(content))); err != nil {
		t.Error(err)
	}
}

// nowhere sends nothing, and fails with the address that it was given.
type nowhere struct{}

func toNowhere(*x509.CertPool) http.RoundTripper { return nowhere{} }

func (nowhere) RoundTrip(r *http.Request) (*http.Response, error) {
	return nil, wire.Classify(&net.DNSError{Name: r.URL.Host + r.URL.Path, IsNotFound: true})
}

func TestAddressing(t *testing.T) {
	start(t)
	t.Setenv("AWS_ENDPOINT_URL", "")
	for want, config := range map[string]Config{
		"host bucket.s3.us-east-1.amazonaws.com/x":                      {},
		"host bucket.store.invalid/x; this endpoint may need --s3-path": {Endpoint: "https://store.invalid"},
		"host store.invalid/bucket/x":                                   {Endpoint: "https://store.invalid/", PathStyle: true},
		"host minio:9000/bucket/x":                                      {Endpoint: "http://minio:9000"},
	} {
		config.Transport = toNowhere
		storetest.WantStatError(t, connect(config), "s3://bucket/x", nil, want)
	}
}

func TestErrorCodes(t *testing.T) {
	server, url := start(t)
	s := connect(Config{})
	object := storetest.Stat(t, s, url)
	for _, c := range []struct {
		status       int
		code, phrase string
	}{{400, "RequestTimeout", ""}, {503, "SlowDown", ""}, {403, "InvalidObjectState", "restore"}, {400, "ExpiredToken", "expired"}} {
		var done atomic.Bool
		server.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
			if done.Swap(true) {
				return false
			}
			s3test.Refuse(w, c.status, c.code)
			return true
		})
		if c.phrase == "" {
			storetest.WantRange(t, s, object, content, 0, 9)
		} else {
			_, err := connect(Config{}).Open(t.Context(), object, 0, 9)
			storetest.WantError(t, err, fs.ErrPermission, c.phrase)
		}
	}
}

func TestIfMatchIgnored(t *testing.T) {
	server, url := start(t)
	server.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Del("If-Match")
		return false
	})
	s := connect(Config{})
	object := storetest.Stat(t, s, url)
	server.Set("x", storetest.Content(2, len(content)))
	_, err := s.Open(t.Context(), object, 1, 1)
	storetest.WantError(t, err, fault.ErrChanged)
}

func TestTruncatedListingWithNoToken(t *testing.T) {
	server, _ := start(t)
	server.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
		return true
	})
	_, err := storetest.List(t, connect(Config{}), "s3://bucket/")
	storetest.WantError(t, err, nil, "ListObjectsV2")
}

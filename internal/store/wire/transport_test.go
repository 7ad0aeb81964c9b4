package wire_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/retry"
	"dsfs/internal/store/web"
	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

func connect(t *testing.T, config wire.Config, outage time.Duration) store.Store {
	service, err := web.New(wire.New(config), nil)
	if err != nil {
		t.Fatal(err)
	}
	return retry.New(service, outage, slog.New(slog.DiscardHandler))
}

func TestSilenceIsRetried(t *testing.T) {
	server, content := webtest.New(t), storetest.Content(1, 100_000)
	s := connect(t, wire.Config{Silence: 300 * time.Millisecond}, 0)
	object := storetest.Stat(t, s, server.Set("x", content))
	server.FailNth(1, webtest.Ignore)
	server.FailNth(2, webtest.Stall)
	storetest.WantRange(t, s, object, content, 0, object.Size)
}

func TestSilentHandshake(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s := connect(t, wire.Config{Silence: 50 * time.Millisecond}, time.Millisecond)
	storetest.WantStatError(t, s, "https://"+listener.Addr().String()+"/x", fault.ErrUnavailable)
}

func TestOnlyTimeInsideReadIsSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		content := storetest.Content(1, 1<<20)
		dial := webtest.Pipe(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1/x", nil)
		response, err := wire.New(wire.Config{Dial: dial}).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		<-time.After(time.Hour) // on the simulated clock
		if got, err := io.ReadAll(response.Body); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%d bytes, error %v", len(got), err)
		}
	})
}

func TestSlowServerIsGivenLonger(t *testing.T) {
	server := webtest.New(t)
	server.SetFaults(webtest.Faults{Latency: 100 * time.Millisecond})
	storetest.WantObject(t, connect(t, wire.Config{Silence: 30 * time.Millisecond}, 0), server.Set("x", []byte("x")), []byte("x"))
}

func TestConnectionsAreLimitedAndReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inside, dials atomic.Int64
		dial := webtest.Pipe(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if n := inside.Add(1); n > 3 {
				t.Errorf("%d requests at once", n)
			}
			<-time.After(time.Second) // until all other requests have had their chance
			inside.Add(-1)
			_, _ = w.Write([]byte("x"))
		}))
		s := connect(t, wire.Config{Connections: 3, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.Add(1)
			return dial(ctx, network, address)
		}}, 0)
		var group sync.WaitGroup
		for range 40 {
			group.Go(func() { storetest.WantRange(t, s, store.Object{URL: "http://127.0.0.1/x", Size: 1}, []byte("x"), 0, 1) })
		}
		if group.Wait(); dials.Load() > 10 {
			t.Errorf("%d connections", dials.Load())
		}
	})
}

func TestUnreadBodyYieldsItsConnection(t *testing.T) {
	server, content := webtest.New(t), storetest.Content(1, 1<<20)
	s := connect(t, wire.Config{Connections: 1}, 0)
	object := storetest.Stat(t, s, server.Set("x", content))
	unread, err := s.Open(t.Context(), object, 0, object.Size)
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	storetest.WantRange(t, s, object, content, 5, 5)
	if got, err := io.ReadAll(unread); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d bytes, error %v", len(got), err)
	}
}

func TestStuckObjectHoldsUpNoOther(t *testing.T) {
	for name, misbehave := range map[string]http.HandlerFunc{
		"silent":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"failing": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
	} {
		t.Run(name, func(t *testing.T) {
			server := webtest.New(t)
			s := connect(t, wire.Config{Connections: 4, Silence: time.Hour}, time.Hour)
			var arrivals atomic.Int64
			crowded := make(chan struct{})
			server.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/stuck" {
					if arrivals.Add(1) == 3 {
						close(crowded)
					}
					misbehave(w, r)
				}
				return r.URL.Path == "/stuck"
			})
			ctx, cancel := context.WithCancel(t.Context())
			var group sync.WaitGroup
			for range 12 {
				group.Go(func() {
					_, err := s.Stat(ctx, server.URL+"/stuck")
					storetest.WantError(t, err, context.Canceled)
				})
			}
			<-crowded
			storetest.WantObject(t, s, server.Set("other", []byte("x")), []byte("x"))
			cancel()
			group.Wait()
		})
	}
}

// dialer's resolver answers every query with one response code, and no network.
func dialer(code byte) *net.Dialer {
	return &net.Dialer{Resolver: &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			var length uint16
			_ = binary.Read(server, binary.BigEndian, &length)
			message := make([]byte, length)
			if _, err := io.ReadFull(server, message); err == nil && length > 4 {
				message[2], message[3] = message[2]|0x80, 0x80|code
				_, _ = server.Write(append(binary.BigEndian.AppendUint16(nil, length), message...))
			}
		}()
		return client, nil
	}}}
}

func TestPermanentFailures(t *testing.T) {
	const serverFailure, noSuchName = 2, 3
	storetest.Setenv(t, "HTTP_PROXY=", "http_proxy=")
	_, err := connect(t, wire.Config{Dial: dialer(serverFailure).DialContext}, time.Millisecond).Stat(t.Context(), "http://data.invalid/x")
	storetest.WantError(t, err, fault.ErrUnavailable)

	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	s := connect(t, wire.Config{Dial: dialer(noSuchName).DialContext}, 20*time.Second)
	for url, phrase := range map[string]string{
		"http://data.invalid/x": "unknown host data.invalid",
		untrusted.URL + "/x":    "SSL_CERT_FILE",
		strings.Replace(webtest.New(t).URL, ":", "s:", 1) + "/x": "not https://",
		"http://127.0.0.1:99999/x":                               "invalid port",
	} {
		_, err := s.Stat(t.Context(), url)
		if storetest.WantError(t, err, nil, phrase); errors.Is(err, fault.ErrUnavailable) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestPausesAskedFor(t *testing.T) {
	server := webtest.New(t)
	for _, c := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{"Retry-After": {"7"}}, 7 * time.Second},
		{http.Header{"Retry-After": {"Wed, 01 Jan 2020 00:01:00 GMT"}, "Date": {"Wed, 01 Jan 2020 00:00:00 GMT"}}, time.Minute},
		{http.Header{"Retry-After": {"-1"}}, 0},
		{http.Header{"Ratelimit": {`"api";r=5;t=99, "resolvers"; r=0; t=42`}, "Retry-After": {"1"}}, 42 * time.Second},
		{http.Header{"Ratelimit": {`"api";r=5;t=99`}, "Retry-After": {"1"}}, time.Second},
	} {
		server.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
			for name, values := range c.header {
				w.Header()[name] = values
			}
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		_, err := wire.New(wire.Config{}).RoundTrip(request) //nolint:bodyclose // there is no reply
		if temporary, ok := errors.AsType[*store.Temporary](err); !ok || temporary.After != c.want {
			t.Errorf("%v gave %#v", c.header, err)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{"bytes 0-9/10", "bytes 5-9/*", "bytes */0", `"api";r=0;t=99999999999999999999`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if first, last, size, err := wire.ContentRange(text); err == nil && (first < 0 || last-first+1 <= 0 || size != -1 && size <= last) {
			t.Errorf("%q is %d-%d/%d", text, first, last, size)
		}
		if wait := wire.QuotaReset(http.Header{"Ratelimit": {text}}); wait < 0 {
			t.Errorf("%q asks for %v", text, wait)
		}
	})
}

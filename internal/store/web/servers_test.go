package web

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/retry"
	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

// bare leaves the validators out of a 206.
type bare struct{ http.ResponseWriter }

func (w bare) WriteHeader(status int) {
	if status == http.StatusPartialContent {
		w.Header().Del("ETag")
	}
	w.ResponseWriter.WriteHeader(status)
}

func TestVersionIsTheSameHoweverItIsFound(t *testing.T) {
	server, url := serve(t, nil)
	server.SetQuirks(webtest.Quirks{Validators: webtest.WeakETag})
	want := storetest.Stat(t, connect(t), url)
	for _, quirks := range []webtest.Quirks{{}, {RefuseHead: true}, {RefuseHead: true, NoLength: true}} {
		quirks.Validators = webtest.WeakETag
		server.SetQuirks(quirks)
		server.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
			server.ServeHTTP(bare{w}, r)
			return true
		})
		if got := storetest.Stat(t, connect(t), url); got != want {
			t.Errorf("%+v: %+v, want %+v", quirks, got, want)
		}
		storetest.WantStatOpen(t, connect(t), url, content, 9)
	}
}

func TestCookiesForManyPathsAreBounded(t *testing.T) {
	server, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Cookie") != "" {
			t.Errorf("the cookie for %s is still kept", r.URL.Path)
		}
		w.Header().Set("Set-Cookie", "ticket=1; Path="+r.URL.Path)
		return false
	})
	s := connect(t)
	storetest.Stat(t, s, url)
	for i := range maxCookies {
		storetest.Stat(t, s, server.Set(fmt.Sprint(i), content))
	}
	storetest.Stat(t, s, url)
}

func TestCookies(t *testing.T) {
	other, target := serve(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if cookie := r.Header.Get("Cookie"); cookie != "" {
			t.Errorf("another server got %s", cookie)
		}
		return false
	})
	server, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		if cookies := r.Header.Get("Cookie"); !strings.HasPrefix(cookies, "mine=1") || len(cookies) > 2000 {
			t.Errorf("cookies %q", cookies)
		}
		if r.URL.Path == "/away" {
			w.Header().Set("Set-Cookie", fmt.Sprintf("c%s=1; Domain=127.0.0.1; Path=/", r.URL.RawQuery))
			http.Redirect(w, r, target, http.StatusFound)
		}
		return r.URL.Path == "/away"
	})
	server.SetQuirks(webtest.Quirks{NeedCookie: true})
	s := connect(t, server.URL+"=Cookie: mine=1")
	if storetest.WantObject(t, s, url, content); server.Requests() != 3 { // the redirect, the first byte, and the rest
		t.Errorf("%d requests", server.Requests())
	}
	for i := range 300 {
		storetest.Stat(t, s, fmt.Sprint(server.URL, "/away?", i))
	}
	if storetest.WantObject(t, s, url, content); other.Requests() != 300 {
		t.Errorf("%d redirects", other.Requests())
	}
}

func TestThrottlingWith403(t *testing.T) {
	server, url := serve(t, nil)
	next, s := server.Set("next", content), connect(t)
	object := storetest.Stat(t, s, url)
	for _, read := range []func(){
		func() { storetest.WantRange(t, s, object, content, 0, 9) },
		func() { storetest.WantRange(t, s, object, content, 9, 9) },
		func() { storetest.WantObject(t, s, next, content) },
	} {
		server.SetHook(webtest.Refuse(5, http.StatusForbidden, "", nil))
		read()
	}
}

// simulate connects to a server that hook is in front of, on a simulated clock.
func simulate(t *testing.T, outage time.Duration, hook webtest.Hook) store.Store {
	service, err := New(wire.New(wire.Config{Dial: webtest.Pipe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", `"1"`); !hook(w, r) {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		}
	}))}), nil)
	if err != nil {
		t.Fatal(err)
	}
	return retry.New(service, outage, slog.New(slog.DiscardHandler))
}

const simulated = "http://127.0.0.1/"

func TestRealRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var closed atomic.Bool
		s := simulate(t, time.Hour, func(w http.ResponseWriter, r *http.Request) bool {
			refused := closed.Load() || r.URL.Path == "/private" || r.URL.Path == "/archived"
			if refused {
				w.WriteHeader(http.StatusForbidden)
			}
			return refused
		})
		wantRefusal := func(object store.Object, least, most time.Duration) {
			t.Helper()
			began := time.Now()
			_, err := s.Open(t.Context(), object, 0, 9)
			if waited := time.Since(began); !errors.Is(err, fs.ErrPermission) || waited < least || waited > most {
				t.Errorf("%s: %v after %v", object.URL, err, waited)
			}
		}
		storetest.WantStatError(t, s, simulated+"archived", fs.ErrPermission)
		wantRefusal(store.Object{URL: simulated + "archived", Size: 9}, 0, 0)
		public := storetest.WantObject(t, s, simulated+"x", content)
		signed := storetest.WantObject(t, s, simulated+"x?X-Amz-Signature=1", content)
		login := storetest.WantObject(t, s, "http://me:secret@127.0.0.1/x", content)
		wantRefusal(store.Object{URL: simulated + "private", Size: 9}, 0, 0)
		closed.Store(true)
		wantRefusal(signed, 0, 0)
		wantRefusal(login, 0, 0)
		wantRefusal(public, maxThrottling, maxThrottling+5*time.Second)
		wantRefusal(public, 0, 0)
	})
}

func TestARefusalDoesNotWaitOutAnotherObjectsFailure(t *testing.T) {
	for status, most := range map[int]time.Duration{http.StatusFound: 0, http.StatusInternalServerError: maxThrottling + 5*time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var broken atomic.Bool
			s := simulate(t, time.Hour, func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/private" {
					w.WriteHeader(http.StatusForbidden)
				} else if broken.Load() {
					http.Redirect(w, r, "/x", status)
				}
				return broken.Load()
			})
			storetest.WantObject(t, s, simulated+"x", content)
			broken.Store(true)
			began := time.Now()
			if storetest.WantStatError(t, s, simulated+"private", fs.ErrPermission); time.Since(began) > most {
				t.Errorf("status %d: took %v", status, time.Since(began))
			}
		})
	}
}

func TestThrottlingTakesFewerConnections(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusServiceUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var mu sync.Mutex
			inside, most := 0, map[int]int{} // by second
			s := simulate(t, time.Hour, func(w http.ResponseWriter, _ *http.Request) bool {
				second := int(time.Since(began).Seconds())
				mu.Lock()
				inside++
				most[second] = max(most[second], inside)
				mu.Unlock()
				time.Sleep(200 * time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				if inside--; second >= 1 && second < 20 {
					w.WriteHeader(status)
				}
				return second >= 1 && second < 20
			})
			object := storetest.WantObject(t, s, simulated+"x", content)
			var group sync.WaitGroup
			for range 16 {
				group.Go(func() {
					for time.Since(began) < 26*time.Second {
						storetest.WantRange(t, s, object, content, 0, 9)
					}
				})
			}
			if group.Wait(); most[0] != 12 || most[10] > 2 || most[25] != 12 {
				t.Errorf("status %d: requests at once, by second: %v", status, most)
			}
		})
	}
}

func pause(r *http.Request, d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	}
}

func TestSlowFirstByte(t *testing.T) {
	for _, afterHeaders := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			const delay = 40 * time.Second
			slow := func(w http.ResponseWriter, r *http.Request) bool {
				if !afterHeaders {
					pause(r, delay)
					return false
				}
				if w.Header().Set("Content-Length", fmt.Sprint(len(content))); r.Method == http.MethodGet {
					_ = http.NewResponseController(w).Flush()
					pause(r, delay)
					_, _ = w.Write(content)
				}
				return true
			}
			s := simulate(t, 0, slow)
			object := storetest.WantObject(t, s, simulated+"x", content)
			began := time.Now()
			if storetest.WantRange(t, s, object, content, 0, 9); time.Since(began) != delay {
				t.Errorf("once the server is known to be slow, a read takes %v", time.Since(began))
			}
			began = time.Now()
			_, err := storetest.Read(t, simulate(t, 35*time.Second, slow), object, 0, 9)
			if storetest.WantError(t, err, fault.ErrUnavailable, "silent"); time.Since(began) > 36*time.Second {
				t.Errorf("gave up after %v", time.Since(began))
			}
		})
	}
}

func TestSilentBodyOfASlowServerIsRetriedSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stall atomic.Bool
		s := simulate(t, 0, func(w http.ResponseWriter, r *http.Request) bool {
			if pause(r, 30*time.Second); !stall.Swap(false) {
				return false
			}
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			_, _ = w.Write(content[:9])
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return true
		})
		object := storetest.Stat(t, s, simulated+"x")
		stall.Store(true)
		began := time.Now()
		if storetest.WantRange(t, s, object, content, 0, 99); time.Since(began) > 70*time.Second {
			t.Errorf("took %v", time.Since(began))
		}
	})
}

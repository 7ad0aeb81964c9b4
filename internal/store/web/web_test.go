package web

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/retry"
	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/hubtest"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

var content = storetest.Content(1, 100_000)

func connect(t *testing.T, headers ...string) store.Store {
	service, err := New(wire.New(wire.Config{}), headers)
	if err != nil {
		t.Fatal(err)
	}
	return retry.New(service, time.Minute, slog.New(slog.DiscardHandler))
}

func TestEveryMixOfQuirks(t *testing.T) {
	for mix := range 64 {
		quirks := webtest.Quirks{IgnoreRange: mix&1 != 0, RefuseHead: mix&2 != 0, NoLength: mix&4 != 0, MaxRange: int64(mix & 8 * 4000), Validators: webtest.Validators(mix / 16)}
		t.Run(strconv.Itoa(mix), func(t *testing.T) {
			t.Parallel()
			server, s := webtest.New(t), connect(t)
			server.SetQuirks(quirks)
			server.SetFaults(webtest.Faults{Fail: 0.05, Cut: 0.2, Seed: uint64(mix)})
			storetest.WantObject(t, s, server.Set("empty", nil), nil)
			object := storetest.WantObject(t, s, server.Set("x", content), content)
			storetest.WantStatOpen(t, s, object.URL, content, 50_000)
			server.FailNth(1, webtest.Cut)
			storetest.WantRange(t, s, object, content, 0, 90_000)
			if quirks.IgnoreRange {
				_, err := s.Open(t.Context(), object, 1, 1)
				storetest.WantError(t, err, store.ErrNoRanges)
			} else {
				storetest.WantRange(t, s, object, content, 7, 90_000)
			}
			if (object.Version == "") != (quirks.Validators == webtest.NoValidators) {
				t.Errorf("version %q", object.Version)
			}
			server.SetFaults(webtest.Faults{})
			size := len(content)
			if object.Version == "" {
				size++ // all that can be noticed
			}
			server.Set("x", storetest.Content(2, size))
			_, err := storetest.Read(t, s, object, 0, object.Size)
			storetest.WantError(t, err, fault.ErrChanged)
		})
	}
}

// serve starts a server with one object, and a hook in front of it.
func serve(t *testing.T, hook webtest.Hook) (*webtest.Server, string) {
	server := webtest.New(t)
	server.SetHook(hook)
	return server, server.Set("x", content)
}

func TestIfMatchIgnored(t *testing.T) {
	server, url := serve(t, func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Del("If-Match")
		return false
	})
	s := connect(t)
	object := storetest.Stat(t, s, url)
	server.Set("x", storetest.Content(2, len(content)))
	_, err := s.Open(t.Context(), object, 1, 1)
	storetest.WantError(t, err, fault.ErrChanged)
}

func TestEmptyObjectAnswers416(t *testing.T) {
	_, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Range") != "" {
			http.Error(w, "unsatisfiable", http.StatusRequestedRangeNotSatisfiable)
		}
		return true
	})
	storetest.WantObject(t, connect(t), url, nil)
}

func TestWrongRangeIsRefused(t *testing.T) {
	_, url := serve(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			r.Header.Set("Range", "bytes=0-9")
		}
		return false
	})
	s := connect(t)
	_, err := s.Open(t.Context(), storetest.Stat(t, s, url), 10, 10)
	storetest.WantError(t, err, nil, "sent byte 0")
}

func TestBodyThatEndsWithItsConnection(t *testing.T) {
	var gets atomic.Int64
	_, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("Transfer-Encoding", "identity")
		if r.Method == http.MethodGet && gets.Add(1) == 2 {
			_, _ = w.Write(content[:5000])
		} else {
			_, _ = w.Write(content)
		}
		return true
	})
	storetest.WantObject(t, connect(t), url, content)
}

func TestAMaintenanceNoticeIsNotTakenForData(t *testing.T) {
	for _, quirks := range []webtest.Quirks{{}, {Validators: webtest.NoValidators}} {
		for _, notice := range []string{"<html>Back soon", `{"error": "back soon"}`, strings.Repeat("Back soon. ", 200)} {
			server, url := serve(t, nil)
			server.SetQuirks(quirks)
			s := connect(t)
			object := storetest.Stat(t, s, url)
			var requests atomic.Int64
			server.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
				if requests.Add(1) > 1 {
					return false
				}
				fmt.Fprint(w, notice)
				return http.NewResponseController(w).Flush() == nil // so that it has no length
			})
			storetest.WantRange(t, s, object, content, 0, 1000)
		}
	}
}

func TestContentEncoding(t *testing.T) {
	server, url := serve(t, nil)
	s := connect(t)
	server.SetQuirks(webtest.Quirks{Header: http.Header{"Content-Encoding": {"gzip"}}})
	storetest.WantRange(t, s, storetest.WantObject(t, s, url, content), content, 9, 99)

	// Cloud Storage inflates such an object, unless the client accepts gzip.
	server.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("X-Goog-Stored-Content-Encoding", "gzip")
		if r.Header.Get("Accept-Encoding") != "gzip" {
			fmt.Fprint(w, "inflated")
		}
		return r.Header.Get("Accept-Encoding") != "gzip"
	})
	storetest.WantRange(t, s, storetest.WantObject(t, s, url, content), content, 9, 99)

	server.SetHook(nil)
	server.SetQuirks(webtest.Quirks{Header: http.Header{"Content-Encoding": {"br"}}})
	storetest.WantStatError(t, s, url, fault.ErrUnsupported, "br")
}

func TestDateOfThisSecondIsNoValidator(t *testing.T) {
	t.Parallel()
	server, url := serve(t, func(w http.ResponseWriter, _ *http.Request) bool {
		now := []string{time.Now().UTC().Format(http.TimeFormat)}
		w.Header()["Date"], w.Header()["Last-Modified"] = now, now
		return false
	})
	server.SetQuirks(webtest.Quirks{Validators: webtest.NoValidators})
	if object := storetest.WantObject(t, connect(t), url, content); object.Version != "" {
		t.Errorf("version %q", object.Version)
	}
}

func TestRedirectTargetIsReusedAndRenewed(t *testing.T) {
	hub, s := hubtest.New(t), connect(t)
	hub.Set("x", content)
	object := storetest.Stat(t, s, hub.URL+"/datasets/"+hubtest.Repo+"/resolve/main/x")
	for want := range int64(3) {
		for off := range int64(5) {
			storetest.WantRange(t, s, object, content, off, 1000)
		}
		if hub.Requests() != want+2 || hub.Leaked() {
			t.Errorf("resolved %d times, want %d; leaked %v", hub.Requests(), want+2, hub.Leaked())
		}
		hub.Expire()
	}
}

func TestRedirects(t *testing.T) {
	var ticket atomic.Int64
	server, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch path := r.URL.Path; {
		case path == "/once":
			http.Redirect(w, r, fmt.Sprint("/x?", ticket.Add(1)), http.StatusFound)
		case path == "/loop":
			http.Redirect(w, r, path, http.StatusFound)
		case path == "/folder":
			http.Redirect(w, r, "/folder/", http.StatusMovedPermanently)
		case path == "/file":
			http.Redirect(w, r, "file:///x", http.StatusFound)
		case path == "/folder/":
			fmt.Fprint(w, "<html>")
		case r.URL.RawQuery != fmt.Sprint(ticket.Add(1)-1):
			w.WriteHeader(http.StatusForbidden)
		default:
			return false
		}
		return true
	})
	s := connect(t)
	object := storetest.WantObject(t, s, server.URL+"/once", content)
	before := server.Requests()
	if storetest.WantRange(t, s, object, content, 5, 5); server.Requests()-before != 2 {
		t.Errorf("%d requests for a target that works once", server.Requests()-before)
	}
	storetest.WantStatError(t, s, server.URL+"/loop", fault.ErrLimit)
	storetest.WantStatError(t, s, server.URL+"/folder", fs.ErrNotExist, "folder")
	storetest.WantStatError(t, s, server.URL+"/file", nil, "not an http(s) address")
	storetest.WantStatError(t, s, url+"?X-Amz-Signature=old", fs.ErrPermission, "expired")
}

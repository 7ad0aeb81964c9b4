package storetest

import (
	"context"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/webtest"
)

// RunFaults runs the part of the suite that needs a network to break.
func RunFaults(t *testing.T, start func(*testing.T) Backend) {
	for _, test := range []struct {
		name string
		run  func(Backend, *testing.T)
	}{
		{"EachRequestFails", Backend.testEachRequestFails},
		{"RandomFaults", Backend.testRandomFaults},
		{"ResumesFromTheByteReached", Backend.testResumes},
		{"Outage", Backend.testOutage},
		{"FailedPage", Backend.testFailedPage},
		{"Refused", Backend.testRefused},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(start(t), t) })
	}
}

func (b Backend) testEachRequestFails(t *testing.T) {
	content := Content(1, 50_000)
	url := b.Set("folder/object", content)
	scenario := func() {
		s := b.Connect(patient)
		WantRange(t, s, WantObject(t, s, url, content), content, 1000, 30_000)
		WantStatOpen(t, s, url, content, 30_000)
		if b.Lists {
			if entries, err := List(t, s, b.Root+"folder/"); err != nil || len(entries) != 1 {
				t.Errorf("listed %v, error %v", entries, err)
			}
		}
		if b.Writes {
			if err := s.Put(t.Context(), b.Root+"put", Section(content)); err != nil {
				t.Error(err)
			}
			WantObject(t, s, b.Root+"put", content)
		}
	}
	for _, front := range b.Fronts {
		before := front.Requests()
		scenario()
		for n := range int(front.Requests() - before) {
			for _, kind := range []webtest.Fault{webtest.Fail, webtest.Cut, webtest.Drop} {
				front.FailNth(n+1, kind)
				scenario()
				if t.Failed() {
					t.Fatalf("with fault %d in request %d", kind, n+1)
				}
			}
		}
	}
}

func (b Backend) testRandomFaults(t *testing.T) {
	content := Content(1, 200_000)
	url := b.Set("object", content)
	for _, front := range b.Fronts {
		front.SetFaults(webtest.Faults{Fail: 0.15, Cut: 0.3, Seed: 7})
	}
	s := b.Connect(patient)
	object := WantObject(t, s, url, content)
	for i := range int64(25) {
		WantRange(t, s, object, content, i*3001, 100_000)
	}
}

func (b Backend) testResumes(t *testing.T) {
	content := Content(1, 1<<20)
	url := b.Set("object", content)
	s := b.Connect(patient)
	object := Stat(t, s, url)
	data := b.Fronts[len(b.Fronts)-1]
	requests := data.Requests()
	sent := data.Bytes()
	for n := range 3 {
		data.FailNth(n+1, webtest.Cut)
	}
	WantRange(t, s, object, content, 0, object.Size)
	requests = data.Requests() - requests
	sent = data.Bytes() - sent
	if requests != 4 || sent != object.Size {
		t.Errorf("%d requests sent %d bytes, want 4 and %d", requests, sent, object.Size)
	}
}

func (b Backend) testOutage(t *testing.T) {
	content := Content(1, 5000)
	url := b.Set("object", content)
	s := b.Connect(patient)
	impatient := b.Connect(100 * time.Millisecond)
	object := Stat(t, s, url)
	data := b.Fronts[len(b.Fronts)-1]
	data.Down()
	_, err := Read(t, impatient, object, 0, 10)
	WantError(t, err, fault.ErrUnavailable, s.Key(url))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = s.Open(ctx, object, 0, 10)
	WantError(t, err, context.DeadlineExceeded)
	time.AfterFunc(200*time.Millisecond, data.Up)
	WantRange(t, s, object, content, 0, 10)
	WantRange(t, impatient, object, content, 0, 10)

	// Headers and then nothing is no progress, however often it happens.
	data.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Range", "bytes 0-9/5000")
		w.Header().Set("Content-Length", "10")
		w.WriteHeader(http.StatusPartialContent)
		return true
	})
	before := data.Requests()
	_, err = Read(t, impatient, object, 0, 10)
	WantError(t, err, fault.ErrUnavailable)
	if made := data.Requests() - before; made > 10 {
		t.Errorf("%d requests, with no pause between them", made)
	}
}

func (b Backend) testFailedPage(t *testing.T) {
	if !b.Lists {
		return
	}
	url, want := b.fill()
	var status, failures atomic.Int64
	b.Fronts[0].SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		if query.Get("pageToken")+query.Get("continuation-token")+query.Get("cursor") == "" || failures.Add(-1) < 0 {
			return false
		}
		w.WriteHeader(int(status.Load()))
		return true
	})
	status.Store(http.StatusServiceUnavailable)
	failures.Store(2)
	if entries, err := List(t, b.Connect(patient), url); err != nil || len(entries) != want || failures.Load() >= 0 {
		t.Errorf("listed %d of %d, error %v", len(entries), want, err)
	}
	failures.Store(1000)
	for code, kind := range map[int64]error{503: fault.ErrUnavailable, 404: fault.ErrChanged, 200: nil} {
		status.Store(code)
		_, err := List(t, b.Connect(50*time.Millisecond), url)
		WantError(t, err, kind)
	}
}

func (b Backend) testRefused(t *testing.T) {
	url := b.Set("object", []byte("x"))
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		s := b.Connect(patient)
		front := b.Fronts[0]
		front.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(status)
			return true
		})
		before := front.Requests()
		_, err := s.Stat(t.Context(), url)
		WantError(t, err, fs.ErrPermission, s.Key(url))
		if made := front.Requests() - before; made > 2 || strings.Count(err.Error(), s.Key(url)) != 1 {
			t.Errorf("%d requests gave %q", made, err)
		}
		front.SetHook(nil)
		WantObject(t, s, url, []byte("x"))
	}
}

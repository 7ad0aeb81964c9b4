package web

import (
	"bytes"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

func TestReplicasWithDifferentETags(t *testing.T) {
	for _, validators := range []webtest.Validators{webtest.StrongETag, webtest.WeakETag, webtest.LastModified} {
		server, url := serve(t, nil)
		server.SetQuirks(webtest.Quirks{Replicas: 3, Validators: validators})
		object := storetest.Stat(t, connect(t), url)
		s := connect(t)
		for off := range int64(20) {
			storetest.WantRange(t, s, object, content, off, 1000)
		}
		server.Set("x", storetest.Content(2, len(content)))
		before := server.Requests()
		_, err := s.Open(t.Context(), object, 0, 1000)
		pinned := parseVersion(object.Version)
		if storetest.WantError(t, err, fault.ErrChanged, pinned.etag+pinned.modified, "is now", "--mirror"); server.Requests()-before > 1+replicaTries+replicaProbes {
			t.Errorf("%d requests", server.Requests()-before)
		}
	}
}

func TestReplicasWithDifferentBytesNeverMix(t *testing.T) {
	var requests atomic.Int64
	replicas := [][]byte{content, storetest.Content(2, len(content))}
	_, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		replica := (requests.Add(1) - 1) % 2
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, replica))
		r.Header.Del("If-Match")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(replicas[replica]))
		return true
	})
	s := connect(t)
	object := storetest.Stat(t, s, url)
	for off := range int64(10) {
		storetest.WantRange(t, s, object, content, off, 1000)
	}
}

// answer is that of a replica that ignores conditions.
func answer(w http.ResponseWriter, r *http.Request, etag string, content []byte) bool {
	if r.Header.Del("If-Match"); etag != "" {
		w.Header().Set("ETag", `"`+etag+`"`)
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return true
}

func TestAReplicaThatNamesNoVersionDoesNotHideAReplacement(t *testing.T) {
	server, url := serve(t, nil)
	s, replaced := connect(t), storetest.Content(2, len(content))
	object := storetest.Stat(t, s, url)
	var requests atomic.Int64
	server.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		return answer(w, r, []string{"", "new"}[requests.Add(1)%2], replaced)
	})
	_, err := storetest.Read(t, s, object, 0, 1000)
	if storetest.WantError(t, err, fault.ErrChanged, `is now "new"`); requests.Load() > 1+replicaProbes {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestKnownReplicasAreSearchedLonger(t *testing.T) {
	var requests, replicas atomic.Int64
	replicas.Store(2)
	_, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		return answer(w, r, fmt.Sprint((requests.Add(1)-1)%replicas.Load()), content)
	})
	s := connect(t)
	object := storetest.WantObject(t, s, url, content)
	storetest.WantRange(t, s, object, content, 0, 9) // one of the two reads meets the other replica
	replicas.Store(2 * replicaProbes)
	storetest.WantRange(t, s, object, content, 0, 9)
}

func TestACookieDoesNotTieReadsToAnotherReplica(t *testing.T) {
	var visitors atomic.Int64
	_, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		replica, err := r.Cookie("replica")
		if err != nil {
			replica = &http.Cookie{Name: "replica", Value: fmt.Sprint(visitors.Add(1) % 3)}
			http.SetCookie(w, replica)
		}
		return answer(w, r, replica.Value, content)
	})
	storetest.WantRange(t, connect(t), storetest.Stat(t, connect(t), url), content, 0, 9)
}

func TestThrottlingDuringTheSearchIsNoReplacement(t *testing.T) {
	var requests atomic.Int64
	_, url := serve(t, func(w http.ResponseWriter, r *http.Request) bool {
		turn := requests.Add(1) - 1
		if turn == 2 {
			w.WriteHeader(http.StatusForbidden)
			return true
		}
		return answer(w, r, fmt.Sprint(turn%2), content)
	})
	storetest.WantObject(t, connect(t), url, content)
}

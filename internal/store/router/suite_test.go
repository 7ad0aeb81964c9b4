package router_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"dsfs/internal/store"
	"dsfs/internal/store/router"
	"dsfs/internal/testkit/gcstest"
	"dsfs/internal/testkit/hubtest"
	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

func connect(t *testing.T, config router.Config) store.Store {
	t.Helper()
	s, err := router.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func backend(t *testing.T, b storetest.Backend) storetest.Backend {
	b.Connect = func(outage time.Duration) store.Store { return connect(t, router.Config{Outage: outage}) }
	return b
}

type folder struct {
	t    *testing.T
	root string
}

func newFolder(t *testing.T) folder { return folder{t, t.TempDir() + "/"} }

func (f folder) Set(name string, content []byte) string {
	if err := os.MkdirAll(filepath.Dir(f.root+name), 0o777); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(f.root+name, content, 0o666); err != nil {
		f.t.Fatal(err)
	}
	return f.root + name
}

func (f folder) Delete(name string) {
	if err := os.Remove(f.root + name); err != nil {
		f.t.Fatal(err)
	}
}

func TestLocal(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Backend {
		f := newFolder(t)
		return backend(t, storetest.Backend{Objects: f, Root: "file://" + f.root, Lists: true, Writes: true})
	})
}

func runRemote(t *testing.T, start func(*testing.T) storetest.Backend) {
	storetest.Run(t, start)
	storetest.RunFaults(t, start)
}

func TestHTTP(t *testing.T) {
	runRemote(t, func(t *testing.T) storetest.Backend {
		server := webtest.New(t)
		return backend(t, storetest.Backend{Objects: server, Root: server.URL + "/", Fronts: []*webtest.Front{server.Front}})
	})
}

func TestGCS(t *testing.T) {
	runRemote(t, func(t *testing.T) storetest.Backend {
		server := gcstest.New(t)
		storetest.Setenv(t, server.Env()...)
		return backend(t, storetest.Backend{Objects: server, Root: "gs://bucket/", Fronts: []*webtest.Front{server.Front}, Lists: true, Writes: true, Flat: true})
	})
}

func TestS3(t *testing.T) {
	runRemote(t, func(t *testing.T) storetest.Backend {
		server := s3test.New(t)
		storetest.Setenv(t, server.Env()...)
		return backend(t, storetest.Backend{Objects: server, Root: "s3://bucket/", Fronts: []*webtest.Front{server.Front}, Lists: true, Writes: true, Flat: true})
	})
}

func TestStatOpenTakesOneRequest(t *testing.T) {
	origin, bucket, content := webtest.New(t), s3test.New(t), storetest.Content(1, 9000)
	storetest.Setenv(t, bucket.Env()...)
	for url, front := range map[string]*webtest.Front{origin.Set("x", content): origin.Front, bucket.Set("x", content): bucket.Front} {
		_, body, err := store.StatOpen(t.Context(), connect(t, router.Config{}), url, 100)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(body)
		body.Close()
		if err != nil || !bytes.Equal(got, content[:100]) {
			t.Errorf("%s: got %d bytes, %v", url, len(got), err)
		}
		if front.Requests() != 1 || front.Bytes() != 100 {
			t.Errorf("%s: %d requests for %d bytes", url, front.Requests(), front.Bytes())
		}
	}
}

func TestHub(t *testing.T) {
	runRemote(t, func(t *testing.T) storetest.Backend {
		server := hubtest.New(t)
		storetest.Setenv(t, server.Env()...)
		return backend(t, storetest.Backend{Objects: server, Root: hubtest.Root, Fronts: []*webtest.Front{server.Front, server.CDN}, Lists: true})
	})
}

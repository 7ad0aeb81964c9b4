package model

import (
	"context"
	"flag"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

var soak = flag.Duration("soak", 4*time.Second, "how long TestSoak runs")

type fileHandle struct{ *os.File }

func (h fileHandle) size() (int64, error) {
	info, err := h.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (w *world) readMounted(m *dsfstest.Mount, f target, random *rand.Rand) error {
	file, err := os.Open(m.Path(f.path()))
	if err != nil {
		return err
	}
	defer file.Close()
	return w.exercise(fileHandle{file}, f, random, w.states)
}

// TestSoak keeps one mount busy through every kind of fault, and watches what
// the daemon holds.
func TestSoak(t *testing.T) {
	needEncoders(t)
	env, random := dsfstest.New(t), rand.New(rand.NewPCG(2, 0))
	w, cacheDir, metrics := newWorld(t, random, true), env.Path("soak-cache"), freeAddress(t)
	m := env.Mount("--cache-dir", cacheDir, "--memory=16MiB", "--cache-size=2MiB", "--outage=40ms", "--metrics", metrics, w.manifest)

	ctx, cancel := context.WithTimeout(t.Context(), *soak)
	defer cancel()
	var readers sync.WaitGroup
	var opens, failures atomic.Int64
	for range 4 {
		random := fork(random)
		readers.Go(func() {
			for ; ctx.Err() == nil; opens.Add(1) {
				if w.readMounted(m, randomTarget(random), random) != nil {
					failures.Add(1)
				}
			}
		})
	}
	for report := time.Now(); ctx.Err() == nil; time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond) {
		w.disturb(cacheDir, random)
		if time.Since(report) > *soak/20 {
			report = time.Now()
			checkFootprint(t, metrics)
		}
	}
	readers.Wait()
	t.Logf("%d files opened, %d with an error", opens.Load(), failures.Load())

	w.server.SetFaults(webtest.Faults{})
	time.Sleep(200 * time.Millisecond)
	for _, name := range fileNames {
		err := w.readMounted(m, target{name: name}, nil)
		for i := 0; err != nil && i < len(objectNames); i++ {
			err = w.readMounted(m, target{name: name}, nil) // it may have been replaced
		}
		if err != nil {
			t.Errorf("after the faults: %v", err)
		}
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func checkFootprint(t *testing.T, address string) {
	reply, err := http.Get("http://" + address + "/metrics")
	must(err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(err)
	metric := func(name string) int64 {
		value, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + ` (.*)`).FindSubmatch(text)[1]), 64)
		must(err)
		return int64(value)
	}
	heap, goroutines, descriptors := metric("go_memstats_heap_alloc_bytes"), metric("go_goroutines"), metric("process_open_fds")
	t.Logf("resident %d MiB, heap %d MiB, %d goroutines, %d descriptors", metric("process_resident_memory_bytes")>>20, heap>>20, goroutines, descriptors)
	if heap > 128<<20 || goroutines > 1000 || descriptors > 1000 {
		t.Error("the daemon is leaking")
	}
}

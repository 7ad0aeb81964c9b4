package model

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/views"
	"dsfs/internal/dataset"
	"dsfs/internal/engine"
	"dsfs/internal/engine/indexstore"
	"dsfs/internal/store/router"
	"dsfs/internal/testkit/webtest"
	"dsfs/readers/codecs"
)

var seeds = flag.Int("seeds", 60, "how many random worlds TestSeeds tries")

// client is dsfs without FUSE, with random settings.
type client struct {
	*world
	cacheDir string
	outage   time.Duration
	engine   *engine.Engine
	root     tree.Dir
}

func newClient(w *world, outage time.Duration, random *rand.Rand) *client {
	c := &client{world: w, cacheDir: w.t.TempDir(), outage: outage}
	c.restart(random)
	w.t.Cleanup(func() {
		c.engine.Close()
		*c = client{} // the testing package holds on to this function until all seeds are done
	})
	return c
}

func (c *client) restart(random *rand.Rand) {
	if c.engine != nil {
		c.engine.Close()
	}
	objects, err := router.New(router.Config{Outage: c.outage, Log: quiet})
	must(err)
	c.engine, err = engine.New(engine.Options{
		Store: objects, Codecs: codecs.All(), Outage: c.outage, CacheDir: c.cacheDir,
		CacheSize: pick(random, []int64{0, 400 << 10, 1 << 30}),
		Memory:    pick(random, []int64{engine.MinMemory, 64 << 20}),
		Spacing:   pick(random, []int64{0, 10 << 10, 200 << 10}),
	})
	must(err)
	root, err := dataset.Build(c.engine, []string{c.manifest}, dataset.Options{Log: quiet})
	must(err)
	c.root = views.Wrap(c.engine, root, quiet)
}

func (c *client) read(ctx context.Context, f target, random *rand.Rand, states func(target) []state) error {
	file, err := open(ctx, c.root, f.path())
	if err != nil {
		return err
	}
	return c.exercise(treeHandle{tree.ReaderAt(ctx, file, tree.Plan{}), ctx, file}, f, random, states)
}

// disturb does one thing that dsfs must survive.
func (w *world) disturb(cacheDir string, random *rand.Rand) {
	switch random.IntN(6) {
	case 0:
		w.replace(random)
	case 1:
		must(indexstore.Prune(cacheDir, random.Int64N(1<<20), random.IntN(2) == 0))
	case 2:
		files, _ := filepath.Glob(filepath.Join(cacheDir, "dsfs-*", "*", "*.*"))
		if len(files) > 0 {
			damage(pick(random, files), random)
		}
	case 3:
		w.server.Down()
		time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
		w.server.Up()
	default:
		w.server.SetFaults(webtest.Faults{Fail: random.Float64() / 3, Cut: random.Float64() / 3, Seed: random.Uint64()})
	}
}

// damage overwrites a byte, if the file is still there.
func damage(path string, random *rand.Rand) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, err = file.WriteAt([]byte{byte(random.Uint32())}, random.Int64N(info.Size()))
		must(err)
	}
}

func fork(random *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }

func TestSeeds(t *testing.T) {
	needEncoders(t)
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			c := newClient(newWorld(t, random, seed%3 == 0), 30*time.Millisecond, random)
			c.server.SetQuirks(webtest.Quirks{IgnoreRange: random.IntN(8) == 0, RefuseHead: random.IntN(8) == 0})
			targets := []target{randomTarget(random), randomTarget(random), randomTarget(random)}
			c.storm(targets, random)
			if random.IntN(2) == 0 {
				c.restart(random)
			}
			c.storm(targets, random)
			c.calm(targets, random)
		})
	}
}

// storm reads from several goroutines while things go wrong.
func (c *client) storm(targets []target, random *rand.Rand) {
	var readers sync.WaitGroup
	for range 3 {
		random := fork(random)
		readers.Go(func() {
			ctx, cancel := context.WithTimeout(c.t.Context(), pick(random, []time.Duration{time.Millisecond, time.Hour, time.Hour, time.Hour}))
			defer cancel()
			f := pick(random, targets)
			// Nothing here is damaged at the source or missing, so no error may say so.
			if err := c.read(ctx, f, random, c.states); errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fault.ErrChanged) {
				c.t.Errorf("%s of %v: %v", f.path(), c.suffixes, err)
			}
		})
	}
	for range 2 {
		c.disturb(c.cacheDir, random)
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
	}
	readers.Wait()
}

// calm checks that everything can be read once the faults have stopped.
func (c *client) calm(targets []target, random *rand.Rand) {
	c.server.SetFaults(webtest.Faults{})
	time.Sleep(2 * c.outage)
	for _, f := range targets {
		err := c.read(c.t.Context(), f, nil, c.states)
		// Finding out about each replaced object may take one failed read.
		for range len(c.history) - 1 {
			if errors.Is(err, fault.ErrChanged) {
				err = c.read(c.t.Context(), f, nil, c.states)
			}
		}
		if err != nil {
			c.t.Errorf("%s of %v, after the faults: %v", f.path(), c.suffixes, err)
		}
	}
	c.restart(random)
	if err := c.read(c.t.Context(), targets[0], nil, c.newest); err != nil {
		c.t.Errorf("%s of %v, after a restart: %v", targets[0].path(), c.suffixes, err)
	}
}

// With time to retry, no single failure reaches the reader. With none, it is
// an error, and the next read succeeds.
func TestEachRequestFailsInTurn(t *testing.T) {
	needEncoders(t)
	for name, test := range map[string]struct {
		fault  webtest.Fault
		outage time.Duration
	}{
		"refused": {webtest.Fail, time.Minute}, "cut": {webtest.Cut, time.Minute},
		"refused for good": {webtest.Fail, time.Nanosecond}, "cut for good": {webtest.Cut, time.Nanosecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(2, 0))
			w := newWorld(t, random, true)
			for n, requests := 1, int64(1); int64(n) <= requests; n++ {
				c := newClient(w, test.outage, random)
				w.server.FailNth(n, test.fault)
				before, failures := w.server.Requests(), 0
				for _, f := range []target{{[]string{"@part=1of2"}, "kept"}, {nil, "box/second"}, {nil, "members"}} {
					for err := c.read(t.Context(), f, nil, w.newest); err != nil; err = c.read(t.Context(), f, nil, w.newest) {
						if failures++; failures > 1 || test.outage > time.Second {
							t.Fatalf("request %d: %s: %v", n, f.path(), err)
						}
					}
				}
				c.engine.Close()
				requests = w.server.Requests() - before
				w.server.SetFaults(webtest.Faults{})
			}
		})
	}
}

// Package enginetest gives tests an engine over objects held in memory.
package enginetest

import (
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers/codecs"
)

// Rig is an engine with all the codecs and a cache folder of its own.
type Rig struct {
	*engine.Engine
	Objects *Memory
	// Options may be changed before a Restart.
	Options engine.Options

	t testing.TB
}

// New returns a Rig that is closed when the test ends.
func New(t testing.TB, tweaks ...func(*engine.Options)) *Rig {
	t.Helper()
	r := &Rig{Objects: NewMemory(), t: t}
	r.Options = engine.Options{Store: r.Objects, Codecs: codecs.All(), CacheDir: t.TempDir(), CacheSize: 1 << 30, Memory: 256 << 20}
	for _, tweak := range tweaks {
		tweak(&r.Options)
	}
	r.start()
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *Rig) start() {
	r.t.Helper()
	var err error
	if r.Engine, err = engine.New(r.Options); err != nil {
		r.t.Fatal(err)
	}
}

// Restart replaces the engine with a new one on the same cache folder.
func (r *Rig) Restart() {
	r.t.Helper()
	r.Close()
	r.start()
}

// File stores content at url, and opens it.
func (r *Rig) File(url string, content []byte) tree.File {
	r.t.Helper()
	r.Objects.Set(url, content)
	return r.Open(url)
}

// Open pins and decodes the object at url.
func (r *Rig) Open(url string) tree.File {
	r.t.Helper()
	raw, err := r.Object(r.t.Context(), tree.PerFile, url, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	return r.Decode(raw)
}

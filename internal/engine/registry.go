package engine

import (
	"errors"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/indexstore"
)

// fileKey keeps files that trust different index stores apart.
type fileKey struct {
	id      tree.ID
	indexes *indexstore.Chain
}

// engineFile is any of the kinds of file that this package makes.
type engineFile interface{ common() *file }

func (f *file) common() *file { return f }

type filePointer[F any] interface {
	*F
	engineFile
}

// getOrCreate gives all who open one ID the same file, for as long as it is sound.
func getOrCreate[F any, P filePointer[F]](e *Engine, registry *cache.Registry[fileKey, F], id tree.ID, create func() *F) P {
	key := fileKey{id, e.indexes}
	f := registry.Get(key, create)
	if !P(f).common().sound() {
		registry.Remove(key, f)
		f = registry.Get(key, create)
	}
	return f
}

func closeAll[F any, P filePointer[F]](registry *cache.Registry[fileKey, F]) {
	for _, f := range registry.Values() {
		P(f).common().close()
	}
}

// sound reports whether neither the file nor any that it is made from has failed.
func (f *file) sound() bool {
	deaths := f.engine.deaths.Load()
	if f.soundAt.Load() == deaths {
		return true
	}
	for input := range tree.Closure(f) {
		if other, ok := input.(engineFile); ok && other.common().err() != nil {
			return false
		}
	}
	f.soundAt.Store(deaths)
	return true
}

// failure is the fault.Fatal error that ended a file.
type failure struct{ error }

func (f *failure) Unwrap() error { return f.error }

func (f *file) err() error {
	if err := f.failed.Load(); err != nil {
		return err
	}
	return nil
}

// fail ends the file's life if err is fatal, so that whoever opens it next
// starts afresh. It returns err.
func (f *file) fail(err error) error {
	if !fault.Fatal(err) {
		return err
	}
	// An input that failed has already forgotten what was to blame.
	_, inherited := errors.AsType[*failure](err)
	if errors.Is(err, fault.ErrCorrupt) && !inherited && f.err() == nil {
		f.forgetInput()
	}
	if f.failed.CompareAndSwap(nil, &failure{err}) {
		f.engine.deaths.Add(1)
		f.drop(f.currentIndex())
	}
	return f.err()
}

// forgetInput forgets the input that the file read last, or else its only one.
// A file of thousands must not lose them all from the cache for one bad row.
func (f *file) forgetInput() {
	if input := f.lastInput.Load(); input != nil {
		input.forgetInput()
		return
	}
	if len(f.Inputs()) == 1 {
		Forget(f)
	}
}

// Forget drops the cached copies and the pinned versions of the objects behind
// b, which is out of date or has proved corrupt. Corrupt ones may have been
// damaged on the way, or been mended since.
func Forget(b tree.Bytes) {
	for input := range tree.Closure(b) {
		if object, ok := input.(*fetch.Object); ok {
			object.Forget()
		}
	}
}

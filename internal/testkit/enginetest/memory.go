package enginetest

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"strings"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

// Memory is a store.Store for any URL. An object's version follows its content.
type Memory struct {
	mu      sync.Mutex
	objects map[string]object
	hook    func(ctx context.Context, url string, off int64) error

	fetched, requests atomic.Int64
}

type object struct {
	store.Object
	content []byte
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{objects: map[string]object{}} }

// Set creates or replaces an object.
func (m *Memory) Set(url string, content []byte) {
	m.SetVersion(url, content, fmt.Sprint(len(content), "-", crc32.ChecksumIEEE(content)))
}

// SetVersion is Set with a version of the caller's choice, which may be empty.
func (m *Memory) SetVersion(url string, content []byte, version string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects[url] = object{store.Object{URL: url, Version: version, Size: int64(len(content))}, content}
}

// Delete removes an object.
func (m *Memory) Delete(url string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.objects, url)
}

// All returns the contents of the objects whose URLs start with prefix.
func (m *Memory) All(prefix string) map[string][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string][]byte{}
	for url, object := range m.objects {
		if strings.HasPrefix(url, prefix) {
			all[url] = object.content
		}
	}
	return all
}

// OnOpen sets a hook, or with nil removes it, that may delay or fail each Open.
func (m *Memory) OnOpen(hook func(ctx context.Context, url string, off int64) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hook = hook
}

// Fetched returns how many bytes have been read.
func (m *Memory) Fetched() int64 { return m.fetched.Load() }

// Requests returns how many calls would have gone over a network.
func (m *Memory) Requests() int64 { return m.requests.Load() }

// Key implements store.Store.
func (m *Memory) Key(url string) string { return url }

func (m *Memory) get(url string) (object, error) {
	m.requests.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	found, ok := m.objects[url]
	if !ok {
		return found, fmt.Errorf("%s: %w", url, fs.ErrNotExist)
	}
	return found, nil
}

// Stat implements store.Store.
func (m *Memory) Stat(_ context.Context, url string) (store.Object, error) {
	found, err := m.get(url)
	return found.Object, err
}

// List implements store.Store.
func (m *Memory) List(_ context.Context, url string) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		m.requests.Add(1)
		entries := map[store.Entry]bool{}
		m.mu.Lock()
		for key, object := range m.objects {
			if rest, below := strings.CutPrefix(key, url); below {
				if name, _, deeper := strings.Cut(rest, "/"); deeper {
					entries[store.Entry{Name: name, Folder: true}] = true
				} else {
					entries[store.Entry{Name: name, Object: object.Object}] = true
				}
			}
		}
		m.mu.Unlock()
		if len(entries) == 0 {
			yield(store.Entry{}, fmt.Errorf("%s: %w", url, fs.ErrNotExist))
		}
		for entry := range entries {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// Open implements store.Store.
func (m *Memory) Open(ctx context.Context, pinned store.Object, off, n int64) (io.ReadCloser, error) {
	m.mu.Lock()
	hook := m.hook
	m.mu.Unlock()
	if hook != nil {
		if err := hook(ctx, pinned.URL, off); err != nil {
			return nil, err
		}
	}
	found, err := m.get(pinned.URL)
	if err != nil || found.Version != pinned.Version || found.Size != pinned.Size {
		return nil, fmt.Errorf("%s: %w", pinned.URL, fault.ErrChanged)
	}
	return io.NopCloser(io.TeeReader(bytes.NewReader(found.content[off:off+n]), counter{&m.fetched})), nil
}

type counter struct{ total *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	return len(p), nil
}

// Put implements store.Store.
func (m *Memory) Put(_ context.Context, url string, content *io.SectionReader) error {
	m.requests.Add(1)
	data, err := io.ReadAll(content)
	if err == nil {
		m.Set(url, data)
	}
	return err
}

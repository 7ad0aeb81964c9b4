// Package storetest holds the suite that every store must pass, and the
// helpers that it shares with the tests of each store.
package storetest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"dsfs/internal/store"
)

// Content returns n bytes that depend only on seed.
func Content(seed byte, n int) []byte {
	content := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

// Setenv sets variables, each written as NAME=VALUE, until the test ends.
func Setenv(t *testing.T, env ...string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Stat fails the test unless the object is there.
func Stat(t *testing.T, s store.Store, url string) store.Object {
	t.Helper()
	object, err := s.Stat(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

// Read reads a range, and returns the bytes that came before any error.
func Read(t *testing.T, s store.Store, object store.Object, off, n int64) ([]byte, error) {
	body, err := s.Open(t.Context(), object, off, n)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// WantRange checks one range of an object against the object's whole content.
func WantRange(t *testing.T, s store.Store, object store.Object, content []byte, off, n int64) {
	t.Helper()
	if got, err := Read(t, s, object, off, n); err != nil || !bytes.Equal(got, content[off:off+n]) {
		t.Errorf("%d bytes at %d of %q: got %d bytes, equal %v, error %v", n, off, object.URL, len(got), bytes.Equal(got, content[off:off+n]), err)
	}
}

// WantObject checks the size and the content of the object at url.
func WantObject(t *testing.T, s store.Store, url string, content []byte) store.Object {
	t.Helper()
	object := Stat(t, s, url)
	if object.Size != int64(len(content)) {
		t.Fatalf("%q has size %d, want %d", url, object.Size, len(content))
	}
	if object.Size > 0 {
		WantRange(t, s, object, content, 0, object.Size)
	}
	return object
}

// WantStatOpen checks that StatOpen gives the first bytes of content, and the
// object that Stat gives.
func WantStatOpen(t *testing.T, s store.Store, url string, content []byte, n int64) {
	t.Helper()
	object, body, err := store.StatOpen(t.Context(), s, url, n)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	if got, err := io.ReadAll(body); err != nil || !bytes.Equal(got, content[:min(int(n), len(content))]) {
		t.Errorf("the first %d bytes of %d: got %d, error %v", n, len(content), len(got), err)
	}
	if stated := Stat(t, s, url); stated != object {
		t.Errorf("Stat says %+v, StatOpen says %+v", stated, object)
	}
}

// WantError checks that err wraps kind, unless that is nil, and says each phrase.
func WantError(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	wrongKind := kind != nil && !errors.Is(err, kind)
	if err == nil || wrongKind {
		t.Errorf("got error %v, want %v", err, kind)
		return
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%q looks like the end of the data", err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

// WantStatError is WantError for a Stat of url.
func WantStatError(t *testing.T, s store.Store, url string, kind error, phrases ...string) {
	t.Helper()
	_, err := s.Stat(t.Context(), url)
	WantError(t, err, kind, phrases...)
}

// List returns a folder's entries by name, with a slash after each folder's.
func List(t *testing.T, s store.Store, url string) (map[string]store.Entry, error) {
	t.Helper()
	entries := map[string]store.Entry{}
	for entry, err := range s.List(t.Context(), url) {
		if err != nil {
			return entries, err
		}
		name := entry.Name
		if entry.Folder {
			name += "/"
		}
		if _, twice := entries[name]; twice {
			t.Errorf("%q is listed twice", name)
		}
		entries[name] = entry
	}
	return entries, nil
}

// Section makes content fit for Put.
func Section(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

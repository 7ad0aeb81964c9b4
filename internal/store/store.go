// Package store defines how stored objects are found and read. Its
// subpackages speak to one kind of service each; router assembles them.
//
// A URL is gs://, s3://, hf://, http(s):// or an absolute local path. Only
// http(s) URLs are percent-encoded: in the others, everything after the bucket
// or repository is the object's name, byte for byte. An http(s) URL may hold a
// signature, so only a Key is ever printed or stored.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

var (
	// ErrNoRanges means that the server can only send the object from its start.
	ErrNoRanges = errors.New("server ignores Range")
	// ErrNoListing means that the store cannot list folders, as with plain HTTP.
	ErrNoListing = errors.New("store cannot list folders")
	// ErrReadOnly means that the store cannot be written.
	ErrReadOnly = errors.New("store is read-only")
)

// UnknownSize is the Size of a large object whose HTTP server gives no length.
// Such an object can only be read from its start, until the reader ends.
const UnknownSize = -1

// Object is one version of a stored object.
type Object struct {
	// URL is where Open finds it: mirrors are already applied.
	URL string
	// Version changes whenever the content does, and is the same from Stat and
	// from List. It is empty if the server gives no validator at all.
	Version string
	Size    int64     // or UnknownSize
	ModTime time.Time // zero if unknown
	// Local objects are neither copied into the disk cache nor counted as fetched.
	Local bool
	// Revision is the name under which the store keeps this version after it is
	// replaced, where that is not Version: an S3 version id, or a Hub commit. Only
	// Stat gives it.
	Revision string
	// Locked asks Open to fall back on Revision.
	Locked bool
}

// Entry is one name in a listing. An object and a folder may share a name.
type Entry struct {
	Name   string // the last element, with no slash
	Folder bool
	Object Object // unless Folder
}

// Store reads objects. It is safe for concurrent use. Errors name the Key and
// the cause, and wrap io/fs.ErrNotExist, io/fs.ErrPermission,
// fault.ErrChanged or fault.ErrUnavailable where one applies.
type Store interface {
	// Key is the readable, secret-free identity of url, found without a
	// request. URLs that may hold different objects have different keys.
	Key(url string) string
	// Stat finds the current version of an object. A folder is ErrNotExist.
	Stat(ctx context.Context, url string) (Object, error)
	// List yields the direct children of a folder, whose URL ends with a
	// slash, in any order. An error ends the sequence.
	List(ctx context.Context, url string) iter.Seq2[Entry, error]
	// Open reads n > 0 bytes at off, all within that very version of the
	// object. The reader gives exactly those bytes or an error, and may be
	// left unread for a long time. With off > 0, Open may give ErrNoRanges.
	// For an object of UnknownSize, off is 0 and n is UnknownSize too.
	Open(ctx context.Context, object Object, off, n int64) (io.ReadCloser, error)
	// Put creates or replaces an object, whole or not at all.
	Put(ctx context.Context, url string, content *io.SectionReader) error
}

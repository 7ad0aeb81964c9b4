// Package gcs reads and writes gs:// objects. An object's version is its
// generation, and its bytes are those stored, whatever its Content-Encoding.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/lazy"
	"dsfs/internal/store/wire"
)

const pageSize = 1000

// Config configures a Service.
type Config struct {
	Transport http.RoundTripper
	// Emulator, a host or a URL, replaces Google's service.
	Emulator string
	// Credentials is nil if there is nowhere to look for any.
	Credentials Finder
	// Anonymous leaves Credentials unused.
	Anonymous bool
	// BillingProject pays for requests to requester-pays buckets.
	BillingProject string
}

// Service implements store.Service.
type Service struct {
	endpoint, billingProject string
	reader, writer           *lazy.Value[*client]
}

// New returns a Service, which looks for credentials on first use.
func New(config Config) *Service {
	s := &Service{billingProject: config.BillingProject}
	if config.Emulator != "" {
		scheme, host, found := strings.Cut(config.Emulator, "://")
		if !found {
			scheme = "http"
			host = config.Emulator
		}
		host, _, _ = strings.Cut(host, "/")
		s.endpoint = scheme + "://" + host
	}
	withScope := func(scope string) *lazy.Value[*client] {
		return lazy.New(func(ctx context.Context) (*client, error) { return newClient(ctx, config, s.endpoint, scope) })
	}
	s.reader = withScope(storage.ScopeReadOnly)
	s.writer = withScope(storage.ScopeReadWrite)
	return s
}

// Key implements store.Service.
func (s *Service) Key(url string) string { return store.KeyAt(s.endpoint, url) }

// call runs one operation on the bucket and the name in url.
func (s *Service) call(ctx context.Context, clients *lazy.Value[*client], url string, operation func(*storage.BucketHandle, string) error) error {
	bucket, name, err := store.SplitBucket(url)
	if err != nil {
		return err
	}
	return clients.Use(ctx, func(c *client) error {
		return c.explain(operation(c.Bucket(bucket).UserProject(s.billingProject), name))
	})
}

// Stat implements store.Service.
func (s *Service) Stat(ctx context.Context, url string) (object store.Object, err error) {
	err = s.call(ctx, s.reader, url, func(bucket *storage.BucketHandle, name string) error {
		if name == "" || strings.HasSuffix(name, "/") {
			return store.ErrFolder
		}
		attrs, err := bucket.Object(name).Attrs(ctx)
		if err == nil {
			object = describe(url, attrs)
		}
		return err
	})
	return object, err
}

func describe(url string, attrs *storage.ObjectAttrs) store.Object {
	return store.Object{URL: url, Version: strconv.FormatInt(attrs.Generation, 10), Size: attrs.Size, ModTime: attrs.Created}
}

// Page implements store.Service.
func (s *Service) Page(ctx context.Context, url, token string) (page store.Page, err error) {
	err = s.call(ctx, s.reader, url, func(bucket *storage.BucketHandle, prefix string) error {
		query := &storage.Query{Prefix: prefix, Delimiter: "/", Projection: storage.ProjectionNoACL, IncludeFoldersAsPrefixes: true}
		if err := query.SetAttrSelection([]string{"Name", "Size", "Generation", "Created"}); err != nil {
			return err
		}
		listed := bucket.Objects(ctx, query)
		progress := listed.PageInfo()
		progress.Token = token
		progress.MaxSize = pageSize
		page = store.Page{Exists: prefix == ""}
		// Next makes a request only when nothing remains of the last reply.
		for more := true; more; more = progress.Remaining() > 0 {
			switch attrs, err := listed.Next(); {
			case errors.Is(err, iterator.Done):
			case err != nil:
				return err
			case attrs.Prefix != "":
				page.AddFolder(prefix, attrs.Prefix)
			default:
				page.AddObject(url, prefix, attrs.Name, describe("", attrs))
			}
		}
		page.Next = progress.Token
		return nil
	})
	return page, err
}

// Open implements store.Service.
func (s *Service) Open(ctx context.Context, object store.Object, off, n int64) (body io.ReadCloser, err error) {
	generation, err := strconv.ParseInt(object.Version, 10, 64)
	if err != nil {
		return nil, fault.ErrChanged
	}
	err = s.call(ctx, s.reader, object.URL, func(bucket *storage.BucketHandle, name string) error {
		body, err = download(ctx, bucket.Object(name).Generation(generation), object.Size, off, n)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		// The service says the same of a replaced object and of a deleted one.
		if _, err := s.Stat(ctx, object.URL); errors.Is(err, fs.ErrNotExist) {
			return nil, store.ErrDeleted
		}
		return nil, fault.ErrChanged
	}
	return body, err
}

func download(ctx context.Context, object *storage.ObjectHandle, size, off, n int64) (io.ReadCloser, error) {
	ctx, trip := withBreaker(ctx)
	reader, err := object.NewRangeReader(ctx, off, n)
	if err != nil {
		trip(nil)
		return nil, err
	}
	body := trippedReader{reader, ctx, trip}
	switch attrs := reader.Attrs; {
	case attrs.Decompressed:
		err = store.Explain(fault.ErrUnsupported, "the service inflated an object that was asked for as stored")
	case attrs.Size >= 0 && attrs.Size != size:
		err = fault.ErrChanged
	case attrs.StartOffset != off:
		err = fmt.Errorf("asked for byte %d, the service sent byte %d", off, attrs.StartOffset)
	case reader.Remain() >= 0:
		return wire.Exactly(body, n, reader.Remain()), nil
	default:
		return wire.Exactly(body, n, size-off), nil
	}
	body.Close()
	return nil, err
}

// Put implements store.Service.
func (s *Service) Put(ctx context.Context, url string, content *io.SectionReader) error {
	return s.call(ctx, s.writer, url, func(bucket *storage.BucketHandle, name string) error {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		writer := bucket.Object(name).NewWriter(ctx)
		writer.ChunkSize = 0 // one request, and no buffer
		writer.ContentType = "application/octet-stream"
		_, err := io.CopyN(writer, io.NewSectionReader(content, 0, content.Size()), content.Size())
		if err != nil && !errors.Is(err, io.ErrClosedPipe) {
			return err
		}
		return writer.Close() // which knows why the pipe was closed
	})
}

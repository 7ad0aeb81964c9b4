// Package s3 reads and writes s3:// objects, on AWS or on any service that
// speaks its protocol. An object's version is its ETag.
package s3

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/lazy"
	"dsfs/internal/store/wire"
)

// maxPut is what S3 takes in one request.
const maxPut = 5 << 30

// Config configures a Service. The rest comes from the AWS variables and files.
type Config struct {
	// Transport is given the certificate authorities to trust; nil means the system's.
	Transport     func(roots *x509.CertPool) http.RoundTripper
	Endpoint      string
	PathStyle     bool
	RequesterPays bool
	Anonymous     bool // no credentials are looked for
}

// Service implements store.Service.
type Service struct {
	payer   types.RequestPayer
	clients *lazy.Value[*client]
	regions sync.Map // by bucket, for those outside the configured region
}

// New returns a Service, which reads the AWS configuration on first use.
func New(config Config) *Service {
	s := &Service{clients: lazy.New(func(ctx context.Context) (*client, error) { return newClient(ctx, config) })}
	if config.RequesterPays {
		s.payer = types.RequestPayerRequester
	}
	return s
}

// Key implements store.Service. A profile may name the endpoint, so this reads
// the configuration files; if they are broken, every request says so.
func (s *Service) Key(url string) string {
	c, err := s.clients.Get(context.Background())
	if err != nil {
		return url
	}
	return store.KeyAt(c.endpoint, url)
}

// Stat implements store.Service.
func (s *Service) Stat(ctx context.Context, url string) (object store.Object, err error) {
	err = s.call(ctx, url, func(c call) error {
		if c.name == "" || strings.HasSuffix(c.name, "/") {
			return store.ErrFolder
		}
		head, err := c.api().HeadObject(ctx, &s3.HeadObjectInput{Bucket: &c.bucket, Key: &c.name, RequestPayer: s.payer}, c.sign)
		if err == nil {
			object, err = describe(url, head.ETag, head.ContentLength, head.LastModified)
			object.Revision = aws.ToString(head.VersionId)
		}
		return err
	})
	return object, err
}

// StatOpen implements store.StatOpenService.
func (s *Service) StatOpen(ctx context.Context, url string, n int64) (object store.Object, body io.ReadCloser, err error) {
	err = s.call(ctx, url, func(c call) error {
		if c.name == "" || strings.HasSuffix(c.name, "/") {
			return store.ErrFolder
		}
		got, err := c.api().GetObject(ctx, &s3.GetObjectInput{Bucket: &c.bucket, Key: &c.name, Range: new(wire.Range(0, n)), RequestPayer: s.payer}, c.sign)
		if err != nil {
			return err
		}
		reply := replyOf(got) //nolint:bodyclose // Body takes it over
		size := wire.StatedSize(reply)
		if size <= 0 || got.ETag == nil || got.LastModified == nil {
			return got.Body.Close()
		}
		object = store.Object{URL: url, Version: version(got.ETag), Size: size, ModTime: *got.LastModified}
		body, err = wire.Body(reply, size, 0, min(n, size))
		return err
	})
	undescribed := err == nil && body == nil
	// An empty object has no range to give, which reads as a change.
	if undescribed || errors.Is(err, fault.ErrChanged) {
		object, err = s.Stat(ctx, url)
	}
	return object, body, err
}

func describe(url string, etag *string, size *int64, modified *time.Time) (store.Object, error) {
	if size == nil || *size < 0 {
		return store.Object{}, errors.New("the server gave no size for an object")
	}
	return store.Object{URL: url, Version: version(etag), Size: *size, ModTime: aws.ToTime(modified)}, nil
}

// version drops the quotes, which some servers leave out of listings.
func version(etag *string) string {
	return strings.Trim(strings.TrimPrefix(aws.ToString(etag), "W/"), `"`)
}

// Page implements store.Service.
func (s *Service) Page(ctx context.Context, url, token string) (page store.Page, err error) {
	err = s.call(ctx, url, func(c call) error {
		// XML cannot carry every name unless it is encoded.
		input := &s3.ListObjectsV2Input{Bucket: &c.bucket, Prefix: &c.name, Delimiter: new("/"), EncodingType: types.EncodingTypeUrl, RequestPayer: s.payer}
		if token != "" {
			input.ContinuationToken = &token
		}
		listed, err := c.api().ListObjectsV2(ctx, input, c.sign)
		if err == nil {
			page, err = pageOf(url, c.name, listed)
		}
		return err
	})
	return page, err
}

func pageOf(folderURL, prefix string, listed *s3.ListObjectsV2Output) (store.Page, error) {
	page := store.Page{Exists: prefix == ""}
	if aws.ToBool(listed.IsTruncated) {
		page.Next = aws.ToString(listed.NextContinuationToken)
	}
	lacksToken := aws.ToBool(listed.IsTruncated) && page.Next == ""
	if listed.IsTruncated == nil || lacksToken {
		return page, errors.New("the reply is not a complete S3 listing; check that the endpoint serves ListObjectsV2")
	}
	decode := func(name *string) string {
		if plain, err := url.QueryUnescape(aws.ToString(name)); err == nil && listed.EncodingType == types.EncodingTypeUrl {
			return plain
		}
		return aws.ToString(name)
	}
	for _, content := range listed.Contents {
		object, err := describe("", content.ETag, content.Size, content.LastModified)
		if err != nil {
			return page, err
		}
		page.AddObject(folderURL, prefix, decode(content.Key), object)
	}
	for _, folder := range listed.CommonPrefixes {
		page.AddFolder(prefix, decode(folder.Prefix))
	}
	return page, nil
}

// Open implements store.Service. It asks for a version id only once the current
// object has proved to be another, since that takes a permission of its own.
func (s *Service) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	body, err := s.open(ctx, object, nil, off, n)
	if errors.Is(err, fault.ErrChanged) && object.Locked && object.Revision != "" {
		return s.open(ctx, object, &object.Revision, off, n)
	}
	return body, err
}

func (s *Service) open(ctx context.Context, object store.Object, versionID *string, off, n int64) (body io.ReadCloser, err error) {
	err = s.call(ctx, object.URL, func(c call) error {
		input := &s3.GetObjectInput{Bucket: &c.bucket, Key: &c.name, Range: new(wire.Range(off, n)), RequestPayer: s.payer}
		input.VersionId = versionID
		if object.Version != "" {
			input.IfMatch = new(`"` + object.Version + `"`)
		}
		got, err := c.api().GetObject(ctx, input, c.sign)
		if err != nil {
			return err
		}
		if got.ETag != nil && object.Version != "" && version(got.ETag) != object.Version {
			got.Body.Close()
			return fault.ErrChanged
		}
		body, err = wire.Body(replyOf(got), object.Size, off, n) //nolint:bodyclose // Body takes it over
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, store.ErrDeleted
	}
	return body, err
}

func replyOf(got *s3.GetObjectOutput) *http.Response {
	response := &http.Response{StatusCode: http.StatusOK, Body: got.Body, ContentLength: -1}
	if got.ContentLength != nil {
		response.ContentLength = *got.ContentLength
	}
	if got.ContentRange != nil {
		response.StatusCode = http.StatusPartialContent
		response.Header = http.Header{"Content-Range": {*got.ContentRange}}
	}
	return response
}

// Put implements store.Service.
func (s *Service) Put(ctx context.Context, url string, content *io.SectionReader) error {
	if content.Size() > maxPut {
		return fmt.Errorf("%w: dsfs writes at most 5 GiB to one S3 object", fault.ErrLimit)
	}
	return s.call(ctx, url, func(c call) error {
		input := &s3.PutObjectInput{Bucket: &c.bucket, Key: &c.name, Body: io.NewSectionReader(content, 0, content.Size()), RequestPayer: s.payer}
		_, err := c.api().PutObject(ctx, input, c.sign)
		return err
	})
}

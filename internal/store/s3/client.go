package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"dsfs/internal/store"
	"dsfs/internal/store/lazy"
	"dsfs/internal/store/wire"
)

// client is the SDK's client, with dsfs's transport beneath it.
type client struct {
	settings  Config
	loaded    aws.Config
	options   s3.Options
	regional  sync.Map // *s3.Client by region
	endpoint  string
	defaults  *lazy.Value[defaults]
	overloads atomic.Int64 // see countOverloads
}

// newClient reads files, but makes no request.
func newClient(ctx context.Context, settings Config) (c *client, err error) {
	c = &client{settings: settings}
	c.defaults = lazy.New(c.findDefaults)
	// Credentials are fetched by the SDK's own HTTP client, whose short
	// timeouts suit a metadata service that may not be there.
	c.loaded, err = config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
		o.DefaultsModeOptions.Mode = aws.DefaultsModeLegacy
		o.Logger = logging.Nop{}
		o.APIOptions = []func(*middleware.Stack) error{c.countOverloads}
		if settings.Anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
		return nil
	})
	if err != nil {
		return nil, store.Explain(fs.ErrPermission, "the AWS configuration cannot be used (%v); check AWS_PROFILE, AWS_CA_BUNDLE and ~/.aws/config", err)
	}
	api := s3.NewFromConfig(c.loaded, func(o *s3.Options) {
		o.HTTPClient = wire.Client(newStoredBytes(settings.Transport(caBundle(c.loaded))))
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0
		o.APIOptions = []func(*middleware.Stack) error{leaveEncodingUnsigned}
		// Ranges have no checksum, and many other servers reject the new kinds.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		c.endpoint = strings.TrimRight(cmp.Or(settings.Endpoint, aws.ToString(o.BaseEndpoint)), "/")
		if c.endpoint != "" {
			o.BaseEndpoint = &c.endpoint
		}
		// A host such as localhost or minio has no subdomain for each bucket.
		bareHost := c.endpoint != "" && !strings.Contains(c.endpoint, ".")
		o.UsePathStyle = settings.PathStyle || bareHost
	})
	c.options = api.Options()
	if _, err := wire.ParseURL(c.endpoint); c.endpoint != "" && err != nil {
		return nil, errors.New("the S3 endpoint must be a URL that starts with http:// or https://")
	}
	return c, nil
}

// caBundle returns the authorities of AWS_CA_BUNDLE or a profile's ca_bundle,
// which the SDK has put in its own HTTP client, or nil.
func caBundle(loaded aws.Config) *x509.CertPool {
	if own, ok := loaded.HTTPClient.(*awshttp.BuildableClient); ok {
		if config := own.GetTransport().TLSClientConfig; config != nil {
			return config.RootCAs
		}
	}
	return nil
}

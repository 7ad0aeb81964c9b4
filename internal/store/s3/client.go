package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"dsfs/internal/store"
	"dsfs/internal/store/lazy"
	"dsfs/internal/store/wire"
)

const (
	// credentialTimeout allows for a chain of roles, or a credential_process.
	credentialTimeout = time.Minute
	loginAdvice       = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws configure`"
)

// client is the SDK's client, with dsfs's transport beneath it.
type client struct {
	api              *s3.Client
	endpoint, region string
	credentials      aws.CredentialsProvider
	anonymous        *lazy.Value[bool]
}

// newClient reads files, but makes no request.
func newClient(ctx context.Context, settings Config) (*client, error) {
	// Credentials are fetched by the SDK's own HTTP client, whose short
	// timeouts suit a metadata service that may not be there.
	loaded, err := config.LoadDefaultConfig(ctx, config.WithDefaultsMode(aws.DefaultsModeLegacy))
	if err != nil {
		return nil, store.Explain(fs.ErrPermission, "the AWS configuration cannot be used (%v); check AWS_PROFILE and ~/.aws/config", err)
	}
	c := &client{credentials: loaded.Credentials, region: cmp.Or(loaded.Region, "us-east-1")}
	c.anonymous = lazy.New(func(ctx context.Context) (bool, error) {
		if settings.Anonymous {
			return true, nil
		}
		return c.lacksCredentials(ctx)
	})
	c.api = s3.NewFromConfig(loaded, func(o *s3.Options) {
		o.HTTPClient = wire.Client(settings.Transport)
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Ranges have no checksum, and many other servers reject the new kinds.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.Logger = nil
		c.endpoint = strings.TrimRight(cmp.Or(settings.Endpoint, aws.ToString(o.BaseEndpoint)), "/")
		if c.endpoint != "" {
			o.BaseEndpoint = &c.endpoint
		}
		// A host such as localhost or minio has no subdomain for each bucket.
		o.UsePathStyle = settings.PathStyle || c.endpoint != "" && !strings.Contains(c.endpoint, ".")
	})
	if _, err := wire.ParseURL(c.endpoint); c.endpoint != "" && err != nil {
		return nil, errors.New("the S3 endpoint must be a URL that starts with http:// or https://")
	}
	return c, nil
}

// lacksCredentials reports whether the chain ran to its end, the metadata
// service of an EC2 machine, and found nothing there either.
func (c *client) lacksCredentials(ctx context.Context) (bool, error) {
	if !aws.IsCredentialsProvider(c.credentials, (*ec2rolecreds.Provider)(nil)) {
		return false, nil
	}
	_, err := c.credentials.Retrieve(ctx)
	return err != nil, nil
}

// signer returns the credentials for one request. Those that are configured but
// broken are an error, never a reason to go anonymous.
func (c *client) signer(ctx context.Context) (aws.CredentialsProvider, error) {
	if anonymous, err := c.anonymous.Get(ctx); anonymous || err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, credentialTimeout)
	defer cancel()
	_, err := c.credentials.Retrieve(ctx)
	if err == nil {
		return c.credentials, nil
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// Its text may quote the program's output, keys and all.
		return nil, store.Explain(fs.ErrPermission, "the AWS credentials cannot be used: the profile's credential_process failed or printed something else; run it by hand")
	}
	_, unreachable := errors.AsType[*net.OpError](err)
	if reply := responseOf(err); unreachable || ctx.Err() != nil || reply != nil && reply.HTTPStatusCode() >= 500 {
		return nil, fmt.Errorf("getting AWS credentials: %w", wire.Classify(err))
	}
	return nil, store.Explain(fs.ErrPermission, "the AWS credentials cannot be used (%v); renew them, as with `aws sso login`, or %s", err, loginAdvice)
}

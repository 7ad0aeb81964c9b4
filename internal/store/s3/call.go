package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

// call is what one request needs.
type call struct {
	*client
	bucket, name string
	region       string
	signer       aws.CredentialsProvider // nil if anonymous
}

func (c call) api() *s3.Client { return c.client.api(c.region) }

func (c call) sign(o *s3.Options) { o.Credentials = c.signer }

// call runs one operation on url, in the region where its bucket turns out to be.
func (s *Service) call(ctx context.Context, url string, operation func(call) error) error {
	bucket, name, err := store.SplitBucket(url)
	if err != nil {
		return err
	}
	return s.clients.Use(ctx, func(client *client) error {
		defaults, err := client.defaults.Get(ctx)
		if err != nil {
			return err
		}
		c := call{client: client, bucket: bucket, name: name, region: s.firstRegion(client, bucket, defaults.region)}
		if !defaults.anonymous {
			if c.signer, err = client.signer(ctx); err != nil {
				return err
			}
		}
		err = operation(c)
		region, searchErr := c.trueRegion(ctx, err)
		if searchErr != nil {
			return searchErr
		}
		if region != "" && region != c.region {
			c.region = region
			s.regions.Store(bucket, region)
			err = operation(c)
		}
		return s.explain(c, err)
	})
}

// responseOf returns the server's refusal that err stands for, or nil.
func responseOf(err error) *awshttp.ResponseError {
	if reply, ok := errors.AsType[*awshttp.ResponseError](err); ok && reply.Response != nil && reply.HTTPStatusCode() >= 300 {
		return reply
	}
	return nil
}

// explain turns the SDK's error into a cause and a next step.
func (s *Service) explain(c call, err error) error {
	reply := responseOf(err)
	if reply == nil {
		if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound && c.endpoint != "" && strings.HasPrefix(dns.Name, c.bucket+".") {
			return fmt.Errorf("%w; this endpoint may need --s3-path-style", wire.Cause(err))
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return fmt.Errorf("%w, or in AWS_CA_BUNDLE, which overrides it", wire.Cause(err))
		}
		return wire.Cause(err)
	}
	// Only the code is shown, because some messages quote the key and the token.
	var code string
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorCode() != strings.ReplaceAll(http.StatusText(reply.HTTPStatusCode()), " ", "") {
		code = api.ErrorCode()
	}
	err = wire.Status(reply.HTTPStatusCode(), code)
	switch code {
	case "RequestTimeout", "SlowDown", "IncompleteBody", "OperationAborted", "ConditionalRequestConflict":
		return &store.Temporary{Err: err}
	case "InvalidObjectState":
		return store.Explain(fs.ErrPermission, "the object is archived; restore it first, as with `aws s3api restore-object`")
	case "ExpiredToken", "InvalidToken", "InvalidAccessKeyId", "SignatureDoesNotMatch":
		return store.Explain(fs.ErrPermission, "%v; the AWS credentials are wrong or have expired: %s%s", err, loginAdvice, store.AnonymousAdvice)
	}
	switch {
	case reply.HTTPStatusCode() == http.StatusBadRequest && code == "" && c.signer != nil:
		// The reply to a HEAD has no body to say ExpiredToken in.
		return store.Explain(fs.ErrPermission, "%v; the AWS credentials may have expired: %s%s", err, loginAdvice, store.AnonymousAdvice)
	case !errors.Is(err, fs.ErrPermission):
		return err
	case c.settings.Anonymous:
		err = fmt.Errorf("%w; --anonymous sends no credentials", err)
	case c.signer == nil:
		err = fmt.Errorf("%w; no AWS credentials were found: %s", err, loginAdvice)
	case s.payer == "":
		err = fmt.Errorf("%w; check the AWS credentials, or add --requester-pays if the bucket needs it%s", err, store.AnonymousAdvice)
	default:
		err = fmt.Errorf("%w; check the AWS credentials%s", err, store.AnonymousAdvice)
	}
	return fmt.Errorf("%w; S3 also says this of a missing object, to those who may not list its bucket", err)
}

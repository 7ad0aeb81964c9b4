package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

const (
	// credentialTimeout allows for a chain of roles, or a credential_process.
	credentialTimeout = time.Minute
	regionTimeout     = 2 * time.Second
	defaultRegion     = "us-east-1"
	loginAdvice       = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws configure`"
)

// defaults is what may have to be asked of an EC2 machine's metadata service.
type defaults struct {
	anonymous bool
	region    string // where the first request for a bucket goes
}

// findDefaults is anonymous if the chain of credentials runs to its end, the
// metadata service, and finds nothing there either.
func (c *client) findDefaults(ctx context.Context) (defaults, error) {
	found := defaults{anonymous: c.settings.Anonymous, region: c.loaded.Region}
	machineRole := aws.IsCredentialsProvider(c.loaded.Credentials, (*ec2rolecreds.Provider)(nil))
	if machineRole {
		overloads := c.overloads.Load()
		if _, err := c.loaded.Credentials.Retrieve(ctx); err != nil {
			if c.overloads.Load() != overloads {
				return found, metadataOutage(err, "to read public data, add --anonymous")
			}
			found.anonymous = true
			machineRole = false
		}
	}
	if found.region != "" {
		return found, nil
	}
	found.region = defaultRegion
	// Other services know nothing of the machine's region, and some reject it.
	if c.endpoint != "" && !strings.Contains(c.endpoint, ".amazonaws.") && !machineRole {
		return found, nil
	}
	ctx, cancel := context.WithTimeout(ctx, regionTimeout)
	defer cancel()
	overloads := c.overloads.Load()
	reply, err := imds.NewFromConfig(c.loaded, func(o *imds.Options) { o.Retryer = aws.NopRetryer{} }).GetRegion(ctx, nil)
	if err != nil && c.overloads.Load() != overloads {
		return found, metadataOutage(err, "to do without it, set AWS_REGION")
	}
	// Other clouds imitate the metadata service, with regions of their own.
	if err == nil && regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`).MatchString(reply.Region) {
		found.region = reply.Region
	}
	return found, nil
}

func metadataOutage(err error, advice string) error {
	return &store.Temporary{Err: fmt.Errorf("the machine's metadata service is failing (%w); %s", err, advice)}
}

// countOverloads watches every reply of the credential services, because the
// SDK's error may hide a 429 or a 5xx: after one to its request for a session
// token, it asks the metadata service without a token, and reports that 401.
func (c *client) countOverloads(stack *middleware.Stack) error {
	count := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		if reply, ok := out.RawResponse.(*smithyhttp.Response); ok && wire.MayPass(reply.StatusCode) {
			// A proxy answers 5xx for a metadata service that does not exist.
			if proxy, _ := http.ProxyFromEnvironment(reply.Request); proxy == nil || reply.StatusCode == http.StatusTooManyRequests {
				c.overloads.Add(1)
			}
		}
		return out, metadata, err
	}
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("countOverloads", count), middleware.After)
}

// signer returns the credentials for one request. Those that are configured but
// broken are an error, never a reason to go anonymous.
func (c *client) signer(ctx context.Context) (aws.CredentialsProvider, error) {
	ctx, cancel := context.WithTimeout(ctx, credentialTimeout)
	defer cancel()
	overloads := c.overloads.Load()
	keys, err := c.loaded.Credentials.Retrieve(ctx)
	if err == nil {
		return credentials.StaticCredentialsProvider{Value: keys}, nil
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// Its text may quote the program's output, keys and all.
		return nil, store.Explain(fs.ErrPermission, "the AWS credentials cannot be used: the profile's credential_process failed or printed something else; run it by hand%s", store.AnonymousAdvice)
	}
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable || ctx.Err() != nil || c.overloads.Load() != overloads || isOutage(err) {
		return nil, wire.Classify(fmt.Errorf("getting AWS credentials: %w", err))
	}
	return nil, store.Explain(fs.ErrPermission, "the AWS credentials cannot be used (%v); renew them, as with `aws sso login`, or %s%s", err, loginAdvice, store.AnonymousAdvice)
}

// isOutage reports whether a credential service failed in a way that may pass.
// STS throttles with status 400.
func isOutage(err error) bool {
	var reply interface{ HTTPStatusCode() int }
	if errors.As(err, &reply) && wire.MayPass(reply.HTTPStatusCode()) {
		return true
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorCode() == "IDPCommunicationError" {
		return true
	}
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	_, tiredOfRetrying := errors.AsType[ratelimit.QuotaExceededError](err)
	throttled := retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
	return unsent || tiredOfRetrying || throttled
}

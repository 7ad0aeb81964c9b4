package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/compute/metadata"
	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

const (
	tokenTimeout = 8 * time.Second
	loginAdvice  = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
)

// Finder looks for credentials with an OAuth scope. It returns nil if there are
// none, and an error if there are some that cannot be used.
type Finder func(scope string) (auth.TokenProvider, error)

// DefaultCredentials is the Finder of Google's application default credentials.
// Its last resort is the metadata server of a Google Cloud machine.
func DefaultCredentials(scope string) (auth.TokenProvider, error) {
	found, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{scope}})
	if err == nil {
		return found, nil
	}
	if strings.Contains(err.Error(), "could not find default credentials") { // it has no type
		return nil, nil
	}
	return nil, err
}

// client is the SDK's client, with dsfs's transport beneath it.
type client struct {
	*storage.Client
	transport http.RoundTripper
	tokens    auth.TokenProvider // nil if there are no credentials
	anonymous bool               // by the user's choice
}

func newClient(ctx context.Context, config Config, endpoint, scope string) (c *client, err error) {
	c = &client{transport: config.Transport, anonymous: config.Anonymous}
	if config.Credentials != nil && !config.Anonymous {
		if c.tokens, err = config.Credentials(scope); err != nil {
			return nil, unusable(err)
		}
	}
	// RoundTrip authenticates. Unless told not to, the SDK would search again.
	options := []option.ClientOption{option.WithoutAuthentication(), option.WithHTTPClient(wire.Client(c)), storage.WithJSONReads()}
	if endpoint != "" {
		options = append(options, option.WithEndpoint(endpoint+"/storage/v1/"))
	}
	if c.Client, err = storage.NewClient(ctx, options...); err != nil {
		return nil, err
	}
	c.SetRetry(storage.WithPolicy(storage.RetryNever))
	return c, nil
}

func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.URL.Query().Get("alt") == "media" {
		// Otherwise the service inflates an object stored with Content-Encoding:
		// gzip, and ignores Range. The SDK's ReadCompressed fails with JSON reads.
		request.Header.Set("Accept-Encoding", "gzip")
	}
	if c.tokens != nil {
		token, err := c.token(request.Context())
		if err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, err
		}
		request.Header.Set("Authorization", cmp.Or(token.Type, "Bearer")+" "+token.Value)
	}
	response, err := c.transport.RoundTrip(request)
	if err == nil {
		response.Body = tripOnError(request.Context(), response.Body)
	}
	return response, err
}

func (c *client) token(ctx context.Context) (*auth.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	token, err := c.tokens.Token(ctx)
	if err == nil {
		return token, nil
	}
	status := tokenStatus(err)
	if wire.MayPass(status) {
		return nil, &store.Temporary{Err: fmt.Errorf("getting a Google token: %w", wire.Status(status, ""))}
	}
	if _, unreachable := errors.AsType[net.Error](err); unreachable && status == 0 && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("getting a Google token: %w", wire.Classify(err))
	}
	return nil, unusable(err)
}

// tokenStatus is the HTTP status with which a token was refused, or 0.
func tokenStatus(err error) (status int) {
	if refusal, ok := errors.AsType[*auth.Error](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	if refusal, ok := errors.AsType[*metadata.Error](err); ok {
		return refusal.Code
	}
	// The errors of federation and impersonation have no type.
	if _, rest, found := strings.Cut(err.Error(), "credentials: status code "); found {
		_, _ = fmt.Sscanf(rest, "%d", &status)
	}
	return status
}

func unusable(err error) error {
	if strings.Contains(err.Error(), `credentials: unable to parse "`) { // it goes on to quote the output, token and all
		err = errors.New("the program that they name printed something else; run it by hand")
	}
	return store.Explain(fs.ErrPermission, "the Google credentials cannot be used (%v); %s%s", err, loginAdvice, store.AnonymousAdvice)
}

// explain turns the SDK's error into a cause and a next step.
func (c *client) explain(err error) error {
	if errors.Is(err, storage.ErrBucketNotExist) {
		return store.Explain(fs.ErrNotExist, "no such bucket")
	}
	if errors.Is(err, storage.ErrObjectNotExist) {
		return wire.Status(http.StatusNotFound, "")
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return wire.Cause(err)
	}
	detail := cmp.Or(reply.Message, reply.Body)
	if lower := strings.ToLower(detail); strings.Contains(lower, "requester pays") || strings.Contains(lower, "userprojectmissing") {
		return store.Explain(fs.ErrPermission, "the bucket is requester-pays; name the project to bill with --billing-project")
	}
	err = wire.Status(reply.Code, detail)
	switch {
	case !errors.Is(err, fs.ErrPermission):
		return err
	case c.anonymous:
		return fmt.Errorf("%w; --anonymous sends no credentials", err)
	case c.tokens == nil:
		return fmt.Errorf("%w; no Google credentials were found: %s", err, loginAdvice)
	}
	return fmt.Errorf("%w; give this account access, or %s%s", err, loginAdvice, store.AnonymousAdvice)
}

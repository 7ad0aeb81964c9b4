package gcs

import (
	"context"
	"errors"
	"io"
)

// When a body breaks, the SDK reopens it at once and without limit, whatever
// its retry policy. Only a cancelled context stops that. So each download has a
// context that the first error in its body cancels: a circuit breaker.
type breakerKey struct{}

func withBreaker(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, trip := context.WithCancelCause(ctx)
	return context.WithValue(ctx, breakerKey{}, trip), trip
}

// trippingBody lies beneath the SDK, and trips the breaker.
type trippingBody struct {
	io.ReadCloser
	trip context.CancelCauseFunc
}

func tripOnError(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	if trip, ok := ctx.Value(breakerKey{}).(context.CancelCauseFunc); ok {
		return trippingBody{body, trip}
	}
	return body
}

func (b trippingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.trip(err)
	}
	return n, err
}

// trippedReader lies above the SDK, and reports what tripped the breaker.
type trippedReader struct {
	io.ReadCloser
	ctx  context.Context
	trip context.CancelCauseFunc
}

func (r trippedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && r.ctx.Err() != nil {
		err = context.Cause(r.ctx)
	}
	return n, err
}

func (r trippedReader) Close() error {
	defer r.trip(nil)
	return r.ReadCloser.Close()
}

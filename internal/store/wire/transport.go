// Package wire is the HTTP that every remote store shares, SDKs included.
//
// Its Transport limits the connections to each host, gives up on silence, and
// turns every failure that may pass into a store.Temporary. It never retries:
// package retry does, and holds no connection while it waits.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"dsfs/internal/store"
)

const (
	// DefaultConnections is the limit for a host, and where that for an object store starts.
	DefaultConnections = 16
	// defaultSilence leaves room to retry within ten seconds.
	defaultSilence = 8 * time.Second
	// uploadPatience multiplies the silence allowed to an upload, whose last
	// megabytes wait unseen in the kernel's buffer.
	uploadPatience = 8
)

// Config configures a Transport. The zero value is ready for use.
type Config struct {
	// Connections is a fixed limit for each host. With 0, that of an object store grows.
	Connections int
	// Silence is the longest wait for a connection. It is also that for a reply
	// or more of a body, unless the host is known to be slow or the request's
	// context has more store.Patience.
	Silence time.Duration
	// Dial, if not nil, replaces the network.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Transport is an http.RoundTripper.
type Transport struct {
	base        *http.Transport
	connections int // 0 unless the user has fixed it
	grows       bool
	silence     time.Duration
	hosts       *sync.Map // *host by origin
}

// New returns a Transport that obeys the proxy variables as they are now.
func New(config Config) *Transport {
	t := &Transport{
		connections: config.Connections,
		silence:     cmp.Or(config.Silence, defaultSilence),
		hosts:       &sync.Map{},
	}
	if config.Dial == nil {
		// Keep-alive probes find a dead peer in 11 s, however long a slow one may take.
		probes := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}
		config.Dial = (&net.Dialer{Timeout: t.silence, KeepAliveConfig: probes}).DialContext
	}
	mostConnections := max(t.connections, maxConnections)
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	t.base = &http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		OnProxyConnectResponse: checkTunnel,
		DialContext:            config.Dial,
		TLSHandshakeTimeout:    t.silence,
		ExpectContinueTimeout:  time.Second,
		// Offsets count stored bytes, so nothing may be inflated on the way.
		DisableCompression:  true,
		MaxIdleConns:        2 * mostConnections,
		MaxIdleConnsPerHost: mostConnections,
		IdleConnTimeout:     time.Minute,
		// A larger read bypasses this buffer, and so is not copied.
		ReadBufferSize:         64 << 10,
		MaxResponseHeaderBytes: 1 << 20,
		Protocols:              new(http.Protocols),
	}
	// HTTP/2 would squeeze parallel ranges into one TCP connection.
	t.base.Protocols.SetHTTP1(true)
	return t
}

// ForObjectStores returns a transport whose connections to a host grow while that
// raises the throughput, unless the configuration fixes their number. Other hosts
// may ban a client that opens so many.
func (t *Transport) ForObjectStores() *Transport {
	if t.connections != 0 {
		return t
	}
	growing := *t
	growing.grows = true
	growing.hosts = &sync.Map{}
	return &growing
}

// Trusting returns a transport that trusts roots in place of the system's
// authorities, unless roots is nil. It shares t's limits.
func (t *Transport) Trusting(roots *x509.CertPool) http.RoundTripper {
	if roots == nil {
		return t
	}
	other := *t
	other.base = t.base.Clone()
	other.base.TLSClientConfig = &tls.Config{RootCAs: roots}
	return &other
}

// SlowDown halves the connections to u's host. Each success gives one back.
func (t *Transport) SlowDown(u *url.URL) { t.host(u).gate.narrow() }

// RoundTrip implements http.RoundTripper. A status that calls for a retry comes
// back as an error, so that no SDK gets to interpret it.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	x := newExchange(request, t.host(request.URL), max(t.silence, store.Patience(request.Context())))
	if err := x.begin(); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	request = request.Clone(x.ctx)
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", "dsfs")
	}
	if request.Body != nil && request.Body != http.NoBody {
		x.silence *= uploadPatience
		request.Body = upload{request.Body, x}
	}
	x.watch()
	response, err := t.base.RoundTrip(request)
	if err != nil {
		err = x.explain(err)
		x.end()
		return nil, err
	}
	x.receive(response)
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		x.host.gate.narrow()
	case status < http.StatusMultipleChoices:
		x.host.gate.widen()
	}
	if MayPass(response.StatusCode) {
		Discard(response)
		return nil, &store.Temporary{Err: Status(response.StatusCode, ""), After: retryAfter(response.Header)}
	}
	return response, nil
}

// host is what is kept for each origin.
type host struct {
	gate *gate
	// delay is the longest that a first byte has lately taken, in nanoseconds.
	delay atomic.Int64
}

func (t *Transport) host(u *url.URL) *host {
	origin := Origin(u)
	found, known := t.hosts.Load(origin)
	if !known {
		limit := cmp.Or(t.connections, DefaultConnections)
		found, _ = t.hosts.LoadOrStore(origin, &host{gate: newGate(limit, t.grows)})
	}
	return found.(*host)
}

// Client returns a client for an SDK. It follows no redirect, so a credential
// reaches only the host that it was signed for.
func Client(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Discard closes a reply, first reading a short body to save the connection.
func Discard(response *http.Response) {
	const short = 16 << 10
	if response.ContentLength <= short {
		_, _ = io.CopyN(io.Discard, response.Body, short+1)
	}
	response.Body.Close()
}

var errProxy = errors.New("the proxy refused the connection")

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusOK || MayPass(response.StatusCode) {
		return nil
	}
	return fmt.Errorf("%w with HTTP %d; check HTTPS_PROXY and NO_PROXY", errProxy, response.StatusCode)
}

// Classify marks a network error as temporary unless waiting cannot mend it.
func Classify(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return store.Explain(dns, "unknown host %s", dns.Name)
	}
	if is[*tls.CertificateVerificationError](err) {
		return fmt.Errorf("%w; to trust a private authority, name its certificate in SSL_CERT_FILE", err)
	}
	if is[tls.RecordHeaderError](err) {
		return fmt.Errorf("%w; the server may speak http://, not https://", err)
	}
	op, _ := errors.AsType[*net.OpError](err)
	refusedTLS := op != nil && op.Op == "remote error"
	if refusedTLS || is[*net.AddrError](err) || errors.Is(err, errProxy) {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCut // which no caller can mistake for the end of the data
	}
	return &store.Temporary{Err: err}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Cause strips what an SDK has put around an error of the Transport's.
func Cause(err error) error {
	if temporary, ok := errors.AsType[*store.Temporary](err); ok {
		return temporary
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

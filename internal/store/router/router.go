// Package router assembles the stores into one. It applies mirrors, picks the
// store by a URL's scheme, and makes every error name its object and hide its
// secrets. Beneath each remote store lie retry and then wire.
package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"os"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/store"
	"dsfs/internal/store/gcs"
	"dsfs/internal/store/hub"
	"dsfs/internal/store/local"
	"dsfs/internal/store/retry"
	"dsfs/internal/store/s3"
	"dsfs/internal/store/web"
	"dsfs/internal/store/wire"
)

// Config holds the flags that concern stores. The zero value is ready for use.
type Config struct {
	// Outage is how long a request is retried without progress; 0 means five minutes.
	Outage  time.Duration
	Mirrors []string // each FROM=TO
	Headers []string // each "PREFIX=Name: value"
	// Connections is the limit for each host. With 0 it is 16, and grows for an object store.
	Connections int
	// Anonymous sends no credentials to gs:// or s3://, and looks for none.
	Anonymous      bool
	BillingProject string // for gs://
	RequesterPays  bool   // for s3://
	S3Endpoint     string
	S3PathStyle    bool
	Log            *slog.Logger
}

type router struct {
	mirrors mirrors
	stores  map[string]store.Store // by scheme
}

// New returns the store of every kind of URL. It reads no file and makes no
// request; an error is a mistake in config.
func New(config Config) (store.Store, error) {
	if config.Connections < 0 || config.Outage < 0 {
		return nil, errors.New("--connections and --outage cannot be negative")
	}
	if _, err := wire.ParseURL(config.S3Endpoint); config.S3Endpoint != "" && err != nil {
		return nil, errors.New("--s3-endpoint must be a URL that starts with http:// or https://")
	}
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	remote, err := services(config, log)
	if err != nil {
		return nil, err
	}
	r := &router{stores: map[string]store.Store{"": local.Store{}, "file": local.Store{}}}
	for scheme, service := range remote {
		r.stores[scheme] = retry.New(service, config.Outage, log)
	}
	r.mirrors, err = parseMirrors(config.Mirrors, func(scheme string) bool { return r.stores[scheme] != nil })
	if err != nil {
		return nil, err
	}
	return r, nil
}

// services makes the service of each scheme that store.IsRemote knows.
func services(config Config, log *slog.Logger) (map[string]store.Service, error) {
	transport := wire.New(wire.Config{Connections: config.Connections})
	plain, err := web.New(transport, config.Headers)
	if err != nil {
		return nil, err
	}
	google := gcs.Config{
		Transport:      transport.ForObjectStores(),
		Emulator:       os.Getenv("STORAGE_EMULATOR_HOST"),
		BillingProject: config.BillingProject,
		Anonymous:      config.Anonymous,
	}
	if google.Emulator == "" {
		google.Credentials = gcs.DefaultCredentials
	}
	amazon := s3.Config{
		Transport:     transport.ForObjectStores().Trusting,
		Endpoint:      config.S3Endpoint,
		PathStyle:     config.S3PathStyle,
		RequesterPays: config.RequesterPays,
		Anonymous:     config.Anonymous,
	}
	return map[string]store.Service{
		"gs":    gcs.New(google),
		"s3":    s3.New(amazon),
		"hf":    hub.New(transport, log),
		"https": plain,
		"http":  plain,
	}, nil
}

// route is a URL and the store that it belongs to.
type route struct {
	store.Store
	url string
}

func (r *router) find(url string) (route, error) {
	found := route{r.stores[store.Scheme(url)], url}
	if found.Store == nil {
		return found, store.Explain(fault.ErrUnsupported, "unknown scheme; use %s", store.KindsOfURL())
	}
	// Its store would put such a login in a Key.
	if err := store.CheckLogin(url); err != nil {
		return route{url: url}, err
	}
	return found, nil
}

func (r *router) mirrored(url string) (route, error) {
	url = lowerScheme(url)
	mirrored, err := r.mirrors.apply(url)
	if err != nil {
		return route{url: url}, err
	}
	return r.find(mirrored)
}

func (r route) key() string {
	if r.Store == nil {
		return store.ParseURL(r.url).String()
	}
	return r.Key(r.url)
}

// blame is the last thing that an error passes on its way out.
func (r route) blame(err error) error {
	if err == nil {
		return nil
	}
	text := printable.String(r.key() + ": " + store.Redact(err.Error()))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New(text) // or a parser would take it for the end of its data
	}
	return store.Explain(err, "%s", text)
}

func (r *router) Key(url string) string {
	to, _ := r.mirrored(url)
	return to.key()
}

func (r *router) Locate(url string) (string, error) {
	to, err := r.mirrored(url)
	if err != nil {
		return "", to.blame(err)
	}
	if store.Scheme(to.url) == "file" {
		return to.key(), nil
	}
	return to.url, nil
}

func (r *router) Stat(ctx context.Context, url string) (object store.Object, err error) {
	to, err := r.mirrored(url)
	if err == nil {
		object, err = to.Stat(ctx, to.url)
	}
	return object, to.blame(err)
}

func (r *router) List(ctx context.Context, url string) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		to, err := r.mirrored(store.Join(url, ""))
		if err != nil {
			yield(store.Entry{}, to.blame(err))
			return
		}
		for entry, err := range to.List(ctx, to.url) {
			if !yield(entry, to.blame(err)) {
				return
			}
		}
	}
}

func (r *router) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	to, err := r.find(object.URL)
	if err != nil {
		return nil, to.blame(err)
	}
	body, err := to.Open(ctx, object, off, n)
	if err != nil {
		return nil, to.blame(err)
	}
	return blamingReader{body, to}, nil
}

func (r *router) StatOpen(ctx context.Context, url string, n int64) (store.Object, io.ReadCloser, error) {
	to, err := r.mirrored(url)
	if err != nil {
		return store.Object{}, nil, to.blame(err)
	}
	object, body, err := store.StatOpen(ctx, to.Store, to.url, n)
	if err != nil {
		return store.Object{}, nil, to.blame(err)
	}
	return object, blamingReader{body, to}, nil
}

func (r *router) Put(ctx context.Context, url string, content *io.SectionReader) error {
	to, err := r.mirrored(url)
	if err == nil {
		err = to.Put(ctx, to.url, content)
	}
	return to.blame(err)
}

type blamingReader struct {
	io.ReadCloser
	route route
}

func (r blamingReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err == io.EOF { // only EOF itself ends a stream
		return n, err
	}
	return n, r.route.blame(err)
}

// Package serve shows a tree over HTTP, for programs that cannot use a mount.
//
// Every path starts with a random token, without which nothing is served. The
// token is in Server.URL and nowhere else: not in the log, nor in status.
package serve

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs"
	"dsfs/internal/base/printable"
	"dsfs/internal/store"
	"dsfs/internal/vfs"
)

// maxHeader holds the longest path, escaped, and a few hundred ranges.
const maxHeader = 16 << 10

// Options configure a Server.
type Options struct {
	// Address is a host and a port. Port 0 is any that is free.
	Address string
	// Memory is the whole of --memory, to scale buffers and connections by.
	Memory int64
	// ExactSizes makes every reply wait for the size. StreamSizes lets HEAD go without.
	ExactSizes, StreamSizes bool
	Log                     *slog.Logger
}

// Server is a tree being served.
type Server struct {
	// Origin is the URL without its token, which anyone may see.
	Origin string
	// Loopback says that only this machine can connect.
	Loopback bool

	options Options
	tree    *dsfs.Tree
	token   string
	buffers *buffers
	history *history
	// failures holds why replies were cut, by the ticket that their requests named.
	failures *lru.Cache[string, error]
	http     *http.Server
	ended    chan error
}

// connKey gives the *conn in a request's context.
type connKey struct{}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

// Start returns once the server is listening.
func Start(tree *dsfs.Tree, options Options) (*Server, error) {
	socket, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen: %w; give --listen a free address such as 127.0.0.1:8080", err)
	}
	bound := socket.Addr().(*net.TCPAddr)
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		host = "localhost"
	}
	s := &Server{
		Origin: "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)), Loopback: bound.IP.IsLoopback(),
		options: options, tree: tree, token: strings.ToLower(rand.Text()),
		buffers: newBuffers(options.Memory), history: newHistory(), ended: make(chan error, 1),
	}
	s.failures, _ = lru.New[string, error](maxFailures) // fails only for a size below 1
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		ReadHeaderTimeout: 30 * time.Second,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
		ConnState:         func(c net.Conn, state http.ConnState) { c.(*conn).enter(state) },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			ctx = context.WithValue(ctx, connKey{}, c)
			return vfs.WithClient(ctx, vfs.Client{Name: "client " + c.RemoteAddr().String(), Reader: c.(*conn).reader})
		},
	}
	go func() { s.ended <- s.http.Serve(newListener(socket, options.Memory)) }()
	return s, nil
}

// URL is that of the top folder. It is a secret.
func (s *Server) URL() string { return s.Origin + "/" + s.token + "/" }

// Ended delivers the cause if the server stops.
func (s *Server) Ended() <-chan error { return s.ended }

// Close cuts every connection.
func (s *Server) Close() { _ = s.http.Close() }

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	connOf(r).accepted.Store(true)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	w.Header().Set("Referrer-Policy", "no-referrer")
	if r.ContentLength != 0 {
		// Otherwise net/http would wait for a body that nothing reads.
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second))
	}
	names := strings.FieldsFunc(r.URL.Path, func(c rune) bool { return c == '/' })
	// rclone, for one, puts "./" before a name that has a colon.
	names = slices.DeleteFunc(names, func(name string) bool { return name == "." })
	if len(names) == 0 || subtle.ConstantTimeCompare([]byte(names[0]), []byte(s.token)) != 1 {
		http.Error(w, "not found: use the whole URL that dsfs serve gave", http.StatusNotFound)
		return
	}
	connOf(r).listener.trust(connOf(r))
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the files are read-only: use GET or HEAD", http.StatusMethodNotAllowed)
	case slices.Contains(names, "..") || strings.Contains(r.URL.Path, "\x00"):
		http.Error(w, `a path cannot hold ".." or a NUL`, http.StatusBadRequest)
	case strings.Count(r.URL.Path, s.token) > 1: // as part of a name, it could reach the log
		http.Error(w, "the path repeats the token: put only a file's path after the URL", http.StatusBadRequest)
	case r.URL.Query().Has("failure"):
		if cause, found := s.failures.Get(r.URL.Query().Get("failure")); found {
			sendError(w, cause)
		}
	case len(names) == 1:
		s.serve(w, r, ".")
	default:
		s.serve(w, r, strings.Join(names[1:], "/"))
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, name string) {
	out := &reply{ResponseWriter: w, status: http.StatusOK, buffers: s.buffers}
	// Until the reply is whole, any end of the connection is a reset, also if dsfs is
	// killed. After an orderly close, some clients (Python's urllib) take a body
	// for whole that is short of its Content-Length.
	socket := connOf(r).Conn.(*net.TCPConn)
	_ = socket.SetLinger(0)
	err := s.send(out, r, name)
	switch {
	case err == nil:
		out.start()
		_ = http.NewResponseController(w).Flush() // the reply is not whole while its end is in a buffer
	case out.started:
		if ticket := r.URL.Query().Get("ticket"); ticket != "" && r.Context().Err() == nil {
			s.failures.Add(ticket, err)
		}
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	default:
		sendError(w, err)
	}
	_ = socket.SetLinger(-1)
}

func (s *Server) send(w *reply, r *http.Request, name string) error {
	file, err := s.tree.OpenContext(r.Context(), name)
	if err != nil {
		return err
	}
	defer file.Close()
	about, err := file.Describe()
	if err != nil {
		return err
	}
	slash := strings.HasSuffix(r.URL.Path, "/")
	switch {
	case isQuery(r.URL.Query()):
		err = s.answerQuery(w, r, name, file, about)
	case about.IsDir && slash:
		err = s.sendListing(w, r, file, name)
	case about.IsDir:
		http.Redirect(w, r, "/"+strings.TrimLeft(r.URL.EscapedPath(), "/")+"/", http.StatusMovedPermanently)
	case slash:
		err = fmt.Errorf("%s: %w", name, syscall.ENOTDIR)
	default:
		err = s.sendFile(w, r, name, file, about)
	}
	if !about.IsDir && errors.Is(err, fs.ErrNotExist) {
		// It was there a moment ago, and a client would skip one that is not found.
		return errors.New(err.Error())
	}
	return err
}

func sendError(w http.ResponseWriter, err error) {
	for _, header := range []string{"Content-Range", "Etag", "Last-Modified", "Accept-Ranges"} {
		w.Header().Del(header)
	}
	w.Header().Set("Dsfs-Errno", errnoOf(err))
	http.Error(w, printable.String(store.Redact(err.Error())), statusOf(err))
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errBadRange), errors.Is(err, errBadNumber), errors.Is(err, syscall.EISDIR):
		return http.StatusBadRequest
	case errors.Is(err, errReplaced), errors.Is(err, errOtherVersion):
		return http.StatusConflict
	case errors.Is(err, dsfs.ErrCorrupt), errors.Is(err, dsfs.ErrChanged):
		return http.StatusInternalServerError
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP):
		return http.StatusNotFound
	case errors.Is(err, fs.ErrPermission):
		return http.StatusForbidden
	case errors.Is(err, dsfs.ErrUnavailable):
		return http.StatusServiceUnavailable
	case errors.Is(err, errors.ErrUnsupported):
		return http.StatusUnprocessableEntity
	}
	return http.StatusInternalServerError
}

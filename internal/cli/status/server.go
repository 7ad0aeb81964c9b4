package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	// answerTime bounds one exchange on a socket.
	answerTime = 5 * time.Second
	// checkInterval is how often a daemon makes sure that its socket is still
	// there: a user's runtime folder is removed when they log out.
	checkInterval = 30 * time.Second
	socketSuffix  = ".sock"
)

// Server is a mount's control socket.
type Server struct {
	mount Mount
	stop  context.CancelFunc
	done  chan struct{}
}

// Listen makes the mount visible to Query, until Close.
func Listen(mount Mount) (*Server, error) {
	socket, err := bind(mount.Dir)
	if err != nil {
		return nil, fmt.Errorf("no control socket, so `dsfs status` cannot show this mount; set XDG_RUNTIME_DIR to a private folder: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{mount, stop, make(chan struct{})}
	go s.run(ctx, socket)
	return s, nil
}

// Close removes the socket.
func (s *Server) Close() {
	s.stop()
	<-s.done
}

// run answers on current, and on a new socket whenever that has been deleted.
func (s *Server) run(ctx context.Context, current *socket) {
	defer close(s.done)
	go s.accept(current)
	for {
		select {
		case <-ctx.Done():
			current.close()
			return
		case <-time.After(checkInterval):
		}
		if _, err := os.Lstat(current.folder.address(current.name)); err == nil {
			continue
		}
		fresh, err := bind(s.mount.Dir)
		if err != nil {
			continue // the folder may be back by the next check
		}
		current.release()
		current = fresh
		go s.accept(current)
	}
}

func (s *Server) accept(socket *socket) {
	for {
		conn, err := socket.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(time.Second) // out of descriptors, for now
			continue
		}
		go s.answer(conn)
	}
}

func (s *Server) answer(conn *net.UnixConn) {
	defer conn.Close()
	if checkPeer(conn) != nil {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(answerTime))
	_ = json.NewEncoder(conn).Encode(s.mount.report()) // the client reports a failure
}

func checkPeer(conn *net.UnixConn) error {
	uid, err := peer(conn)
	if err == nil && uid != os.Geteuid() {
		err = fmt.Errorf("the other end belongs to user %d", uid)
	}
	return err
}

type socket struct {
	folder   folder
	name     string
	listener *net.UnixListener
}

// socketPrefix starts the name of a mount point's socket, so that a daemon can
// be found by its mount point even when it does not answer.
func socketPrefix(dir string) string { return fmt.Sprintf("%016x-", xxhash.Sum64String(dir)) }

// socketName names this process's socket for a mount point.
func socketName(dir string) string {
	return socketPrefix(dir) + strconv.Itoa(os.Getpid()) + socketSuffix
}

// socketPID gives the process that a socketName belongs to.
func socketPID(name string) int {
	_, number, _ := strings.Cut(strings.TrimSuffix(name, socketSuffix), "-")
	pid, _ := strconv.Atoi(number)
	return pid
}

// bind listens in the first of the folders that can be used.
func bind(dir string) (*socket, error) {
	var last error
	for _, path := range folders() {
		socket, err := bindIn(path, socketName(dir))
		if err == nil {
			return socket, nil
		}
		last = err
	}
	return nil, last
}

func bindIn(path, name string) (*socket, error) {
	_ = os.Mkdir(path, 0o700) // opening it says what is wrong
	folder, err := openFolder(path)
	if err != nil {
		return nil, err
	}
	// It takes its name only once it listens, or a client would think it stale.
	draft := folder.address(name + ".new")
	_ = os.Remove(draft)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: draft})
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	if err := errors.Join(os.Chmod(draft, 0o600), os.Rename(draft, folder.address(name))); err != nil {
		return nil, errors.Join(err, listener.Close(), folder.Close())
	}
	listener.SetUnlinkOnClose(false)
	return &socket{folder, name, listener}, nil
}

func (s *socket) close() {
	_ = os.Remove(s.folder.address(s.name))
	s.release()
}

// release leaves the socket's name alone, which a new socket may have taken.
func (s *socket) release() {
	_ = s.listener.Close()
	_ = s.folder.Close()
}

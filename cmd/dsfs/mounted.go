package main

import (
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"dsfs/fs"
	"dsfs/internal/cli/status"
	"dsfs/internal/store"
)

// mounted is a stack behind a live mount.
type mounted struct {
	*fs.Server
	tree  *sourceTree
	ended chan struct{} // closed once the mount is gone and its indexes are saved
}

// mount mounts sources on dir. logPath is only for `dsfs status` to show.
func (s *settings) mount(sources []string, dir string, log *slog.Logger, logPath string) (*mounted, error) {
	began := time.Now()
	if err := fs.CheckInherited(dir); err != nil {
		return nil, err
	}
	tree, err := s.open(purpose{sources: sources, mountPoint: dir, daemon: true}, log)
	if err != nil {
		return nil, err
	}
	server, err := fs.Mount(dir, tree.files, fs.Options{
		Sizes:      s.sizes,
		AllowOther: s.allowOther,
		Source:     describeSources(sources),
		Space: func() (used, limit int64) {
			stats := tree.Stats()
			return stats.DiskUsed, stats.DiskLimit
		},
	})
	if err != nil {
		tree.Close()
		return nil, err
	}
	unwatch, err := s.watch(log, status.Mount{
		Dir: server.Dir(), Sources: redacted(sources), Log: logPath, CacheDir: tree.stack.CacheDir(),
		Started: began, Files: server.Stats, Engine: tree.Stats, CallSites: new(server.CallSites()),
	})
	m := &mounted{Server: server, tree: tree, ended: make(chan struct{})}
	go func() {
		defer close(m.ended)
		server.Wait()
		tree.Close()
		unwatch() // last, because `dsfs unmount` waits for it
	}()
	if err != nil {
		return nil, errors.Join(err, m.close())
	}
	return m, nil
}

// watch lets `dsfs status` and Prometheus see a mount. stop is never nil.
func (s *settings) watch(log *slog.Logger, mount status.Mount) (stop func(), err error) {
	var closers []func()
	stop = func() {
		for _, closer := range closers {
			closer()
		}
	}
	if s.metrics != "" {
		metrics, err := status.ServeMetrics(s.metrics, mount)
		if err != nil {
			return stop, err
		}
		log.Info("serving metrics and profiles", "address", metrics.Addr)
		closers = append(closers, metrics.Close)
	}
	socket, err := status.Listen(mount)
	if err != nil {
		log.Warn("dsfs status will not see this mount", "cause", err)
		return stop, nil
	}
	closers = append(closers, socket.Close)
	return stop, nil
}

// wait returns when the mount has ended or a signal has come.
func (m *mounted) wait(signals <-chan os.Signal) {
	select {
	case <-m.ended:
	case <-signals:
	}
}

// close ends the mount, even if it is in use.
func (m *mounted) close() error {
	err := m.Unmount()
	<-m.ended
	return err
}

func redacted(sources []string) []string {
	clean := make([]string, len(sources))
	for i, source := range sources {
		clean[i] = store.Redact(source)
	}
	return clean
}

// describeSources gives the mount table's first column. `mount -a` compares it
// with fstab to tell what is mounted already.
func describeSources(sources []string) string {
	if len(sources) == 0 {
		return noSource
	}
	return strings.Join(redacted(sources), " ")
}

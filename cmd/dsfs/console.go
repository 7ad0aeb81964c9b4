package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/cli/progress"
	"dsfs/internal/store"
)

// errClosedPipe means that whoever read our output has seen enough.
var errClosedPipe = errors.New("output closed")

// console is everything that dsfs says to people.
type console struct{ stdout, stderr *stream }

func newConsole() *console {
	return &console{stdout: newStream(os.Stdout), stderr: newStream(os.Stderr)}
}

// safe makes text fit for a terminal or a log.
func safe(text string) string { return printable.String(store.Redact(text)) }

func (c *console) complain(err error) {
	c.remark(err.Error())
	fault.LogPanic(slog.Default(), err)
}

func (c *console) remark(text string) { fmt.Fprintf(c.stderr, "dsfs: %s\n", safe(text)) }

// name prepares a file's name for a row of output. Scripts get it exactly as it
// is, unless it would break the row.
func (c *console) name(path string) string {
	if c.stdout.terminal || strings.ContainsAny(path, "\r\n") {
		return printable.String(path)
	}
	return path
}

func (c *console) canDraw() bool { return c.stderr.terminal && os.Getenv("TERM") != "dumb" }

// showProgress draws bars, if standard error is a terminal, until stop is called.
func (c *console) showProgress(look func() progress.Snapshot) (stop func()) {
	if !c.canDraw() {
		return func() {}
	}
	display := progress.Start(os.Stderr, look)
	c.divert(func(s *stream, p []byte) (int, error) {
		if s.terminal {
			return display.Write(p)
		}
		return s.file.Write(p)
	})
	return func() {
		c.divert(nil)
		display.Stop()
	}
}

// showWaits is showProgress, but draws only while there is nothing to print.
func (c *console) showWaits(look func() progress.Snapshot) (stop func()) {
	if !c.canDraw() {
		return func() {}
	}
	waits := progress.ShowWaits(os.Stderr, look)
	c.divert(func(s *stream, p []byte) (int, error) { return waits.Print(s.file, s.terminal, p) })
	return func() {
		c.divert(nil)
		waits.Stop()
	}
}

// diversion writes to a stream while bars are drawn, and keeps the two apart.
type diversion func(s *stream, p []byte) (int, error)

func (c *console) divert(to diversion) {
	for _, s := range []*stream{c.stdout, c.stderr} {
		s.mu.Lock()
		s.diversion = to
		s.mu.Unlock()
	}
}

// stream is standard output or standard error.
type stream struct {
	file     *os.File
	terminal bool

	mu        sync.Mutex
	diversion diversion // or nil
}

func newStream(file *os.File) *stream {
	return &stream{file: file, terminal: term.IsTerminal(int(file.Fd()))}
}

func (s *stream) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.diversion != nil {
		n, err = s.diversion(s, p)
	} else {
		n, err = s.file.Write(p)
	}
	if errors.Is(err, syscall.EPIPE) {
		err = errClosedPipe
	}
	return n, err
}

// newLog makes the process's log, which libraries get too. The handler quotes
// control characters itself.
func newLog(out io.Writer, level slog.Level) *slog.Logger {
	log := slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{
		Level: level,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
				attr.Value = slog.StringValue(store.Redact(attr.Value.String()))
			}
			return attr
		},
	}))
	slog.SetDefault(log)
	return log
}

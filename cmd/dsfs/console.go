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

	"dsfs/internal/base/printable"
	"dsfs/internal/cli/progress"
	"dsfs/internal/store"
	"dsfs/internal/vfs"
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
	vfs.LogPanic(slog.Default(), err)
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

// showProgress draws bars, if standard error is a terminal, until stop is called.
func (c *console) showProgress(look func() progress.Snapshot) (stop func()) {
	if !c.stderr.terminal || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	display := progress.Start(os.Stderr, look)
	c.stdout.divert(display)
	c.stderr.divert(display)
	return func() {
		c.stdout.divert(nil)
		c.stderr.divert(nil)
		display.Stop()
	}
}

// stream is standard output or standard error.
type stream struct {
	file     *os.File
	terminal bool

	mu   sync.Mutex
	bars io.Writer // while bars are drawn, what keeps text from running into them
}

func newStream(file *os.File) *stream {
	return &stream{file: file, terminal: term.IsTerminal(int(file.Fd()))}
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal && s.bars != nil {
		return s.bars.Write(p)
	}
	n, err := s.file.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		err = errClosedPipe
	}
	return n, err
}

func (s *stream) divert(bars io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bars = bars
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

// Package fault names the kinds of error that callers act on. Wrap one with
// %w and test for it with errors.Is. A missing object is io/fs.ErrNotExist and
// a refused credential is io/fs.ErrPermission.
package fault

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

var (
	// ErrChanged means that the pinned version of an object is gone.
	ErrChanged = errors.New("object changed")
	// ErrCorrupt means that bytes are cut short, damaged or not in the format
	// that they claim. It is never used for a failure to get the bytes.
	ErrCorrupt = errors.New("corrupt data")
	// ErrUnsupported means well-formed input that uses a feature dsfs lacks, or
	// that cannot be read in the way that was asked for.
	ErrUnsupported = errors.ErrUnsupported
	// ErrLimit means input past a stated limit, which the message names.
	ErrLimit = errors.New("limit exceeded")
	// ErrUnavailable means that a store kept failing for the whole retry budget.
	ErrUnavailable = errors.New("store unavailable")
	// ErrWouldWait means that the answer costs more than the tree.Effort
	// that was given.
	ErrWouldWait = errors.New("not known yet")
)

// Unsupported gives a new error that has only this text, and is also ErrUnsupported.
func Unsupported(text string) error { return &unsupported{text} }

type unsupported struct{ text string }

func (e *unsupported) Error() string { return e.text }
func (e *unsupported) Unwrap() error { return ErrUnsupported }

// Fatal reports whether err ends the life of the open file that returned it.
// Opening the file again starts afresh. Any other error may simply be retried.
func Fatal(err error) bool {
	return errors.Is(err, ErrChanged) || errors.Is(err, ErrCorrupt)
}

// Panic is a fault of dsfs itself. It says nothing about the data, so it is not
// Fatal, and nothing is deleted because of it.
type Panic struct {
	Cause string
	Stack string // for the log
}

func (p *Panic) Error() string {
	return "a bug in dsfs, please report it with the log: panic: " + p.Cause
}

// Recover turns a panic into a *Panic, so that a bug fails one file. Defer it
// directly, in every goroutine that parses untrusted bytes.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = &Panic{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
	}
}

// LogPanic logs the stack of a *Panic in err, if there is one.
func LogPanic(log *slog.Logger, err error) {
	if bug, ok := errors.AsType[*Panic](err); ok {
		log.Error("a bug in dsfs", "cause", bug.Cause, "stack", bug.Stack)
	}
}

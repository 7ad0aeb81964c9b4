package column

import (
	"errors"
	"fmt"
	"runtime"

	"dsfs/internal/base/fault"
)

// The limits that docs/formats/columnar.md states.
const (
	// MaxDepth is how deep a schema may nest.
	MaxDepth = 100
	// MaxFields bounds the nodes of a schema.
	MaxFields = 250_000
	// MaxList bounds the row groups of a Parquet file, and the pages in an offset index.
	MaxList = 2_000_000
	// MaxMetadata bounds a footer, or the header of a page or message.
	MaxMetadata = 256 << 20
	// MaxBuffer bounds a decompressed page or buffer, and one column of one row.
	MaxBuffer = 1 << 30
	// MaxRows bounds a file's rows, far below where sums of them overflow.
	MaxRows = 1 << 48
	// MaxRowSet bounds the bytes that say which rows of one group pass a condition.
	MaxRowSet = 32 << 20
	// MaxDigits bounds a decimal's scale, and its bytes.
	MaxDigits = 1000
)

// Errors that more than one format gives.
var (
	ErrNoField    = errors.New("no such field")
	ErrDepth      = fmt.Errorf("%w: a schema may nest at most %d deep", fault.ErrLimit, MaxDepth)
	ErrFields     = fmt.Errorf("%w: a schema may have at most %d fields", fault.ErrLimit, MaxFields)
	ErrList       = fmt.Errorf("%w: metadata may list at most %d row groups, columns or pages", fault.ErrLimit, MaxList)
	ErrMetadata   = fmt.Errorf("%w: a footer or header may have at most %d MiB", fault.ErrLimit, MaxMetadata>>20)
	ErrBuffer     = fmt.Errorf("%w: a page, a buffer or one column of a row may take at most %d MiB", fault.ErrLimit, MaxBuffer>>20)
	ErrRowSet     = fmt.Errorf("%w: under @where, a row group may have at most %d rows", fault.ErrLimit, 8*MaxRowSet)
	ErrCheckpoint = Corrupt("malformed checkpoint")
)

// Corrupt gives a fault.ErrCorrupt with its cause.
func Corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", fault.ErrCorrupt, fmt.Sprintf(format, args...))
}

// RecoverBounds turns an index out of range into fault.ErrCorrupt. Defer it
// only around a library that checks its input in no other way.
func RecoverBounds(err *error, what string) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = Corrupt("%s is damaged: %v", what, cause)
	default:
		panic(cause)
	}
}

// Package derive makes files out of other files: concatenations, CSV rows as
// records, filters, mixtures and the output of commands.
//
// Each function takes tree.Openers and gives one, so they compose. Opening a
// derived file pins its inputs and reads none of them. The bytes come from a
// resumable stream that the shard engine indexes and caches like a codec's
// output, so nothing here holds more than one line in memory.
//
// The bytes of a derived file are filed under the name of its step, such as
// "filter/1". A change to the bytes or to a checkpoint's state needs a new
// revision in that name.
package derive

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// chunkSize is how much is read or written at once: one of the engine's blocks.
const chunkSize = 128 << 10

var (
	errCheckpoint = fmt.Errorf("%w: malformed checkpoint", fault.ErrCorrupt)
	errUTF16      = fmt.Errorf("%w: the text is UTF-16; save it as UTF-8", fault.ErrUnsupported)
)

var bom = []byte("\uFEFF")

// skipBOM consumes a UTF-8 byte order mark, if in starts with one.
func skipBOM(in *bufio.Reader) (skipped int64, err error) {
	head, err := in.Peek(len(bom))
	switch {
	case err != nil && err != io.EOF:
		return 0, err
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return 0, errUTF16
	case bytes.Equal(head, bom):
		n, err := in.Discard(len(bom))
		return int64(n), err
	}
	return 0, nil
}

// blame makes sure that an error met in reading input says which input.
func blame(input tree.File, err error) error {
	if source := input.Info().Source; !strings.Contains(err.Error(), source) {
		return fmt.Errorf("%s: %w", source, err)
	}
	return err
}

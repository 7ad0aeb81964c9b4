package lock

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Writer writes a lock. Close reports any failure to write.
type Writer struct {
	out      *bufio.Writer
	sum      hash.Hash
	revision string // of the last object
}

// NewWriter starts a lock with its header.
func NewWriter(out io.Writer, header Header) *Writer {
	w := &Writer{out: bufio.NewWriter(out), sum: sha256.New()}
	w.line(magicWord, strconv.Itoa(Version))
	w.line(string(header.Kind), header.Source)
	if header.Base != "" {
		w.line(baseWord, header.Base)
	}
	if header.Under != "" {
		w.line(underWord, header.Under)
	}
	for _, name := range slices.Sorted(maps.Keys(header.Manifests)) {
		w.line(textWord, name)
		for line := range strings.SplitSeq(header.Manifests[name], "\n") {
			if line == "" {
				w.line(lineWord)
			} else {
				w.line(lineWord, line)
			}
		}
	}
	return w
}

// Add writes an object.
func (w *Writer) Add(o Object) {
	modified := noTime
	if !o.ModTime.IsZero() {
		modified = o.ModTime.UTC().Format(time.RFC3339Nano)
	}
	fields := []string{o.URL, strconv.FormatInt(o.Size, 10), o.Store + ":" + o.Version, modified}
	switch o.Revision {
	case "":
	case w.revision:
		fields = append(fields, sameRevision)
	default:
		fields = append(fields, o.Revision)
	}
	w.revision = o.Revision
	w.line(fields...)
}

// Close writes the last line.
func (w *Writer) Close() error {
	w.line(endWord, hex.EncodeToString(w.sum.Sum(nil)))
	return w.out.Flush()
}

func (w *Writer) line(fields ...string) {
	for i, field := range fields {
		fields[i] = quote(field)
	}
	line := []byte(strings.Join(fields, "\t") + "\n")
	w.sum.Write(line)
	_, _ = w.out.Write(line) // out keeps the error for Flush
}

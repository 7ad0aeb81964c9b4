package parquet

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
)

// Impala, Hive and other writers store strings as plain byte arrays, which is
// also how images and hashes are stored. This file tells the two apart.

const (
	// The sample of a column ends after so many rows, or so many bytes.
	sampleRows  = 1000
	sampleBytes = 64 << 10
	// shortestCut is the least that a writer shortens a bound to.
	shortestCut = 16
)

// schemaKeys are where writers that have a type for strings store their own schema.
var schemaKeys = []string{"ARROW:schema", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"}

// declaresText reports whether the writer is known to annotate every string.
func (f *footer) declaresText() bool {
	isSchema := func(entry keyValue) bool { return slices.Contains(schemaKeys, entry.Key) }
	return strings.HasPrefix(f.CreatedBy, "DuckDB") || slices.ContainsFunc(f.Metadata, isSchema)
}

// textFinder finds the leaves that hold text without being declared so.
type textFinder struct {
	footer   *footer
	footerAt int64
	input    *column.Input
	memory   *column.Memory
}

// flags gives 1 for each such leaf, and 0 for the others.
func (t textFinder) flags(ctx context.Context, leaves []*node) ([]int64, error) {
	flags := make([]int64, len(leaves))
	if t.footer.declaresText() {
		return flags, nil
	}
	for i, leaf := range leaves {
		if !leaf.plainBytes {
			continue
		}
		values := t.bounds(leaf)
		if len(values) == 0 {
			var err error
			if values, err = t.firstValues(ctx, leaf); err != nil {
				return nil, err
			}
		}
		flags[i] = column.Flag(len(values) > 0 && !slices.ContainsFunc(values, isBinary))
	}
	return flags, nil
}

// bounds gives the values in a leaf's statistics, which cost no request.
func (t textFinder) bounds(leaf *node) (values [][]byte) {
	for _, group := range t.footer.Groups {
		s := &group.Columns[leaf.number].Meta.Statistics
		for _, value := range [][]byte{s.Min, s.Max, s.SignedMin, s.SignedMax} {
			if len(value) >= shortestCut {
				value = withoutLastCharacter(value) // which may have been cut, or raised by one
			}
			if len(value) > 0 {
				values = append(values, value)
			}
		}
	}
	return values
}

func withoutLastCharacter(text []byte) []byte {
	end := len(text) - 1
	for end > len(text)-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// firstValues reads the first values of a leaf that are not empty. It gives none
// for a damaged column, whose error is left to whoever reads that.
func (t textFinder) firstValues(ctx context.Context, leaf *node) ([][]byte, error) {
	reader := newChunkReader(t.input, t.memory, leaf, t.footerAt, new([]byte))
	reader.budget = sampleBytes
	reader.step = sampleBytes
	for number, group := range t.footer.Groups {
		c, err := t.footer.chunk(number, leaf, t.footerAt)
		if err != nil {
			return nil, err
		}
		reader.start(c)
		for reader.rowsRead < group.Rows {
			err := reader.fill(ctx, int(min(group.Rows-reader.rowsRead, sampleRows)))
			if errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrUnsupported) {
				return nil, nil
			}
			if err != nil {
				return nil, err
			}
			if len(reader.vector.data) > 0 {
				return reader.vector.byteArrays(), nil
			}
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			reader.vector.reset()
		}
	}
	return nil, nil
}

// isBinary reports whether value is not UTF-8, or has a control character that text does not use.
func isBinary(value []byte) bool {
	const escape = 0x1b
	unusual := func(r rune) bool { return r < '\t' || (r > '\r' && r < escape) }
	return !utf8.Valid(value) || bytes.ContainsFunc(value, unusual)
}

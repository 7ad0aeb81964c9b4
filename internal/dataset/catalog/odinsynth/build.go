package odinsynth

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers/lines"
)

const (
	// maxLine is the longest line of specs. Real ones hold a sentence.
	maxLine = 4 << 20
	// digestSize is how much of a SHA-256 stands for a rule or a sentence.
	digestSize = 16
)

func digest(identity string) []byte {
	sum := sha256.Sum256([]byte(identity))
	return sum[:digestSize]
}

// buildSideTable sorts the lines twice: by rule and sentence, to keep only the
// first line of each pair, and then into the order that sideTable describes.
func buildSideTable(ctx context.Context, e engine.Workspace, specs tree.File, log *slog.Logger, out io.Writer) error {
	memory := min(budget.LargeBuffer.Of(e.Memory()), 16<<20)
	release, err := e.Reserve(ctx, 2*memory)
	if err != nil {
		return err
	}
	defer release()
	space := table.Space{Memory: int(memory), Scratch: e.Scratch}
	pairs := table.NewSorter(space)
	defer pairs.Close()
	final := table.NewSorter(space)
	defer final.Close()

	in := io.NewSectionReader(tree.ReaderAt(ctx, specs, tree.Plan{Sure: tree.End}), 0, tree.End)
	read, skipped, err := readSpecs(in, pairs)
	if err != nil {
		return fmt.Errorf("%s: line %d: %w", specs.Info().Source, read+1, err)
	}
	log.Info("odinsynth: read the specs, skipping bad lines as its loader does", "source", specs.Info().Source, "lines", read, "skipped", skipped)

	var key []byte
	err = pairs.Drain(ctx, firstOf(0, func(pair, value []byte) error {
		rule := pair[:digestSize]
		number := binary.BigEndian.Uint64(value)
		id, entry, _ := bytes.Cut(value[8:], []byte{separator})
		key = append(key[:0], rulePrefix)
		key = append(key, rule...)
		key = binary.BigEndian.AppendUint64(key, number)
		if err := final.Add(key, entry); err != nil || !hasMatch(entry) {
			return err
		}
		// The last line to name an id decides its rule, so that one sorts first.
		return final.Add(binary.BigEndian.AppendUint64(appendIDKey(key[:0], string(id)), ^number), rule)
	}))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 128<<10)
	writer := table.NewWriter(buffered)
	addID := firstOf(8, writer.Add)
	err = final.Drain(ctx, func(key, value []byte) error {
		if key[0] == idPrefix {
			return addID(key, value)
		}
		return writer.Add(key, value)
	})
	if err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// firstOf drops the last bytes of each key, and passes on only the first
// record of those that then have the same one.
func firstOf(drop int, visit func(key, value []byte) error) func(key, value []byte) error {
	var last []byte
	return func(key, value []byte) error {
		key = key[:len(key)-drop]
		if bytes.Equal(key, last) {
			return nil
		}
		last = append(last[:0], key...)
		return visit(key, value)
	}
}

// readSpecs adds every line that has a match, under its rule and sentence. The
// value is the line's number, its id and its entry in the side table.
func readSpecs(in io.Reader, pairs *table.Sorter) (read, skipped int64, err error) {
	splitter := lines.NewSplitter(in, 128<<10)
	var value []byte
	for {
		text, err := splitter.Line(maxLine)
		if err == io.EOF {
			return read, skipped, nil
		} else if err != nil {
			return read, skipped, err
		}
		// Python's text files also end a line at a lone CR.
		text = bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))
		for line := range bytes.SplitSeq(text, []byte("\r")) {
			if !utf8.Valid(line) {
				return read, skipped, fmt.Errorf("%w: the line is not UTF-8", fault.ErrCorrupt)
			}
			var pair []byte
			var good bool
			pair, value, good = parseSpec(line, binary.BigEndian.AppendUint64(value[:0], uint64(read)))
			if !good {
				skipped++
			}
			if pair != nil {
				if err := pairs.Add(pair, value); err != nil {
					return read, skipped, err
				}
			}
			read++
		}
	}
}

// parseSpec adds a line's id and entry to value. pair is nil if the loader
// takes nothing from the line, and good is false if it meets an exception.
func parseSpec(line, value []byte) (pair, _ []byte, good bool) {
	instance, ok := loads(line)
	if !ok || !instance.IsObject() {
		return nil, value, false
	}
	var match, id, rule, sentence, start, end gjson.Result
	instance.ForEach(func(key, field gjson.Result) bool { // of a repeated key, the last counts
		switch key.Str {
		case "match":
			match = field
		case "id":
			id = field
		case "question":
			rule = field
		case "context":
			sentence = field
		case "match_start":
			start = field
		case "match_end":
			end = field
		}
		return true
	})
	if !truthy(match) {
		return nil, value, match.Exists()
	}
	number, ok := toInt(id)
	if !ok || !rule.Exists() || rule.Type == gjson.JSON || !sentence.Exists() { // a list or dict cannot be a key
		return nil, value, false
	}
	value = fmt.Appendf(value, "%s%c%s%c", number, separator, sentence.Raw, separator)
	// The loader has kept the sentence by the time that it misses these two.
	good = start.Exists() && end.Exists()
	if good {
		value = fmt.Appendf(value, "[%s, %s]", start.Raw, end.Raw)
	}
	return append(digest(identity(rule, 0)), digest(identity(sentence, 0))...), value, good
}

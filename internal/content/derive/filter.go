package derive

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/lines"
)

const (
	// MaxLine is the longest line that a filter looks into.
	MaxLine = 128 << 20
	// maxNesting is how deep encoding/json lets values nest.
	maxNesting = 10_000
)

// Filter gives the JSON lines of input whose field equals a value, each ended
// with an LF. Dots in field lead into nested objects. The value is compared as
// text with a string, and by its meaning with a number, true, false or null.
// Blank lines are skipped; any other line that is not a JSON object is an error.
func Filter(e *engine.Engine, input tree.Opener, field, equals string) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		file, err := input(ctx, effort)
		if err != nil {
			return nil, err
		}
		f := &filter{input: file, equals: equals, flat: gjson.Escape(field)}
		keys := strings.Split(field, ".")
		for i, key := range keys {
			keys[i] = gjson.Escape(key)
		}
		f.path = strings.Join(keys, ".")
		id, info := describe("filter", fmt.Sprintf("1 %q %q", field, equals), file)
		return e.Produce(engine.Producer{ID: id, Info: info, Inputs: tree.AsInputs(file), Extent: max(tree.Known(file).Size, 0), Run: f.run}), nil
	}
}

// filter's checkpoints have the offset of a line as In, and its number as State.
type filter struct {
	input tree.File
	// path leads through nested objects. flat is the same as one key, dots and all.
	path, flat string
	equals     string
}

func (f *filter) run(ctx context.Context, job readers.Job) error {
	if err := job.Reserve(buffers); err != nil {
		return err
	}
	before := make([]int64, 1)
	if _, err := takeNumbers(job.From, before); err != nil {
		return err
	}
	out := newOutput(job)
	text, start := bufio.NewReader(out.reading(ctx, f.input, job.From.In)), job.From.In
	if start == 0 {
		var err error
		if start, err = skipBOM(text); err != nil {
			return blame(f.input, err)
		}
	}
	in := wholeLines{Splitter: lines.NewSplitter(text, chunkSize), reserve: job.Reserve}
	for number := before[0] + 1; ; number++ {
		line, err := in.next()
		if err == io.EOF {
			return out.Flush()
		} else if err != nil && !errors.Is(err, errLongLine) {
			return err
		}
		if line = bytes.TrimRight(line, "\r\n"); err == nil && len(bytes.TrimSpace(line)) > 0 {
			if err = checkObject(line); err == nil && f.matches(line) {
				_, _ = out.Write(line)
				_ = out.WriteByte('\n')
				if err := out.resumable(start+in.Offset(), func() []byte { return appendNumbers(nil, number) }); err != nil {
					return err
				}
			}
		}
		if err != nil {
			return errors.Join(out.Flush(), fmt.Errorf("%s: %w", trace(ctx, f.input, number), err))
		}
	}
}

func (f *filter) matches(line []byte) bool {
	value := gjson.GetBytes(line, f.path)
	if !value.Exists() && f.flat != f.path {
		value = gjson.GetBytes(line, f.flat)
	}
	switch value.Type {
	case gjson.String:
		return value.Str == f.equals
	case gjson.Number:
		if value.Raw == f.equals {
			return true
		}
		// Large whole numbers that differ can round to one float.
		want, err := strconv.ParseFloat(f.equals, 64)
		return err == nil && want == value.Num && (math.Abs(want) < 1<<53 || strings.ContainsAny(value.Raw+f.equals, ".eE"))
	case gjson.JSON:
		return false
	default:
		return value.Exists() && strings.EqualFold(value.Raw, f.equals)
	}
}

// pythonNumbers are what Python's json module writes, and reads, beyond JSON.
var pythonNumbers = strings.NewReplacer("NaN", "0", "Infinity", "0")

// checkObject holds line to being one JSON object.
func checkObject(line []byte) error {
	valid := gjson.ValidBytes
	if len(line) > maxNesting && bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) > maxNesting {
		valid = json.Valid // slower, but it cannot overflow the stack
	}
	if bytes.TrimSpace(line)[0] == '{' && (valid(line) || valid([]byte(pythonNumbers.Replace(string(line))))) {
		return nil
	}
	if bytes.Contains(line, []byte("}\r{")) {
		return fmt.Errorf("%w: lines must end with LF or CRLF, not CR alone", fault.ErrCorrupt)
	}
	return fmt.Errorf("%w: expected one JSON object on each line, but found %.40q", fault.ErrCorrupt, line)
}

var errLongLine = fmt.Errorf("%w: a line to filter may be at most %d MiB long", fault.ErrLimit, MaxLine>>20)

// wholeLines gathers lines, and reserves the memory for long ones first.
type wholeLines struct {
	*lines.Splitter
	reserve func(int64) error
	buffer  []byte
}

func (w *wholeLines) next() ([]byte, error) {
	for w.buffer = w.buffer[:0]; ; {
		piece, last, err := w.Piece()
		if err != nil || last && len(w.buffer) == 0 {
			return piece, err
		}
		if need := len(w.buffer) + len(piece); need > MaxLine {
			return nil, errLongLine
		} else if need > cap(w.buffer) {
			size := min(max(need+need/2, 2*chunkSize), MaxLine)
			if err := w.reserve(buffers + int64(size)); err != nil {
				return nil, err
			}
			w.buffer = append(make([]byte, 0, size), w.buffer...)
		}
		if w.buffer = append(w.buffer, piece...); last {
			return w.buffer, nil
		}
	}
}

package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/readers"
)

const utf8Name = "utf-8"

// findEncoding looks up a label of the WHATWG Encoding standard, and gives the
// standard's own name for it too. An empty label means UTF-8.
func findEncoding(label string) (encoding.Encoding, string, error) {
	if label == "" {
		label = utf8Name
	}
	found, err := htmlindex.Get(label)
	if err != nil {
		return nil, "", fmt.Errorf("%.40q is no label of the WHATWG Encoding standard, such as latin1, shift_jis or utf-16", label)
	}
	if found == encoding.Replacement {
		return nil, "", fmt.Errorf("the WHATWG Encoding standard has no decoder for %.40q; convert the file with iconv", label)
	}
	name, err := htmlindex.Name(found)
	return found, name, err
}

// byteOrderMarks overrule a label, as the standard says.
var byteOrderMarks = map[string]string{"\xef\xbb\xbf": utf8Name, "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"}

// asUTF8 gives the text of f, whose encoding has a valid label. A checkpoint's In
// is the offset in f of a character.
func asUTF8(w engine.Workspace, f tree.File, label string) tree.File {
	_, name, _ := findEncoding(label)
	if name == utf8Name {
		return f
	}
	return w.Produce(engine.Producer{
		ID:     f.ID().Then("from encoding/1 " + name),
		Info:   concat.ProducedInfo(f, name),
		Inputs: tree.AsInputs(f),
		Extent: max(tree.Known(f).Size, 0),
		Trace:  f.Trace,
		Run: func(ctx context.Context, job readers.Job) error {
			if err := job.Reserve(buffers); err != nil {
				return err
			}
			name, err := markedEncoding(ctx, f, name)
			if err != nil {
				return err
			}
			return transcode(ctx, job, f, name)
		},
	})
}

// markedEncoding gives the encoding that f's byte order mark stands for, or else stated.
func markedEncoding(ctx context.Context, f tree.File, stated string) (string, error) {
	start := make([]byte, len(bom))
	n, err := f.ReadAt(ctx, start, 0, tree.Plan{})
	if err != nil && err != io.EOF {
		return "", err
	}
	for mark, name := range byteOrderMarks {
		if bytes.HasPrefix(start[:n], []byte(mark)) {
			return name, nil
		}
	}
	return stated, nil
}

func transcode(ctx context.Context, job readers.Job, f tree.File, name string) error {
	found, _, err := findEncoding(name)
	if err != nil {
		return err
	}
	// This is the only encoding in which a byte's meaning depends on earlier characters.
	resumable := name != "iso-2022-jp"
	// Decoders give U+FFFD for what they cannot read, and most encodings lack that character.
	hasReplacement := strings.HasPrefix(name, "utf-") || name == "gb18030"

	decoder := found.NewDecoder()
	out := concat.NewWriter(job)
	in := make([]byte, chunkSize)
	text := make([]byte, utf8.UTFMax*chunkSize)
	for at := job.From.In; ; {
		n, err := f.ReadAt(ctx, in, at, tree.Plan{})
		atEnd := err == io.EOF
		if err != nil && !atEnd {
			return err
		}
		// The decoder is never told of the end, where it would give U+FFFD for a cut character.
		written, read, err := decoder.Transform(text, in[:n], false)
		if err != nil && !errors.Is(err, transform.ErrShortSrc) {
			return err
		}
		if atEnd && read < n {
			return fmt.Errorf("%s: %w: the file ends inside a character of %s; if it is whole, name another encoding",
				f.Info().Source, fault.ErrCorrupt, name)
		}
		if bad := bytes.Index(text[:written], replacement); bad >= 0 && !hasReplacement {
			return fmt.Errorf("%s: %w: the bytes after %q are not %s; name another encoding",
				f.Info().Source, fault.ErrUnsupported, text[max(bad-20, 0):bad], name)
		}
		at += int64(read)
		_, _ = out.Write(text[:written]) // Flush reports a failure
		if resumable {
			if err := out.Resumable(at, nil); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil || atEnd {
			return err
		}
	}
}

package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/readers/csv"
)

// MaxURL is the longest line of a URL list, in bytes.
const MaxURL = 16 << 10

// URLs yields the resolved URLs of a list: one on each line, apart from blank
// lines and those that start with #. An error ends the sequence.
func URLs(list io.Reader, place Place) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		// A list is a table of one column, which is also how spreadsheets save it.
		text := transform.NewReader(list, unicode.BOMOverride(transform.Nop))
		rows := csv.NewReader(text, csv.Position{}, csv.Options{Delimiter: '\t', Strict: true})
		for {
			row, err := rows.Read()
			if err == io.EOF { // a dropped connection may wrap io.EOF
				return
			}
			var address string
			if err == nil {
				address, err = listed(string(bytes.TrimSpace(bytes.Join(row, []byte{'\t'}))), place)
			}
			if err != nil {
				yield("", fmt.Errorf("line %d: %w", rows.Line(), err))
				return
			}
			if address != "" && !yield(address, nil) {
				return
			}
		}
	}
}

// listed resolves one line of a list, to "" if it names nothing.
func listed(line string, place Place) (string, error) {
	switch {
	case line == "" || line[0] == '#':
		return "", nil
	case len(line) > MaxURL:
		return "", fmt.Errorf("%w: a URL may be at most %d bytes long", fault.ErrLimit, MaxURL)
	case line[0] == '<':
		return "", errors.New("this is a web page, not a list of URLs")
	case strings.Contains(line, "\t"):
		return "", errors.New("a line holds one URL and no other column")
	}
	address, err := place.Resolve(line)
	if path, _ := store.CutQuery(address); strings.HasSuffix(path, "/") {
		return "", errors.New("a list names objects, not folders")
	}
	return address, err
}

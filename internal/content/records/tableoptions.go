package records

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"dsfs/readers/csv"
)

// maxSkip is the most rows that may stand above a table.
const maxSkip = 100_000

// TableOptions describe a CSV or TSV file, for @table and for a manifest's `csv`.
type TableOptions struct {
	// Delimiter separates fields. Zero means a comma.
	Delimiter byte
	// Assumed says that nobody chose Delimiter.
	Assumed bool
	// NoQuotes makes quotes ordinary text. Backslash makes \" a quote inside quotes.
	NoQuotes, Backslash bool
	// DoubledQuotes says that somebody chose the usual quoting, which is otherwise
	// refused where it is in doubt.
	DoubledQuotes bool
	// Header says that the first row is not data.
	Header bool
	// SureHeader says that somebody chose Header, so that the row may look like data.
	SureHeader bool
	// Columns name the fields. If there are none, the header does.
	Columns []string
	// Encoding is a label of the WHATWG Encoding standard, or empty for UTF-8.
	Encoding string
	// Skip counts the rows above the table.
	Skip int
}

// Validate reports options that no manifest's `csv` can satisfy.
func (o TableOptions) Validate() error {
	if !o.Header && len(o.Columns) == 0 {
		return errors.New("a table with no header needs `columns`")
	}
	if name, ok := repeated(o.Columns); ok {
		return fmt.Errorf("two columns are named %.40q", name)
	}
	return o.validateText()
}

func (o TableOptions) validateText() error {
	if o.Skip < 0 || o.Skip > maxSkip {
		return fmt.Errorf("skip must be from 0 to %d", maxSkip)
	}
	_, _, err := findEncoding(o.Encoding)
	return err
}

// key spells out the options for a file's identity, but for Encoding, which is part
// of its input's.
func (o TableOptions) key() string {
	key := fmt.Sprintf("%q %t %t %t %q", o.Delimiter, o.Assumed, o.NoQuotes, o.Header, o.Columns)
	if o.Backslash || o.DoubledQuotes || o.SureHeader || o.Skip > 0 {
		key += fmt.Sprintf(" %t %t %t %d", o.Backslash, o.DoubledQuotes, o.SureHeader, o.Skip)
	}
	return key
}

// SetQuoting takes the word by which a user names a kind of quoting.
func (o *TableOptions) SetQuoting(word string) error {
	switch strings.ToLower(word) {
	case csv.NoQuotes.String():
		o.NoQuotes = true
	case csv.Backslash.String():
		o.Backslash = true
	case csv.Doubled.String():
		o.DoubledQuotes = true
	default:
		return fmt.Errorf("%.40q is no kind of quoting; use none, backslash or double", word)
	}
	return nil
}

// quoting gives the kind that the table is read with, and whether anybody chose it.
func (o TableOptions) quoting() (quoting csv.Quoting, chosen bool) {
	switch {
	case o.NoQuotes:
		return csv.NoQuotes, true
	case o.Backslash:
		return csv.Backslash, true
	}
	return csv.Doubled, o.DoubledQuotes
}

var delimiterNames = map[byte]string{',': "comma", ';': "semicolon", '\t': "tab", '|': "pipe", ' ': "space"}

// ParseDelimiter reads a delimiter, or the name of one.
func ParseDelimiter(text string) (byte, error) {
	for delimiter, name := range delimiterNames {
		if strings.EqualFold(text, name) {
			return delimiter, nil
		}
	}
	if text == `\t` {
		return '\t', nil
	}
	if len(text) == 1 && text[0] < 0x80 && !strings.ContainsAny(text, "\n\r\"\x00") {
		return text[0], nil
	}
	return 0, errors.New("must be one ASCII character, or tab, comma, semicolon, pipe or space")
}

// TableOptionNames are the options of @table, with "=" after those that take a value.
var TableOptionNames = []string{"header", "noheader", "sep=", "quote=", "encoding=", "skip="}

// ParseTable makes the view @table. options has the value of each of
// TableOptionNames that was given.
func ParseTable(options map[string]string) (View, error) {
	_, header := options["header"]
	_, noHeader := options["noheader"]
	if header && noHeader {
		return View{}, errors.New("header and noheader exclude each other")
	}
	o := TableOptions{Assumed: true, Header: !noHeader, SureHeader: header, Encoding: options["encoding="]}
	var err error
	if text, given := options["sep="]; given {
		o.Assumed = false
		if o.Delimiter, err = ParseDelimiter(text); err != nil {
			return View{}, fmt.Errorf("sep %w", err)
		}
	}
	if text, given := options["quote="]; given {
		if err := o.SetQuoting(text); err != nil {
			return View{}, err
		}
	}
	if text, given := options["skip="]; given {
		if o.Skip, err = strconv.Atoi(text); err != nil {
			return View{}, fmt.Errorf("skip needs a number of rows, not %.40q", text)
		}
	}
	return View{kind: tableView, table: o}, o.validateText()
}

func repeated(names []string) (string, bool) {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return name, true
		}
		seen[name] = true
	}
	return "", false
}
